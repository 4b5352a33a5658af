#include "compiler/graph/rewrites/each_value.h"

#include "compiler/ir/linear.h"

static void visit_block(Rewriter *rewriter, const Block *block) {
    Pass *pass = rewriter->state;
    if (block->owner) {
        rewrite_all(rewriter, block);
        return;
    }
    pass->rewriter = rewriter;
    pass->b = &rewriter->builder;
    FOR_EACH_VALUE (value, block) {
        pass->b->span = value->span;
        if (!rewrite_value(rewriter, value) && !pass->visit(pass, value))
            rewrite_copy(rewriter, value);
    }
}

const Kernel *rewrite_each_value(Pass *pass, const Kernel *graph) {
    if (!pass->usages)
        pass->usages = survey_graph(pass->pipeline->context, graph);
    return rewrite_kernel(pass->pipeline->context, graph, visit_block, pass);
}

// A chain of operands may be as long as the graph, so it is not followed by recursion.
Value *copy_early(Pass *pass, const Value *value) {
    Span span = pass->b->span;
    LIST(const Value *) waiting = {0};
    LIST_PUSH(pass->pipeline->arena, &waiting, value);
    while (waiting.count > 0) {
        int count = waiting.count;
        const Value *next = waiting.items[count - 1];
        const ValueList *operands = &pass->usages[next->id].operands;
        bool is_done = rewrite_value(pass->rewriter, next) != NULL;
        for (int i = 0; i < operands->count && !is_done; i++)
            if (!rewrite_value(pass->rewriter, operands->items[i]))
                LIST_PUSH(pass->pipeline->arena, &waiting, operands->items[i]);
        if (waiting.count > count)
            continue;
        waiting.count--;
        if (!is_done)
            rewrite_copy(pass->rewriter, next);
    }
    pass->b->span = span;
    return rewrite_value(pass->rewriter, value);
}

void replace_value(Pass *pass, const Value *old, Value *replacement) {
    if (!replacement->name && is_tile(replacement))
        replacement->name = old->name;
    pass->rewriter->replacements[old->id] = replacement;
}

bool is_weight(const Pass *pass, const Value *value) {
    if (value->op != OP_VIEW)
        return !pass->usages[value->id].varies;
    bool varies = pass->usages[value->args[0]->id].varies;
    for (int axis = 0; axis < value->access->rank; axis++) {
        const Index *index = &value->access->at[axis];
        varies |= pass->usages[index->offset->id].varies;
        for (int along = 0; along < value->shape.rank; along++)
            varies |= index->steps[along] && (pass->usages[index->steps[along]->id].varies ||
                                              pass->usages[value->shape.dims[along]->id].varies);
    }
    return !varies;
}

ValueList all_pieces(const Pass *pass, const Value *split) {
    ValueList pieces = pass->usages[split->id].users;
    Linear end = {0};
    for (int i = 0; i <= pieces.count; i++) {
        Linear gap =
            linear_of(i < pieces.count ? pieces.items[i]->args[1] : split->shape.dims[split->slot]);
        if (!linear_add(&gap, &end, -1) || gap.count || gap.constant)
            return (ValueList){0};
        Linear size = linear_of(i < pieces.count ? pieces.items[i]->shape.dims[split->slot] : NULL);
        if (!linear_add(&end, &size, 1))
            return (ValueList){0};
    }
    return pieces;
}
