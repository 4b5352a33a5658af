#include "compiler/npu/cube/products.h"

#include "compiler/ir/prove.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/walk.h"
#include "compiler/npu/cube/workspace.h"
#include "compiler/passes/passes.h"

enum {
    // The cube's integer sums saturate where the language's wrap; no shorter one can do either.
    LONGEST_INTEGER_SUM = INT32_MAX / (INT8_MIN * INT8_MIN),
};

typedef struct {
    int *uses;    // by old id
    bool *waits;  // by old id: a product, or its rounding, that only a store uses
    Table staged; // by new id: the same tile, loaded from a workspace
    bool uses_cube;
} Placer;

// A product whose operands the cube can read.
typedef struct {
    Gemm gemm;
    Value *tiles[GEMM_MATRICES]; // the operands, as loads of that memory
} Product;

static bool cube_takes(Type type) {
    return type == TYPE_F16 || type == TYPE_BF16 || type == TYPE_F32 || type == TYPE_I8;
}

static bool find_operand(Builder *b, Value *tile, GemmMatrix matrix, Product *product) {
    Strided *found = &product->gemm.of[matrix];
    int rank = tile->shape.rank;
    product->tiles[matrix] = tile;
    return find_in_memory(b, tile, found) &&
           (ir_is(found->strides[rank - 1], 1) || ir_is(found->strides[rank - 2], 1));
}

// The tile, as a load of a workspace. That is filled in the tile's own block, which may be outside
// the product's loops. Null if there can be none.
static Value *staged(Builder *b, Placer *placer, Value *tile) {
    Value *load = table_get(&placer->staged, &tile->id, sizeof tile->id);
    if (load)
        return load;
    Block *inner = b->block;
    b->block = tile->block;
    Value *workspace =
        new_workspace(b, tile->name ? tile->name : "operand", tile->type, &tile->shape);
    if (workspace) {
        Access corner = ir_whole(b, &tile->shape);
        ir_store(b, workspace, &tile->shape, &corner, tile);
        load = ir_load(b, workspace, &tile->shape, &corner);
        table_put(&b->context->arena, &placer->staged, &tile->id, sizeof tile->id, load);
    }
    b->block = inner;
    return load;
}

// Whether a view only transposes and broadcasts, and leaves its source's rows in the matrices.
static bool only_rearranges(const Value *view) {
    const Shape *source = &view->args[0]->shape;
    int last_along = -1;
    for (int axis = 0; axis < source->rank; axis++) {
        const Index *index = &view->access->at[axis];
        bool covered = ir_is(source->dims[axis], 1);
        for (int along = 0; along < view->shape.rank; along++) {
            if (!index->steps[along])
                continue;
            covered =
                ir_is(index->steps[along], 1) && view->shape.dims[along] == source->dims[axis];
            last_along = along;
        }
        if (!covered || !ir_is(index->offset, 0))
            return false;
    }
    return last_along >= view->shape.rank - 2;
}

// Beside a vector, a computed matrix is used once: a sum costs no more than storing it would.
static bool is_worth_placing(Builder *b, Value *tile, GemmMatrix matrix, Product *product) {
    const Shape *shape = &product->gemm.shape;
    GemmMatrix other = matrix == GEMM_LEFT ? GEMM_RIGHT : GEMM_LEFT;
    return !ir_is(shape->dims[kept_axis(other, shape->rank)], 1) ||
           find_operand(b, tile, matrix, product);
}

static bool place_operand(Builder *b, Placer *placer, Value *tile, GemmMatrix matrix,
                          Product *product) {
    if (find_operand(b, tile, matrix, product))
        return true;
    bool rearranges = tile->op == OP_VIEW && only_rearranges(tile);
    Value *load = staged(b, placer, rearranges ? tile->args[0] : tile);
    if (load && rearranges)
        load = ir_view(b, load, &tile->shape, tile->access);
    return load && find_operand(b, load, matrix, product);
}

static bool place_operands(Rewriter *rewriter, const Value *old, Product *product) {
    Builder *b = &rewriter->builder;
    Value *left = rewrite_value(rewriter, old->args[0]);
    Value *right = rewrite_value(rewriter, old->args[1]);
    product->gemm.shape = rewrite_shape(rewriter, &old->shape);
    product->gemm.depth = left->shape.dims[left->shape.rank - 1];
    return cube_takes(left->type) && b->kernel->params.count < TILE_MAX_PARAMS &&
           is_worth_placing(b, left, GEMM_LEFT, product) &&
           is_worth_placing(b, right, GEMM_RIGHT, product) &&
           place_operand(b, rewriter->state, left, GEMM_LEFT, product) &&
           place_operand(b, rewriter->state, right, GEMM_RIGHT, product);
}

