// A result that ends by being copied to an output is that output from the start.
#include "compiler/graph/rewrites/each_value.h"

static const Value *final_copy(const Pass *pass, const Value *local) {
    const ValueList *users = &pass->usages[local->id].users;
    const Value *load = users->count ? users->items[users->count - 1] : local;
    users = &pass->usages[load->id].users;
    for (int i = 0; load->op == OP_LOAD && ir_takes_whole(load) && i < users->count; i++) {
        const Value *store = users->items[i];
        if (store->op == OP_STORE && store->args[1] == load && store->args[0]->op == OP_TENSOR &&
            ir_takes_whole(store) && shape_equal(&store->shape, &local->shape))
            return store;
    }
    return NULL;
}

static bool is_untouched(const Pass *pass, const Value *tensor, const Value *from,
                         const Value *to) {
    const ValueList *users = &pass->usages[tensor->id].users;
    for (int i = 0; i < users->count; i++) {
        int position = pass->usages[users->items[i]->id].position;
        if (position > pass->usages[from->id].position && position < pass->usages[to->id].position)
            return false;
    }
    return true;
}

static bool visit(Pass *pass, const Value *value) {
    const Value **copies = pass->state; // by the id of a tensor: the store that it is taken until
    if (value->op == OP_STORE && copies[value->args[0]->id] == value) {
        copies[value->args[0]->id] = NULL;
        return true;
    }
    const Value *copy = value->op == OP_LOCAL && value->of_graph ? final_copy(pass, value) : NULL;
    if (!copy || copies[copy->args[0]->id] || !is_untouched(pass, copy->args[0], value, copy))
        return false;
    copies[copy->args[0]->id] = copy;
    replace_value(pass, value, rewrite_value(pass->rewriter, copy->args[0]));
    note_fired(pass->pipeline, value->span, "%s is written straight to '%s'",
               value_text(pass->pipeline, value), copy->args[0]->name);
    return true;
}

const Kernel *write_directly(Pipeline *pipeline, const Kernel *graph) {
    void *copies = ARENA_ARRAY(pipeline->arena, const Value *, (size_t)graph->value_count);
    return rewrite_each_value(&(Pass){pipeline, visit, .state = copies}, graph);
}
