// Liveness spreads from what the caller can observe: stores to tensors, failures and prints.
#include "compiler/ir/rewrite.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/passes.h"

typedef struct {
    Arena *arena;
    bool *live;
    ValueList *dependents; // by id: the stores to a local, the jumps to a loop
    ValueList pending;
} Liveness;

static void mark(Liveness *liveness, Value *value) {
    if (value && !liveness->live[value->id]) {
        liveness->live[value->id] = true;
        LIST_PUSH(liveness->arena, &liveness->pending, value);
    }
}

static void find_roots(Liveness *liveness, const Kernel *kernel) {
    FOR_ALL_VALUES (value, kernel) {
        Value *needed_with = value->target;
        if (value->op == OP_STORE && value->args[0]->op == OP_LOCAL)
            needed_with = value->args[0];
        if (needed_with)
            LIST_PUSH(liveness->arena, &liveness->dependents[needed_with->id], value);
        else if (op_table[value->op].effect != EFFECT_PURE && !value->body)
            mark(liveness, value);
    }
}

static void spread(Liveness *liveness) {
    while (liveness->pending.count > 0) {
        const Value *value = liveness->pending.items[--liveness->pending.count];
        Operands operands;
        ir_operands(value, &operands);
        for (int i = 0; i < operands.count; i++)
            mark(liveness, operands.items[i]);
        const ValueList *dependents = &liveness->dependents[value->id];
        for (int i = 0; i < dependents->count; i++)
            mark(liveness, dependents->items[i]);
        mark(liveness, value->block->owner);
    }
}

static void copy_live(Rewriter *rewriter, const Block *block) {
    const Liveness *liveness = rewriter->state;
    FOR_EACH_VALUE (value, block) {
        if (liveness->live[value->id])
            rewrite_copy(rewriter, value);
    }
}

Kernel *remove_dead_code(Context *context, const Kernel *kernel) {
    Arena *arena = &context->arena;
    Liveness liveness = {.arena = arena,
                         .live = ARENA_ARRAY(arena, bool, (size_t)kernel->value_count),
                         .dependents = ARENA_ARRAY(arena, ValueList, (size_t)kernel->value_count)};
    find_roots(&liveness, kernel);
    spread(&liveness);
    return rewrite_kernel(context, kernel, copy_live, &liveness);
}
