// Few rows times a factor of 4-bit codes. The scales become f32 a part at a time, and a routine
// looks up the codes' values, a vector of whole words at a step. It multiplies them as integers
// if both factors allow.
#include "compiler/fusion/products/block.h"
#include "compiler/fusion/products/coded_factor.h"
#include "compiler/ir/prove.h"

enum {
    MOST_CODED_ROWS = 8,
    BYTES_PER_LANE = 4,
    STAGED_COLUMNS = 128, // whose scales are converted at once, if codes run along the inner axis
    STAGED_GROUPS = 4,    // the same, if they run along the columns
};

typedef struct {
    CodedFactor right;
    bool is_whole;
    WholeFactor left; // if it is
} CodedProduct;

static Value *is_multiple(Builder *b, Value *number, int64_t divisor) {
    if (prove_multiple(b->kernel, number, divisor))
        return ir_bool(b, true);
    return ir_binary(b, OP_EQ, ir_binary(b, OP_AND, number, ir_int(b, divisor - 1)), ir_int(b, 0));
}

// Lines of codes must start a byte and hold whole words. All blocks of a product agree on this, as
// they start an even number of columns apart.
static Value *has_whole_words(const ProductBlock *block, const CodedFactor *coded) {
    Builder *b = block->b;
    const Ref *codes = &coded->values.refs[1];
    Value *first = ir_int(b, 0);
    for (int axis = 0; axis < codes->access.rank; axis++)
        first = ir_add(b, ir_mul(b, first, codes->place->shape.dims[axis]),
                       codes->access.at[axis].offset);
    Value *starts_bytes = ir_binary(b, OP_AND, is_multiple(b, first, 2),
                                    is_multiple(b, ref_stride(b, codes, !coded->along), 2));
    Value *length = coded->along ? block->all_columns : block_depth(block);
    return ir_binary(b, OP_AND, starts_bytes, is_multiple(b, length, CODES_PER_WORD));
}

static bool groups_nest(int64_t a, int64_t b) {
    return a % b == 0 || b % a == 0;
}

// Along the inner axis, a vector of words holds whole groups or lies within one.
static bool groups_fit(const ProductBlock *block, const CodedFactor *coded) {
    return coded->group % CODES_PER_WORD == 0 &&
           (coded->along ||
            groups_nest(coded->group, (int64_t)block->unit->lanes * CODES_PER_WORD));
}

// Integers go along the inner axis a segment at a time. Along the columns, a part holds whole
// groups of the left factor or lies within one.
static bool whole_groups_fit(const CodedFactor *right, int64_t left) {
    if (!right->along)
        return left % CODES_PER_SEGMENT == 0 && right->group % CODES_PER_SEGMENT == 0;
    return left % CODES_PER_WORD == 0 && right->group % CODES_PER_WORD == 0 &&
           (left == ENDLESS_GROUP || right->group == ENDLESS_GROUP ||
            groups_nest(left, STAGED_GROUPS * right->group));
}

static Value *load_values(Builder *b, const Statement *values) {
    Value *codes = factor_load(b, values);
    Value **made = ARENA_ARRAY(&b->context->arena, Value *, (size_t)values->node_count);
    for (int i = 1; i < values->node_count; i++) {
        const Node *node = &values->nodes[i];
        const Value *map = node->operation;
        Value *args[] = {made[node->args[0]], made[node->args[1]], made[node->args[2]]};
        made[i] = node->kind == NODE_SCALAR ? node->scalar
                  : node->kind == NODE_REF  ? codes
                                            : ir_map(b, map->op, map->type, map->rounding, args);
    }
    return made[values->result];
}

// Axis `inner` of the shape is K, and axis `grouped` of the staged scales counts its groups.
static Value *load_scales(Builder *b, const Statement *staged, int grouped, int64_t group,
                          const Shape *shape, int inner) {
    Value *places = ir_positions(b, shape, inner);
    Access access = {.rank = 2};
    access.at[grouped].offset = ir_binary(b, OP_DIV, places, ir_int(b, group));
    access.at[!grouped].offset = ir_int(b, 0);
    access.at[!grouped].steps[!inner] = ir_int(b, 1);
    return ir_load(b, staged->refs[1].place->memory, shape, &access);
}

