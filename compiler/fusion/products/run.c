// Gathers a product and the statements that can share its blocks, and gives them their loops.
#include "compiler/fusion/products/block.h"
#include "compiler/fusion/statements/dependence.h"
#include "compiler/ir/prove.h"

enum {
    MOST_ROWS = 768,    // of a block; each block packs the right factor anew
    SHALLOW_ROWS = 96,  // a short inner axis makes the result the larger traffic
    STREAMED_ROWS = 12, // up to which the right factor is best read in long rows
    STREAMED_COLUMNS = 4096,
    NARROWEST_PANELS = 4, // of a block that is cut only to have one for each thread
    SHORTEST_DOT = 32,
};

typedef struct {
    Builder *b;
    const ProductUnit *unit;
    Shape shape;  // of the result: [..., M, N]
    Value *depth; // of the first product
    StatementList statements;
    DeepSums deep; // of the first product
} Run;

static Shape result_shape(const Statement *statement) {
    Shape shape = statement->domain;
    shape.rank -= statement->factors != NULL;
    return shape;
}

// Gives a statement the run's shape, if its own differs only by extents of 1.
static bool fit_to_run(const Run *run, Statement *statement) {
    if (statement->factors) {
        Shape shape = result_shape(statement);
        return shape_equal(&shape, &run->shape);
    }
    int targets[MAX_RANK];
    int next = 0;
    for (int axis = 0; axis <= statement->domain.rank; axis++) {
        while (next < run->shape.rank && ir_is(run->shape.dims[next], 1))
            next++;
        if (axis == statement->domain.rank)
            break;
        const Value *extent = statement->domain.dims[axis];
        if (!ir_is(extent, 1) && (next == run->shape.rank || extent != run->shape.dims[next]))
            return false;
        targets[axis] = ir_is(extent, 1) ? -1 : next++;
    }
    if (next < run->shape.rank || statement->reduced || statement->scanned ||
        ref_gathers(&statement->refs[0]))
        return false;
    *statement = statement_embed(run->b, statement, &run->shape, targets);
    return true;
}

// Whether it can follow all the run's statements, block by block or with no order at all.
static bool can_follow(const Run *run, const Statement *statement, bool by_blocks) {
    for (int i = 0; i < run->statements.count; i++) {
        const Statement *earlier = &run->statements.items[i];
        if (statements_independent(run->b, earlier, statement))
            continue;
        if (!by_blocks || statement->factors)
            return false;
        for (int axis = 0; axis < run->shape.rank; axis++)
            if (!ir_is(run->shape.dims[axis], 1) &&
                !statements_align(run->b, earlier, axis, statement, axis))
                return false;
    }
    return true;
}

// Takes statements from `*next` on. Those that need not wait for the run go to `ahead`.
static void gather_run(Run *run, StatementList statements, int *next, StatementList *ahead) {
    Arena *arena = &run->b->context->arena;
    int kept = ahead->count;
    for (int i = *next; i < statements.count; i++) {
        Statement statement = statements.items[i];
        if (fit_to_run(run, &statement) && can_follow(run, &statement, true)) {
            LIST_PUSH(arena, &run->statements, statement);
            *next = i + 1;
            kept = ahead->count;
        } else if (can_follow(run, &statements.items[i], false)) {
            LIST_PUSH(arena, ahead, statements.items[i]);
        } else {
            break;
        }
    }
    ahead->count = kept;
}

static int uses_as_whole(const Run *run, const Statement *statement, const Place *place) {
    Access whole = ir_whole(run->b, &run->shape);
    int uses = 0;
    for (int i = 0; i < statement->ref_count; i++) {
        const Ref *ref = &statement->refs[i];
        uses += ref->place == place && !ref_gathers(ref) && !ref->spills &&
                access_equal(&ref->access, &whole);
    }
    return uses;
}

// Whether each element is read only where it is written, so that a block is all the place needs.
static bool is_private(const Run *run, const Place *place) {
    int uses = 0;
    for (int i = 0; i < run->statements.count; i++)
        uses += uses_as_whole(run, &run->statements.items[i], place);
    return !place->memory && uses == place->uses && shape_equal(&place->shape, &run->shape);
}

static bool only_copies(const Run *run, const Statement *copy, const Statement *product) {
    const Place *place = product->refs[0].place;
    int last = run->shape.rank - 1;
    if (copy->factors || copy->node_count != 2 || copy->ref_count != 2 ||
        copy->refs[1].place != place || place->uses != 2 || !is_private(run, place))
        return false;
    for (int i = 1; i < product->ref_count; i++)
        if (product->refs[i].place == copy->refs[0].place)
            return false;
    Value *stride = ref_stride(run->b, &copy->refs[0], last);
    return ir_is(run->shape.dims[last], 1) || (stride && ir_is(stride, 1));
}

