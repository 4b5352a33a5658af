// Moves reductions that are the same in every iteration, with what they read, ahead of the loop.
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

typedef struct {
    const Value **invariant_in; // by id: the loop last found to leave it unchanged
    bool *moved;
    const Value *loop;
} Hoister;

static bool is_invariant(const Hoister *hoister, const Value *value) {
    return !block_contains(hoister->loop->body, ir_scope(value)) ||
           hoister->invariant_in[value->id] == hoister->loop;
}

static bool has_invariant_operands(const Hoister *hoister, const Value *value) {
    Operands operands;
    ir_operands(value, &operands);
    for (int i = 0; i < operands.count; i++)
        if (!is_invariant(hoister, operands.items[i]))
            return false;
    return true;
}

static bool is_movable(const Kernel *kernel, const Value *value) {
    if (value->op == OP_LOAD)
        return ir_is_read_only(kernel, value->args[0]);
    return op_table[value->op].effect == EFFECT_PURE && value->op != OP_LOCAL &&
           value->op != OP_BOUND;
}

// Lists the invariant values, up to an invariant check: what follows may rely on it.
static bool find_invariants(Rewriter *rewriter, const Block *block, ValueList *found) {
    Hoister *hoister = rewriter->state;
    FOR_EACH_VALUE (value, block) {
        if (value->op == OP_FOR && !find_invariants(rewriter, value->body, found))
            return false;
        if (value->body || !has_invariant_operands(hoister, value))
            continue;
        if (value->op == OP_ASSERT)
            return false;
        if (is_movable(rewriter->old, value)) {
            hoister->invariant_in[value->id] = hoister->loop;
            LIST_PUSH(&rewriter->builder.context->arena, found, value);
        }
    }
    return true;
}

static void hoist(Rewriter *rewriter, const Value *loop) {
    Hoister *hoister = rewriter->state;
    ValueList found = {0};
    hoister->loop = loop;
    find_invariants(rewriter, loop->body, &found);
    bool *wanted = ARENA_ARRAY(&rewriter->builder.context->arena, bool, found.count + 1);
    Table readers = {0};
    for (int i = found.count - 1; i >= 0; i--) {
        Value *value = found.items[i];
        wanted[i] = value->op == OP_REDUCE || value->op == OP_ARG_REDUCE ||
                    table_get(&readers, &value->id, sizeof value->id);
        Operands operands;
        ir_operands(value, &operands);
        for (int k = 0; k < operands.count && wanted[i]; k++)
            table_put(&rewriter->builder.context->arena, &readers, &operands.items[k]->id,
                      sizeof value->id, value);
    }
    for (int i = 0; i < found.count; i++) {
        if (wanted[i] && !hoister->moved[found.items[i]->id]) {
            rewrite_copy(rewriter, found.items[i]);
            hoister->moved[found.items[i]->id] = true;
        }
    }
}

static void hoist_block(Rewriter *rewriter, const Block *block) {
    const Hoister *hoister = rewriter->state;
    FOR_EACH_VALUE (value, block) {
        if (value->op == OP_FOR)
            hoist(rewriter, value);
        if (!hoister->moved[value->id])
            rewrite_copy(rewriter, value);
    }
}

Kernel *hoist_invariant_reductions(Context *context, const Kernel *kernel) {
    Hoister hoister = {ARENA_ARRAY(&context->arena, const Value *, (size_t)kernel->value_count),
                       ARENA_ARRAY(&context->arena, bool, (size_t)kernel->value_count), NULL};
    return rewrite_kernel(context, kernel, hoist_block, &hoister);
}
