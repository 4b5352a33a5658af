// Products of one left operand become one product and a split. Whatever decodes their weights is
// joined too, so a quantised layer needs no rule of its own; sink_split.c then joins the rest.
#include "compiler/graph/rewrites/alike.h"
#include "compiler/graph/rewrites/each_value.h"

typedef struct {
    bool *is_explained; // by id
    const int *bits;
} Merging;

// Joined after their decoding, weights would be stored decoded.
static bool share_format(const Pass *pass, const Value *a, const Value *b) {
    const Merging *merging = pass->state;
    return a == b || join_stays_narrow(a->args[1], b->args[1], a->shape.rank - 1, merging->bits);
}

// The maps that follow from a value, as far as a launch would compute them with it.
static ValueList maps_after(const Pass *pass, const Value *value) {
    enum {
        MOST_MAPS = 32
    };
    ValueList maps = {0};
    for (int next = 0; value; value = next < maps.count ? maps.items[next++] : NULL) {
        const ValueList *users = &pass->usages[value->id].users;
        for (int i = 0; i < users->count && maps.count < MOST_MAPS; i++)
            if (op_is_map(users->items[i]->op))
                LIST_PUSH(pass->pipeline->arena, &maps, users->items[i]);
    }
    return maps;
}

// As a gate's do. Apart, the two are computed block by block and only what they make is stored.
static bool results_meet(const Pass *pass, const Value *first, const Value *second) {
    ValueList after_first = maps_after(pass, first);
    ValueList after_second = maps_after(pass, second);
    for (int i = 0; i < after_first.count; i++)
        for (int j = 0; j < after_second.count; j++)
            if (after_first.items[i] == after_second.items[j])
                return true;
    return false;
}

static const char *obstacle(const Pass *pass, const Value *product) {
    const Value *weights = product->args[1];
    if (!is_weight(pass, weights))
        return "its right operand is not `const`, so each call would copy it";
    return pass->usages[weights->id].is_movable ? NULL : "its weights come from a loop";
}

static ValueList find_group(Pass *pass, const Value *first) {
    const ValueList *users = &pass->usages[first->args[0]->id].users;
    ValueList group = {0};
    bool has_others = false;
    for (int i = 0; i < users->count; i++) {
        Value *other = users->items[i];
        if (other->op != OP_MATMUL || other->args[0] != first->args[0])
            continue;
        has_others |= other != first;
        if (!rewrite_value(pass->rewriter, other) && !obstacle(pass, other) &&
            share_format(pass, first, other))
            LIST_PUSH(pass->pipeline->arena, &group, other);
    }
    const char *reason = obstacle(pass, first);
    if (!reason && group.count == 2 && pass_is_on(pass->pipeline, PASS_FUSE) &&
        results_meet(pass, group.items[0], group.items[1])) {
        note_declined(pass->pipeline, first->span,
                      "the two results meet element by element, so one launch computes both");
        ((Merging *)pass->state)->is_explained[group.items[1]->id] = true;
        return (ValueList){0};
    }
    if (has_others && (reason || group.count < 2))
        note_declined(pass->pipeline, first->span, "this product shares its input, but %s",
                      reason ? reason : "no other has `const` weights of its format");
    return reason ? (ValueList){0} : group;
}

static bool visit(Pass *pass, const Value *value) {
    const bool *is_explained = ((const Merging *)pass->state)->is_explained;
    ValueList group = value->op == OP_MATMUL && !is_explained[value->id] ? find_group(pass, value)
                                                                         : (ValueList){0};
    if (group.count < 2)
        return false;
    Builder *b = pass->b;
    int axis = value->shape.rank - 1;
    Value **weights = ARENA_ARRAY(pass->pipeline->arena, Value *, (size_t)group.count);
    for (int i = 0; i < group.count; i++)
        weights[i] = copy_early(pass, group.items[i]->args[1]);
    Value *merged = ir_matmul(b, rewrite_value(pass->rewriter, value->args[0]),
                              join_alike(b, weights, group.count, axis));
    Value *split = ir_split(b, merged, axis);
    Value *begin = ir_int(b, 0);
    for (int i = 0; i < group.count; i++) {
        replace_value(pass, group.items[i],
                      ir_piece(b, split, begin, weights[i]->shape.dims[axis]));
        begin = ir_add(b, begin, weights[i]->shape.dims[axis]);
    }
    note_fired(pass->pipeline, value->span, "%d products of one input become one, %s", group.count,
               value_text(pass->pipeline, merged));
    return true;
}

const Kernel *merge_linears(Pipeline *pipeline, const Kernel *graph) {
    const Usage *usages = survey_graph(pipeline->context, graph);
    Merging merging = {ARENA_ARRAY(pipeline->arena, bool, (size_t)graph->value_count),
                       weight_widths(pipeline->arena, graph, usages)};
    return rewrite_each_value(&(Pass){pipeline, visit, &merging, .usages = usages}, graph);
}
