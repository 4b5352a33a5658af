// Sees through reshapes, by splitting a group's axes where that helps.
#include "compiler/ir/prove.h"
#include "compiler/tiling/factors.h"
#include "compiler/tiling/tiler.h"

// The axes of a shape that a reshape really rearranges.
typedef struct {
    int begin;
    int end;
    int axes[MAX_RANK];
} Rearranged;

static Rearranged axes_longer_than_one(const Shape *shape) {
    Rearranged list = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (!ir_is(shape->dims[axis], 1))
            list.axes[list.end++] = axis;
    return list;
}

static Value *extent_product(Builder *b, const Shape *shape, const Rearranged *list, int begin,
                             int end) {
    Value *product = ir_int(b, 1);
    for (int i = begin; i < end; i++)
        product = ir_mul(b, product, shape->dims[list->axes[i]]);
    return product;
}

// `step` over the last extent of `list`, if that is seen to leave no remainder.
static Value *exact_quotient(Builder *b, Value *step, const Shape *shape, const Rearranged *list) {
    int64_t dividend = 0;
    int64_t divisor = 0;
    if (ir_is_int(step, &dividend) && ir_is_int(shape->dims[list->axes[list->end - 1]], &divisor))
        return divisor && dividend % divisor == 0 ? ir_int(b, dividend / divisor) : NULL;
    for (int begin = list->begin; begin < list->end; begin++)
        if (step == extent_product(b, shape, list, begin, list->end))
            return extent_product(b, shape, list, begin, list->end - 1);
    return NULL;
}

// A read at a fixed place runs outside the axes' loops, and so even where the source is empty.
static bool may_read_nothing(const Group *g, const Subscript *quotient, const Shape *shape,
                             const Rearranged *list) {
    Builder *b = g->tiler->builder;
    int64_t place = 0;
    return !subscript_axes(quotient) &&
           (!quotient->offset || ir_is_int(quotient->offset, &place)) &&
           !prove_lt(b->kernel, ir_int(b, place),
                     extent_product(b, shape, list, list->begin, list->end - 1));
}

// Takes the subscript of the last axis of `list` out of `flat`, by dealing out its terms.
static bool divide_exactly(Group *g, Subscript *flat, const Shape *shape, const Rearranged *list,
                           Subscript *remainder) {
    Builder *b = g->tiler->builder;
    Subscript quotient = {0};
    *remainder = *flat;
    if (flat->offset && (quotient.offset = exact_quotient(b, flat->offset, shape, list)))
        remainder->offset = NULL;
    Value *highest = remainder->offset ? remainder->offset : ir_int(b, 0);
    for (int axis = 0; axis < g->axis_count; axis++) {
        Value *step = flat->steps[axis];
        if (step && (quotient.steps[axis] = exact_quotient(b, step, shape, list)))
            remainder->steps[axis] = NULL;
        else if (step)
            highest = ir_add(b, highest, ir_sub(b, ir_mul(b, step, g->extents[axis]), step));
    }
    if (flat->computed || !prove_lt(b->kernel, highest, shape->dims[list->axes[list->end - 1]]) ||
        (subscript_axes(flat) && may_read_nothing(g, &quotient, shape, list)))
        return false;
    *flat = quotient;
    return true;
}

// The graph is built again once it has asked for a split.
static void ask_for_split(Group *g, Split split) {
    for (int i = 0; i < g->splits.count; i++)
        if (g->splits.items[i].extent == split.extent)
            return;
    if (g->splits.count < MAX_AXES && g->scans != SCANS_FIRST)
        LIST_PUSH(&g->tiler->context->arena, &g->splits, split);
}

// Spreads `flat`, which counts up to `count`, over the axes in `list`.
static void unflatten(Group *g, Subscript flat, Value *count, const Shape *shape, Rearranged list,
                      const Value *reshape, Position *position) {
    Builder *b = g->tiler->builder;
    for (; list.end - list.begin > 1; list.end--) {
        int axis = list.axes[list.end - 1];
        Value *outer = extent_product(b, shape, &list, list.begin, list.end - 1);
        if (!divide_exactly(g, &flat, shape, &list, &position->at[axis])) {
            int along = sole_axis(&flat);
            if (along >= 0 && !flat.offset && g->extents[along] == count)
                ask_for_split(g, (Split){count, outer, shape->dims[axis]});
            Node *index = subscript_node(g, &flat, reshape);
            index->flat = arena_copy(&g->tiler->context->arena, &flat, 1, sizeof flat);
            Node *extent = scalar_node(g, shape->dims[axis], reshape);
            position->at[axis] = (Subscript){.computed = map_node(g, OP_MOD, index, extent)};
            flat = (Subscript){.computed = map_node(g, OP_DIV, index, extent)};
        }
        count = outer;
    }
    if (list.begin < list.end)
        position->at[list.axes[list.begin]] = flat;
}