// The scales are staged in the order of the codes, with room for `lines` of them.
static void add_part(const ProductBlock *part, const CodedProduct *product, int64_t lines) {
    Builder *b = part->b;
    const CodedFactor *coded = &product->right;
    Statement scales = coded->along ? coded->scales : statement_swap(b, &coded->scales);
    scales = factor_stage(part, &scales, TYPE_F32,
                          &(Shape){2, {ir_int(b, lines), scales.domain.dims[1]}});
    Statement left_scales = product->left.scales;
    if (product->is_whole)
        left_scales = factor_stage(part, &left_scales, TYPE_F32, &left_scales.domain);
    const Statement *out = &part->out;
    ir_begin_fused(b, &(Shape){3, {out->domain.dims[0], out->domain.dims[1], block_depth(part)}});
    Value *rows = factor_load(b, &part->factors.left);
    Value *values = load_values(b, &coded->values);
    Value *weights = ir_binary(
        b, OP_MUL, values, load_scales(b, &scales, !coded->along, coded->group, &values->shape, 0));
    rows = ir_cast(b, rows, TYPE_F32, ROUND_TRUNC);
    if (product->is_whole)
        rows = ir_binary(b, OP_MUL, rows,
                         load_scales(b, &left_scales, 1, product->left.group, &rows->shape, 1));
    Value *sums = ir_matmul(b, rows, weights);
    Value *memory = out->refs[0].place->memory;
    Value *before = ir_load(b, memory, &out->domain, &out->refs[0].access);
    ir_store(b, memory, &out->domain, &out->refs[0].access, ir_binary(b, OP_ADD, before, sums));
    ir_end(b);
}

static void add_by_columns(ProductBlock part, CodedProduct product) {
    Builder *b = part.b;
    CodedFactor *coded = &product.right;
    Cut cut =
        cut_begin(b, part.out.domain.dims[1], ir_int(b, STAGED_COLUMNS), STAGED_COLUMNS, false);
    part.out = cut_part(b, &part.out, 1, cut);
    coded->values = cut_part(b, &coded->values, 1, cut);
    coded->scales = cut_part(b, &coded->scales, 1, cut);
    add_part(&part, &product, STAGED_COLUMNS);
    cut_end(b, cut);
}

static void add_by_groups(ProductBlock part, CodedProduct product) {
    Builder *b = part.b;
    CodedFactor *coded = &product.right;
    Cut cut =
        cut_begin(b, coded->scales.domain.dims[0], ir_int(b, STAGED_GROUPS), STAGED_GROUPS, false);
    coded->scales = cut_part(b, &coded->scales, 0, cut);
    if (cut.has_loop) {
        Value *begin = ir_mul(b, cut.strip.begin, ir_int(b, coded->group));
        Value *size = ir_min(b, ir_int(b, STAGED_GROUPS * coded->group),
                             ir_sub(b, block_depth(&part), begin));
        part.factors.left = statement_strip(b, &part.factors.left, 1, begin, size);
        coded->values = statement_strip(b, &coded->values, 0, begin, size);
        if (product.is_whole) {
            Value *group = ir_int(b, product.left.group);
            product.left.scales =
                statement_strip(b, &product.left.scales, 1, ir_binary(b, OP_DIV, begin, group),
                                ir_ceil_div(b, size, group));
        }
    }
    add_part(&part, &product, STAGED_GROUPS);
    cut_end(b, cut);
}

// Along the columns, the routine needs zeros up to a multiple of its deepest band.
static Statement stage_bytes(const ProductBlock *block, const Statement *values, int along) {
    Builder *b = block->b;
    if (!along && factor_is_plain(b, values, 1))
        return *values;
    Shape padded = values->domain;
    padded.dims[1] = ir_round_up(b, padded.dims[1], CODES_PER_SEGMENT);
    Place *place = place_new(b, "factor", TYPE_I8, &padded);
    place_declare(b, place);
    if (along)
        schedule_one(b, statement_fill(b, &padded, ref_whole(b, place), ir_number(b, TYPE_I8, 0)),
                     THREADS_NONE);
    Ref staged = {.place = place, .access = ir_whole(b, &values->domain)};
    schedule_one(b, statement_retarget(b, values, staged), THREADS_NONE);
    return statement_copy(b, &values->domain, (Ref){0}, staged);
}

