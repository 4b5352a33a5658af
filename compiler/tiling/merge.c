// Merges a group's axes, to make long runs of short rows.
#include "compiler/tiling/tiler.h"

// The position of an access once `inner` runs through `outer` too, or null if it does not.
static const Position *merged_position(Group *g, const Node *access, int outer, int inner) {
    Position position = *access->position;
    int first = subscript_stepping(&position, outer);
    int last = subscript_stepping(&position, inner);
    if (!access->value || access->value->op != OP_TENSOR || first < 0 || first > last)
        return NULL;
    for (int i = first; i < last; i++) {
        if (position.at[i].computed)
            return NULL;
        subscript_add(g, &position.at[i + 1], &position.at[i], access->value->shape.dims[i + 1]);
        position.at[i] = (Subscript){0};
    }
    Subscript *merged = &position.at[last];
    Value *row =
        ir_mul(g->tiler->builder, access->position->at[last].steps[inner], g->extents[inner]);
    if (merged->computed || merged->steps[outer] != row ||
        merged->steps[inner] != access->position->at[last].steps[inner])
        return NULL;
    merged->steps[outer] = NULL;
    for (int i = 0; i < position.rank; i++)
        if (i != last && subscript_axes(&position.at[i]) & (axis_bit(outer) | axis_bit(inner)))
            return NULL;
    return intern_position(g, &position);
}

static bool can_merge(Group *g, int outer, int inner) {
    Axes pair = axis_bit(outer) | axis_bit(inner);
    bool used = false;
    for (int i = 0; i < g->nodes.count; i++) {
        const Node *node = g->nodes.items[i];
        if (__builtin_popcount(node->axes & pair) == 1 ||
            __builtin_popcount(node->inner & pair) == 1)
            return false;
        if (node->op == OP_SCAN && (node->inner & pair) &&
            node->run->steps[outer] !=
                ir_mul(g->tiler->builder, node->run->steps[inner], g->extents[inner]))
            return false;
        if (node->position && (node->axes & pair)) {
            if (!merged_position(g, node, outer, inner))
                return false;
            used = true;
        }
    }
    return used && !g->wanted_sizes[outer] && !g->wanted_sizes[inner];
}

static void merge_axes(Group *g, int outer, int inner) {
    for (int i = 0; i < g->nodes.count; i++) {
        Node *node = g->nodes.items[i];
        if (node->position && (node->axes & axis_bit(outer)))
            node->position = merged_position(g, node, outer, inner);
        node->axes &= ~axis_bit(outer);
        node->inner &= ~axis_bit(outer);
    }
    g->extents[inner] = ir_mul(g->tiler->builder, g->extents[outer], g->extents[inner]);
    if (!(g->independent & axis_bit(outer)))
        g->independent &= ~axis_bit(inner);
}

void merge_contiguous_axes(Group *g) {
    for (bool merged = true; merged;) {
        merged = false;
        for (int inner = 0; inner < g->axis_count; inner++)
            for (int outer = 0; outer < g->axis_count; outer++)
                if (outer != inner && can_merge(g, outer, inner)) {
                    merge_axes(g, outer, inner);
                    merged = true;
                }
    }
}