// Whether the statements have no elements unless a tile of this shape has some.
static bool is_as_large_as_results(const Group *g, const Shape *shape) {
    Builder *b = g->tiler->builder;
    for (int i = 0; i < g->statements->store_count; i++) {
        const Value *store = g->statements->stores[i];
        Shape stored = rewrite_shape(g->tiler->rewriter, &store->shape);
        if (ir_element_count(b, &stored) != ir_element_count(b, shape))
            return false;
    }
    return !g->statements->kept;
}

// Divides each subscript among the parts of its axis, and puts those together as the source has
// them. False if that takes a division.
static bool regroup(Group *g, const Value *reshape, const Shape *before, const Shape *after,
                    const Position *position, Position *source) {
    Builder *b = g->tiler->builder;
    CommonParts parts;
    if (!find_common_parts(b, before, after, &parts) ||
        (parts.only_if_filled && !is_as_large_as_results(g, after)))
        return false;
    Value *strides[COUNT_OF(parts.items)];
    for (int i = 0; i < parts.count; i++) {
        strides[i] = ir_int(b, 1);
        for (int inner = 0; inner < i; inner++)
            if (parts.items[inner].before == parts.items[i].before)
                strides[i] = ir_mul(b, strides[i], parts.items[inner].extent);
    }
    bool exact = true;
    for (int axis = 0; axis < after->rank; axis++) {
        Shape own = {0};
        int places[MAX_RANK];
        for (int i = parts.count - 1; i >= 0; i--)
            if (parts.items[i].after == axis) {
                places[own.rank] = i;
                own.dims[own.rank++] = parts.items[i].extent;
            }
        Position divided = {0};
        unflatten(g, position->at[axis], after->dims[axis], &own, axes_longer_than_one(&own),
                  reshape, &divided);
        for (int k = 0; k < own.rank; k++) {
            exact &= own.rank == 1 || !divided.at[k].computed;
            subscript_add(g, &source->at[parts.items[places[k]].before], &divided.at[k],
                          strides[places[k]]);
        }
    }
    return exact;
}

const Position *position_before_reshape(Group *g, const Value *reshape, const Position *position) {
    Builder *b = g->tiler->builder;
    Shape before = rewrite_shape(g->tiler->rewriter, &reshape->args[0]->shape);
    Shape after = rewrite_shape(g->tiler->rewriter, &reshape->shape);
    Position source = {.rank = before.rank};
    if (regroup(g, reshape, &before, &after, position, &source))
        return intern_position(g, &source);
    source = (Position){.rank = before.rank};
    Rearranged from = axes_longer_than_one(&before);
    Rearranged to = axes_longer_than_one(&after);
    while (from.begin < from.end && to.begin < to.end) {
        if (before.dims[from.axes[from.begin]] == after.dims[to.axes[to.begin]])
            source.at[from.axes[from.begin++]] = position->at[to.axes[to.begin++]];
        else if (before.dims[from.axes[from.end - 1]] == after.dims[to.axes[to.end - 1]])
            source.at[from.axes[--from.end]] = position->at[to.axes[--to.end]];
        else
            break;
    }
    Subscript flat = {0};
    for (int i = to.begin; i < to.end; i++)
        subscript_add(g, &flat, &position->at[to.axes[i]],
                      extent_product(b, &after, &to, i + 1, to.end));
    unflatten(g, flat, extent_product(b, &after, &to, to.begin, to.end), &before, from, reshape,
              &source);
    return intern_position(g, &source);
}

const Position *undivided_position(Group *g, const Value *tensor, const Position *position) {
    Position joined = *position;
    for (int i = 1; i < joined.rank; i++) {
        const Node *quotient = joined.at[i - 1].computed;
        const Node *remainder = joined.at[i].computed;
        if (!quotient || !remainder || quotient->op != OP_DIV || remainder->op != OP_MOD ||
            quotient->args[0] != remainder->args[0] || quotient->args[1] != remainder->args[1] ||
            !quotient->args[0]->flat || quotient->args[1]->value != tensor->shape.dims[i])
            continue;
        joined.at[i - 1].computed = joined.at[i].computed = NULL;
        subscript_add(g, &joined.at[i], quotient->args[0]->flat, ir_int(g->tiler->builder, 1));
    }
    return intern_position(g, &joined);
}