static void multiply_coded(const ProductBlock *block, const CodedProduct *product) {
    ProductBlock wide = *block;
    int along = product->right.along;
    const Statement *left = &block->factors.left;
    // The values of a bf16 factor's codes are exact in that type, and so can be looked up in pairs.
    bool in_pairs = block->factors.type == TYPE_BF16 && block->unit->dots_bf16 && !along;
    if (product->is_whole)
        wide.factors.left = stage_bytes(block, &product->left.values, along);
    else if (!in_pairs)
        wide.factors.left = block_widened_left(block);
    else if (!factor_is_plain(block->b, left, 1))
        wide.factors.left = factor_stage(block, left, TYPE_BF16, &left->domain);
    wide.factors.type = TYPE_F32;
    block_clear(block);
    (along ? add_by_groups : add_by_columns)(wide, *product);
}

static bool find_product(const ProductBlock *block, CodedProduct *product) {
    Builder *b = block->b;
    const Factors *factors = &block->factors;
    Statement right = statement_cast(b, &factors->right, factors->type, TYPE_F32);
    Statement left = statement_cast(b, &factors->left, factors->type, TYPE_F32);
    CodedFactor coded;
    if (!coded_factor_find(b, &right, &coded))
        return false;
    *product = (CodedProduct){.right = coded};
    WholeFactor whole;
    if (whole_factors_find(b, &left, &coded, &whole) && whole_groups_fit(&coded, whole.group))
        *product = (CodedProduct){coded, true, whole};
    return product->is_whole || groups_fit(block, &product->right);
}

// What a launch must satisfy, or null if none can.
static Value *coded_condition(const ProductBlock *block, CodedProduct *product) {
    Builder *b = block->b;
    if (!block->unit->has_masks || !type_is(block->factors.type, KIND_FLOAT) ||
        prove_upper_bound(b->kernel, block_depth(block)) < CODES_PER_WORD ||
        !find_product(block, product))
        return NULL;
    // Integers along the inner axis are decoded once for many rows, and beat the panels too.
    bool takes_many = product->is_whole && !product->right.along;
    Value *less = takes_many ? ir_int(b, CODES_PER_SEGMENT) : block->all_rows;
    Value *more = takes_many ? block_depth(block) : ir_int(b, MOST_CODED_ROWS);
    if (prove_lt(b->kernel, more, less))
        return NULL;
    Value *fits = ir_binary(b, OP_AND, has_whole_words(block, &product->right),
                            ir_binary(b, OP_LE, less, more));
    return product->is_whole
               ? ir_binary(b, OP_AND, fits, is_multiple(b, block_depth(block), BYTES_PER_LANE))
               : fits;
}

static bool is_dense_column(const ProductBlock *block) {
    Value *stride = ref_stride(block->b, &block->out.refs[0], 0);
    return ir_is(block->all_columns, 1) && stride && ir_is(stride, 1);
}

void multiply_coded_or(const ProductBlock *block, BlockStep otherwise) {
    Builder *b = block->b;
    bool turns = is_dense_column(block);
    ProductBlock wide = turns ? block_turned(block) : *block;
    CodedProduct coded;
    Value *fits = coded_condition(&wide, &coded);
    // Blocks of rows do not start at whole words.
    if (!fits || ir_is(fits, false) || (turns && coded.right.along)) {
        otherwise(block);
    } else if (ir_is(fits, true)) {
        multiply_coded(&wide, &coded);
    } else {
        ir_begin_if(b, fits);
        multiply_coded(&wide, &coded);
        ir_else(b);
        otherwise(block);
        ir_end(b);
    }
}
