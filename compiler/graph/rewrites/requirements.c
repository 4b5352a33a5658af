// What an inlined kernel requires is an assert. As the graph's requirement it is checked at launch,
// and bounds the tiles of every step.
#include "compiler/graph/rewrites/each_value.h"

typedef struct {
    bool hoisted;
    Table conditions;
} Hoisting;

static bool needs_no_data(const Pass *pass, const Value *value) {
    bool is_check = value->op == OP_ASSERT || value->op == OP_REQUIRE;
    for (int i = 0; is_check && i < value->arg_count; i++)
        is_check = pass->usages[value->args[i]->id].is_plain_scalar;
    return is_check;
}

static void hoist_all(Pass *pass, Hoisting *hoisting) {
    FOR_EACH_VALUE (check, pass->rewriter->old->body) {
        const void *key[] = {needs_no_data(pass, check) ? check->args[0] : NULL};
        if (!key[0] || table_get(&hoisting->conditions, key, sizeof key))
            continue;
        table_put(pass->pipeline->arena, &hoisting->conditions, key, sizeof key, check);
        Value *args[MAX_ARGS] = {0};
        for (int i = 0; i < check->arg_count; i++)
            args[i] = copy_early(pass, check->args[i]);
        pass->b->span = check->span;
        ir_check(pass->b, OP_REQUIRE, args[0], check->text, args + 1, check->arg_count - 1);
    }
    hoisting->hoisted = true;
}

static bool visit(Pass *pass, const Value *value) {
    Hoisting *hoisting = pass->state;
    if (!hoisting->hoisted && pass->b->kernel->params.count == pass->rewriter->old->params.count &&
        pass->b->kernel->dims.count == pass->rewriter->old->dims.count)
        hoist_all(pass, hoisting);
    // The graph chooses its own tiles, since a launch may hold statements of several kernels.
    return needs_no_data(pass, value) || value->op == OP_TILE_SHAPE ||
           rewrite_value(pass->rewriter, value);
}

const Kernel *hoist_requirements(Pipeline *pipeline, const Kernel *graph) {
    return rewrite_each_value(&(Pass){pipeline, visit, .state = &(Hoisting){0}}, graph);
}
