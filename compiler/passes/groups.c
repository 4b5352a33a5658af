// One scale for each group of 32 weights is written as a `repeat`, or as a broadcast between two
// reshapes. Either ends in a reshape that merges [G, 32] into one axis, and would need its operand
// in memory. Here the reshape moves up to the operand's sources, which a gather by index / 32 then
// reads in place.
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

enum {
    SMALLEST_GROUP = 16, // a vector should lie within one
    DEEPEST_EXPRESSION = 16,
    DEEPEST_SCALE = 6, // within a factor
};

typedef struct {
    Builder *b;
    const Shape *shape; // after the merge
    int axis;           // the first of the two
    int64_t group;
    Table merged;
} Merger;

static bool find_groups(const Value *reshape, Merger *m) {
    const Shape *from = &reshape->args[0]->shape;
    const Shape *to = &reshape->shape;
    if (from->rank != to->rank + 1 || to->rank == 0)
        return false;
    for (m->axis = 0; m->axis + 1 < to->rank && from->dims[m->axis] == to->dims[m->axis];)
        m->axis++;
    for (int later = m->axis + 1; later < to->rank; later++)
        if (from->dims[later + 1] != to->dims[later])
            return false;
    return ir_is_int(from->dims[m->axis + 1], &m->group) && m->group >= SMALLEST_GROUP &&
           m->group % SMALLEST_GROUP == 0;
}

// Whether loading it again, here, gives the same values.
static bool can_reload(const Builder *b, const Value *load) {
    if (load->op != OP_LOAD || access_is_gather(load->access))
        return false;
    const Value *memory = load->args[0];
    if (memory->op == OP_TENSOR)
        return ir_is_read_only(b->kernel, memory);
    const Value *later = load;
    while (later && op_table[later->op].effect != EFFECT_EFFECT)
        later = later->next;
    return memory->op == OP_LOCAL && load->block == b->block && !later;
}

// Whether gathering before its maps costs less than keeping it.
static bool is_cheap(const Builder *b, const Value *tile, int *budget) {
    if (tile->shape.rank == 0 || !op_is_map(tile->op))
        return tile->shape.rank == 0 || can_reload(b, tile);
    bool cheap = (*budget -= op_table[tile->op].cost + 1) >= 0;
    for (int i = 0; i < tile->arg_count && cheap; i++)
        cheap = is_cheap(b, tile->args[i], budget);
    return cheap;
}

static Value *gather_cheap(const Merger *m, Value *tile, const Access *access) {
    if (tile->shape.rank == 0)
        return tile;
    if (tile->op == OP_LOAD) {
        Access composed = ir_compose(m->b, tile->access, access);
        return ir_load(m->b, tile->args[0], m->shape, &composed);
    }
    Value *args[3];
    for (int i = 0; i < tile->arg_count; i++)
        args[i] = gather_cheap(m, tile->args[i], access);
    return ir_map(m->b, tile->op, tile->type, tile->rounding, args);
}

static Value *group_numbers(const Merger *m) {
    Builder *b = m->b;
    Value *places = ir_positions(b, m->shape, m->axis);
    return ir_binary(b, OP_DIV, places, ir_int(b, m->group));
}

// Null if the view neither runs straight through the groups nor stays still within each.
static Value *merge_view(const Merger *m, const Value *view) {
    Builder *b = m->b;
    Access access = *view->access;
    for (int axis = 0; axis < access.rank; axis++) {
        Index *index = &access.at[axis];
        Value *across = index->steps[m->axis];
        Value *within = index->steps[m->axis + 1];
        if (within && !ir_is(view->shape.dims[m->axis], 1) &&
            across != ir_mul(b, within, ir_int(b, m->group)))
            return NULL;
        if (across && !within)
            index->offset = ir_add(b, index->offset, ir_mul(b, group_numbers(m), across));
        for (int along = m->axis; along < MAX_RANK; along++)
            index->steps[along] = along + 1 < MAX_RANK ? index->steps[along + 1] : NULL;
    }
    int budget = 2 * op_table[OP_CAST].cost + 2;
    if (access_is_gather(&access) && is_cheap(b, view->args[0], &budget))
        return ir_broadcast(b, gather_cheap(m, view->args[0], &access), m->shape);
    return ir_view(b, view->args[0], m->shape, &access);
}

static Value *merge(Merger *m, Value *tile, int depth) {
    Value *result = tile->shape.rank ? table_get(&m->merged, &tile->id, sizeof tile->id) : tile;
    if (result)
        return result;
    if (op_is_map(tile->op) && depth < DEEPEST_EXPRESSION) {
        Value *args[3];
        for (int i = 0; i < tile->arg_count; i++)
            args[i] = merge(m, tile->args[i], depth + 1);
        result = ir_map(m->b, tile->op, tile->type, tile->rounding, args);
    } else if (tile->op == OP_VIEW && !access_is_gather(tile->access)) {
        result = merge_view(m, tile);
    }
    if (!result)
        result = ir_reshape(m->b, tile, m->shape);
    table_put(&m->b->context->arena, &m->merged, &tile->id, sizeof tile->id, result);
    return result;
}

// What is reduced over its groups as well is better left in them: the two then share a loop.
static bool has_reduction(const Value *tile, int *budget) {
    bool found = tile->axes != 0 || --*budget < 0;
    for (int i = 0; i < tile->arg_count && !found && tile->op != OP_MATMUL; i++)
        found = tile->args[i]->shape.rank > 0 && has_reduction(tile->args[i], budget);
    return found;
}

static bool is_scaled_by(const Value *tile, const Value *scale, int depth) {
    bool found = tile == scale;
    bool passes = tile->op == OP_MUL || tile->op == OP_CAST || tile->op == OP_VIEW;
    for (int i = 0; i < tile->arg_count && passes && !found && depth < DEEPEST_SCALE; i++)
        found = is_scaled_by(tile->args[i], scale, depth + 1);
    return found;
}

// A product can apply such a scale to whole sums, if it sees the groups.
static bool scales_a_factor(const Value *scale) {
    for (const Value *later = scale->next; later; later = later->next)
        if (later->op == OP_MATMUL &&
            (is_scaled_by(later->args[0], scale, 0) || is_scaled_by(later->args[1], scale, 0)))
            return true;
    return false;
}

static void merge_block(Rewriter *rewriter, const Block *block) {
    FOR_EACH_VALUE (value, block) {
        Value *copy = rewrite_copy(rewriter, value);
        if (value->op != OP_RESHAPE || copy->op != OP_RESHAPE)
            continue;
        Merger m = {.b = &rewriter->builder, .shape = &copy->shape};
        int budget = 4 * DEEPEST_EXPRESSION;
        if (find_groups(copy, &m) &&
            (!has_reduction(copy->args[0], &budget) || scales_a_factor(value)))
            rewriter->replacements[value->id] = merge(&m, copy->args[0], 0);
    }
}

Kernel *merge_groups(Context *context, const Kernel *kernel) {
    return rewrite_kernel(context, kernel, merge_block, NULL);
}