static bool overtakes_none(Builder *b, StatementList earlier, const Statement *statement) {
    for (int i = 0; i < earlier.count; i++)
        if (!statements_independent(b, &earlier.items[i], statement))
            return false;
    return true;
}

// A product that is only stored is built in its destination. It then runs ahead of the statements
// before it.
static void drop_copies(Run *run) {
    Statement *items = run->statements.items;
    StatementList kept = {0};
    for (int i = 0; i < run->statements.count; i++) {
        Statement statement = items[i];
        if (statement.factors && i + 1 < run->statements.count &&
            only_copies(run, &items[i + 1], &statement) &&
            overtakes_none(run->b, kept, &items[i + 1])) {
            statement = statement_retarget(run->b, &statement, items[++i].refs[0]);
            place_declare(run->b, statement.refs[0].place);
        }
        LIST_PUSH(&run->b->context->arena, &kept, statement);
    }
    run->statements = kept;
}

static Value *ceil_multiple(Builder *b, Value *number, Value *multiple) {
    return ir_mul(b, ir_ceil_div(b, number, multiple), multiple);
}

// `threads` share each matrix. Another column of blocks costs less than another row of them.
static void size_blocks(const Run *run, Value *threads, Value *sizes[2], int64_t least[2]) {
    Builder *b = run->b;
    int rank = run->shape.rank;
    int64_t panel = unit_columns(run->unit);
    Value *one = ir_int(b, 1);
    Value *rows = ir_max(b, run->shape.dims[rank - 2], one);
    Value *columns = ir_max(b, run->shape.dims[rank - 1], one);
    least[0] = SHALLOW_ROWS;
    least[1] = run->unit->panel_bytes / DEPTH_BYTES;
    Value *most_rows =
        ir_min(b, ir_max(b, run->depth, ir_int(b, SHALLOW_ROWS)), ir_int(b, MOST_ROWS));
    Value *most_columns = ir_select(b, ir_binary(b, OP_LE, rows, ir_int(b, STREAMED_ROWS)),
                                    ir_int(b, STREAMED_COLUMNS), ir_int(b, least[1]));
    Value *down = ir_ceil_div(b, rows, most_rows);
    Value *across = ir_ceil_div(b, columns, most_columns);
    if (!ir_is(threads, 1)) {
        Value *finest = ir_binary(b, OP_DIV, columns, ir_int(b, NARROWEST_PANELS * panel));
        across = ir_max(b, across, ir_min(b, ceil_multiple(b, across, threads), finest));
        down = ceil_multiple(b, down, ir_ceil_div(b, threads, across));
        least[0] = FEWEST_ROWS;
        least[1] = NARROWEST_PANELS * panel;
    }
    sizes[0] = ir_max(b, ir_round_up(b, ir_ceil_div(b, rows, down), run->unit->rows),
                      ir_int(b, FEWEST_ROWS));
    sizes[1] = ir_max(b, ir_round_up(b, ir_ceil_div(b, columns, across), panel), ir_int(b, panel));
}

static void multiply_by_columns(const ProductBlock *block) {
    choose_by_size(block, block_depth(block), ir_int(block->b, SHORTEST_DOT - 1), multiply_blocked,
                   multiply_few_columns);
}

// The short last tile of a user's loop is not worth code of its own.
static void multiply_many_rows(const ProductBlock *block) {
    Builder *b = block->b;
    if (ir_is(block->all_columns, 1))
        multiply_few_columns(block);
    else if (block->all_columns->op == OP_MIN || !factor_runs_along_rows(b, &block->factors.left))
        multiply_blocked(block);
    else
        choose_by_size(block, block->all_columns, ir_int(b, block->unit->lanes - 2),
                       multiply_by_columns, multiply_blocked);
}

static void multiply_by_rows(const ProductBlock *block) {
    choose_by_size(block, block->all_rows, few_rows_limit(block), multiply_few_rows,
                   multiply_many_rows);
}

static void multiply_block(const ProductBlock *block, DeepSums deep, const Cut *cuts) {
    if (deep.is_deep) {
        ir_begin_if(block->b, deep.is_deep);
        add_deep_sums(block, deep.sums, cuts);
        ir_else(block->b);
    }
    if (block_is_packed(block))
        multiply_blocked(block);
    else
        multiply_coded_or(block, multiply_by_rows);
    if (deep.is_deep)
        ir_end(block->b);
}

// The part of a statement, or of a factor, in one block. A null cut keeps that axis whole.
static Statement in_block(Builder *b, Statement statement, const ValueList *batch, const Cut *rows,
                          const Cut *columns) {
    for (int i = 0; i < batch->count; i++)
        statement = statement_fix(b, &statement, 0, batch->items[i]);
    if (rows)
        statement = cut_part(b, &statement, 0, *rows);
    return columns ? cut_part(b, &statement, 1, *columns) : statement;
}

