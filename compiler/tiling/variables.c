// A `var` that no loop or branch assigns is only a name for its latest value. Such a value can be
// cut like any other, where a local would have to stay on chip whole.
#include "compiler/ir/walk.h"
#include "compiler/tiling/tiler.h"

typedef struct {
    bool in_memory;
    Value *latest; // new
} Variable;

static void find_memory(Variable *variables, const Kernel *kernel) {
    FOR_ALL_VALUES (old, kernel) {
        for (int i = 0; i < old->arg_count; i++) {
            const Value *local = old->args[i];
            bool sets =
                old->op == OP_STORE && old->block == local->block && i == 0 && ir_takes_whole(old);
            if (local->op == OP_LOCAL && !sets && old->op != OP_LOAD)
                variables[local->id].in_memory = true;
        }
    }
}

static void forward_block(Rewriter *rewriter, const Block *block) {
    Variable *variables = rewriter->state;
    Builder *b = &rewriter->builder;
    FOR_EACH_VALUE (old, block) {
        bool accesses_local = old->access && old->args[0]->op == OP_LOCAL;
        Variable *variable = accesses_local ? &variables[old->args[0]->id] : NULL;
        if (!variable || variable->in_memory || (old->op == OP_LOAD && !variable->latest)) {
            rewrite_copy(rewriter, old);
            continue;
        }
        Shape shape = rewrite_shape(rewriter, &old->shape);
        Access access = rewrite_access(rewriter, old->access);
        b->span = old->span;
        if (old->op == OP_STORE)
            variable->latest = ir_broadcast(b, rewrite_value(rewriter, old->args[1]), &shape);
        else
            rewriter->replacements[old->id] = ir_view(b, variable->latest, &shape, &access);
    }
}

Kernel *forward_variables(Context *context, const Kernel *kernel) {
    Variable *variables = ARENA_ARRAY(&context->arena, Variable, kernel->value_count);
    find_memory(variables, kernel);
    return rewrite_kernel(context, kernel, forward_block, variables);
}
