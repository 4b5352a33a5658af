// Two cores must not write the two halves of one byte of a packed tensor.
#include "compiler/ir/prove.h"
#include "compiler/npu/select/nibbles.h"
#include "compiler/npu/select/selector.h"

enum {
    DEEPEST_INDEX = 8
};

// Whether an index, which may be null, is even in every trip; as far as is known before the loop.
static Number *stays_even(const Selector *s, const Value *loop, const Value *index, int depth) {
    Machine *m = s->m;
    if (!index || (index->shape.rank == 0 && prove_multiple(s->kernel, index, 2)))
        return constant(m, 1);
    if (index->shape.rank > 0 || depth == DEEPEST_INDEX)
        return constant(m, 0);
    if (!block_contains(loop->body, ir_scope(index)))
        return is_multiple(m, number_of(s, index), 2);
    if (index->op != OP_ADD && index->op != OP_SUB && index->op != OP_MUL && index->op != OP_FOR)
        return constant(m, 0);
    Number *first = stays_even(s, loop, index->args[0], depth + 1);
    Number *last = stays_even(s, loop, index->args[index->arg_count - 1], depth + 1);
    return (index->op == OP_MUL ? either_holds : both_hold)(m, first, last);
}

// A row that starts a byte may end within one, but only an overlapping row could finish that byte.
static Number *rows_start_bytes(const Selector *s, const Value *loop, const Value *store) {
    Machine *m = s->m;
    const Shape *extents = &store->args[0]->shape;
    Axes axes = axes_of(&store->shape);
    Number *all = constant(m, 1);
    Number *even_stride = constant(m, 0);
    for (int axis = extents->rank - 1; axis >= 0; axis--) {
        const Index *index = &store->access->at[axis];
        Number *even = stays_even(s, loop, index->offset, 0);
        if (axes.rows >= 0)
            even = both_hold(m, even, stays_even(s, loop, index->steps[axes.rows], 0));
        const Value *step = axes.columns >= 0 ? index->steps[axes.columns] : NULL;
        if (step && (axis < extents->rank - 1 || !ir_is(step, 1)))
            return constant(m, 0);
        all = both_hold(m, all, either_holds(m, even, even_stride));
        even_stride = either_holds(m, even_stride, stays_even(s, loop, extents->dims[axis], 0));
    }
    return all;
}

static Number *writes_whole_bytes(const Selector *s, const Value *loop, const Block *block) {
    Number *all = constant(s->m, 1);
    FOR_EACH_VALUE (value, block) {
        if (accesses_tensor(value, OP_STORE) && param_is_packed(s->m, value->args[0]->slot))
            all = both_hold(s->m, all, rows_start_bytes(s, loop, value));
        if (value->body)
            all = both_hold(s->m, all, writes_whole_bytes(s, loop, value->body));
        if (value->otherwise)
            all = both_hold(s->m, all, writes_whole_bytes(s, loop, value->otherwise));
    }
    return all;
}

Number *cores_for_loop(const Selector *s, const Value *loop) {
    Number *apart = writes_whole_bytes(s, loop, loop->body);
    if (number_is(apart, 1))
        return s->cores;
    return greatest(s->m, times(s->m, apart, s->cores), constant(s->m, 1));
}