static void shrink_place(Builder *b, StatementList parts, const Place *place, const Cut *cuts) {
    Place *block = arena_copy(&b->context->arena, place, 1, sizeof(Place));
    block->shape = (Shape){2, {cuts[0].strip.size, cuts[1].strip.size}};
    for (int i = 0; i < parts.count; i++)
        for (int r = 0; r < parts.items[i].ref_count; r++)
            if (parts.items[i].refs[r].place == place)
                parts.items[i].refs[r] = ref_whole(b, block);
}

static void schedule_block(const Run *run, const ValueList *batch, const Cut *cuts) {
    Builder *b = run->b;
    Arena *arena = &b->context->arena;
    StatementList parts = {0};
    for (int i = 0; i < run->statements.count; i++)
        LIST_PUSH(arena, &parts, in_block(b, run->statements.items[i], batch, &cuts[0], &cuts[1]));
    for (int i = 0; i < run->statements.count; i++)
        if (!run->statements.items[i].refs[0].place->memory)
            shrink_place(b, parts, run->statements.items[i].refs[0].place, cuts);
    // No product reads what the run writes, but a statement may overwrite what one reads.
    StatementList others = {0};
    for (int i = 0; i < parts.count; i++) {
        Statement *part = &parts.items[i];
        if (!part->factors) {
            LIST_PUSH(arena, &others, *part);
            continue;
        }
        b->span = part->span;
        place_declare(b, part->refs[0].place);
        ProductBlock block = {
            b,
            run->unit,
            {in_block(b, part->factors->left, batch, &cuts[0], NULL),
             in_block(b, part->factors->right, batch, NULL, &cuts[1]), part->factors->type},
            statement_copy(b, &(Shape){2, {cuts[0].strip.size, cuts[1].strip.size}}, part->refs[0],
                           part->refs[0]),
            run->shape.dims[run->shape.rank - 2],
            run->shape.dims[run->shape.rank - 1],
            NULL};
        multiply_block(&block, i == 0 ? run->deep : (DeepSums){0}, cuts);
    }
    schedule(b, others, THREADS_NONE);
}

static void schedule_run(Run *run, Threads threads) {
    Builder *b = run->b;
    bool parallel = threads != THREADS_NONE;
    drop_copies(run);
    for (int i = 0; i < run->statements.count; i++)
        if (!is_private(run, run->statements.items[i].refs[0].place))
            place_declare(b, run->statements.items[i].refs[0].place);
    Shape matrices = run->shape;
    matrices.rank -= 2;
    if (threads == THREADS_FREE && matrices.rank == 0)
        run->deep = multiply_if_deep(&(ProductBlock){.b = b,
                                                     .unit = run->unit,
                                                     .factors = *run->statements.items[0].factors,
                                                     .all_rows = run->shape.dims[0],
                                                     .all_columns = run->shape.dims[1]});
    Value *one = ir_int(b, 1);
    Value *sizes[2];
    int64_t least[2];
    size_blocks(run,
                parallel ? ir_ceil_div(b, ir_max(b, ir_threads(b), one),
                                       ir_max(b, ir_element_count(b, &matrices), one))
                         : one,
                sizes, least);
    ValueList batch = {0};
    for (int axis = 0; axis < matrices.rank; axis++)
        LIST_PUSH(&b->context->arena, &batch,
                  ir_begin_for(b, ir_int(b, 0), matrices.dims[axis], one, parallel));
    Cut cuts[2];
    for (int side = 1; side >= 0; side--)
        cuts[side] =
            cut_begin(b, run->shape.dims[matrices.rank + side], sizes[side], least[side], parallel);
    schedule_block(run, &batch, cuts);
    cut_end(b, cuts[0]);
    cut_end(b, cuts[1]);
    for (int axis = 0; axis < matrices.rank; axis++)
        ir_end(b);
}

void schedule_with_products(Builder *b, const ProductUnit *unit, StatementList statements,
                            Threads threads) {
    StatementList plain = {0};
    for (int next = 0; next < statements.count;) {
        if (!statements.items[next].factors) {
            LIST_PUSH(&b->context->arena, &plain, statements.items[next]);
            next++;
            continue;
        }
        const Statement *first = &statements.items[next];
        Run run = {b,   unit, result_shape(first), first->domain.dims[first->domain.rank - 1],
                   {0}, {0}};
        gather_run(&run, statements, &next, &plain);
        schedule_with_products(b, unit, plain, threads);
        plain.count = 0;
        b->span = first->span;
        schedule_run(&run, threads);
    }
    schedule(b, plain, threads);
}