// False, having done nothing, if the cube cannot write there.
static bool store_product(Rewriter *rewriter, Product *product, Value *memory,
                          const Access *access) {
    Builder *b = &rewriter->builder;
    Gemm *gemm = &product->gemm;
    gemm->of[GEMM_RESULT] = strided_access(b, memory, &gemm->shape, access);
    if (!ir_is(gemm->of[GEMM_RESULT].strides[gemm->shape.rank - 1], 1))
        return false;
    bool may_be_empty = !prove_lt(b->kernel, NULL, gemm->depth);
    bool may_wrap =
        memory->type == TYPE_I32 && prove_upper_bound(b->kernel, gemm->depth) > LONGEST_INTEGER_SUM;
    if (may_be_empty || may_wrap) {
        Value *suits = ir_binary(b, OP_GT, gemm->depth, ir_int(b, 0));
        if (may_wrap)
            suits = ir_binary(b, OP_AND, suits,
                              ir_binary(b, OP_LE, gemm->depth, ir_int(b, LONGEST_INTEGER_SUM)));
        ir_begin_if(b, suits);
    }
    ir_gemm(b, gemm);
    if (may_be_empty || may_wrap) {
        ir_else(b);
        ir_store(b, memory, &gemm->shape, access,
                 may_wrap
                     ? ir_matmul_as_sum(b, product->tiles[GEMM_LEFT], product->tiles[GEMM_RIGHT])
                     : ir_number(b, memory->type, 0));
        ir_end(b);
    }
    ((Placer *)rewriter->state)->uses_cube = true;
    return true;
}

// Returns whether the product went straight to where `store`, which may be null, would put it.
static bool place_product(Rewriter *rewriter, const Value *old, const Value *store) {
    Builder *b = &rewriter->builder;
    Product product;
    b->span = old->span;
    bool placed = place_operands(rewriter, old, &product);
    if (placed && store) {
        Access access = rewrite_access(rewriter, store->access);
        if (store_product(rewriter, &product, rewrite_value(rewriter, store->args[0]), &access))
            return true;
    }
    const Shape *shape = &product.gemm.shape;
    Access corner = ir_whole(b, shape);
    Value *workspace =
        placed ? new_workspace(b, old->name ? old->name : "product", old->type, shape) : NULL;
    rewriter->replacements[old->id] =
        workspace && store_product(rewriter, &product, workspace, &corner)
            ? ir_load(b, workspace, shape, &corner)
            : ir_matmul_as_sum(b, rewrite_value(rewriter, old->args[0]),
                               rewrite_value(rewriter, old->args[1]));
    return false;
}

static bool is_only_for(const Placer *placer, const Value *value, const Value *store) {
    return placer->uses[value->id] == 1 && value->block == store->block;
}

// Such a load may still be waiting to be used, which plain stores can allow for and the cube
// cannot.
static bool was_loaded(const Value *tensor, const Value *before) {
    for (const Value *at = before; at; at = at->previous ? at->previous : at->block->owner)
        if (at->op == OP_LOAD && at->args[0] == tensor && at->shape.rank > 0)
            return true;
    return false;
}

// The product that a store writes to a tensor, as it is or rounded as the cube can; or null.
static const Value *stored_product(const Placer *placer, const Value *store) {
    if (!accesses_tensor(store, OP_STORE) || access_is_gather(store->access))
        return NULL;
    const Value *value = store->args[1];
    if (value->op == OP_CAST && value->args[0]->type == TYPE_F32 &&
        (value->type == TYPE_F16 || value->type == TYPE_BF16) && is_only_for(placer, value, store))
        value = value->args[0];
    bool is_direct = value->op == OP_MATMUL && is_only_for(placer, value, store) &&
                     !was_loaded(store->args[0], store);
    return is_direct ? value : NULL;
}

static void place_block(Rewriter *rewriter, const Block *block) {
    const Placer *placer = rewriter->state;
    FOR_EACH_VALUE (old, block) {
        const Value *product = stored_product(placer, old);
        if (placer->waits[old->id] || (product && place_product(rewriter, product, old)))
            continue;
        if (product && old->args[1] != product)
            rewrite_copy(rewriter, old->args[1]);
        if (old->op == OP_MATMUL)
            place_product(rewriter, old, NULL);
        else
            rewrite_copy(rewriter, old);
    }
    Builder *b = &rewriter->builder;
    if (!block->owner && placer->uses_cube)
        ir_tensor_param(b, "mailbox", TYPE_I64, &(Shape){1, {ir_int(b, MAILBOX_WORDS)}},
                        PARAM_CORE_WORKSPACE);
}

Kernel *place_products(Context *context, const Kernel *kernel) {
    kernel = remove_dead_code(context, kernel);
    Placer placer = {.uses = ARENA_ARRAY(&context->arena, int, kernel->value_count),
                     .waits = ARENA_ARRAY(&context->arena, bool, kernel->value_count)};
    FOR_ALL_VALUES (value, kernel) {
        Operands operands;
        ir_operands(value, &operands);
        for (int i = 0; i < operands.count; i++)
            placer.uses[operands.items[i]->id]++;
    }
    FOR_ALL_VALUES (value, kernel) {
        const Value *product = stored_product(&placer, value);
        if (product)
            placer.waits[product->id] = placer.waits[value->args[1]->id] = true;
    }
    Kernel *placed = rewrite_kernel(context, kernel, place_block, &placer);
    // A product that fell back may have left a workspace, which only a cube's cores can share out.
    return placer.uses_cube ? placed : expand_products(context, kernel);
}
