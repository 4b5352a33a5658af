// When the input kernel's values are needed, and what stands for them.
#include "compiler/ir/walk.h"
#include "compiler/tiling/tiler.h"

static int number_block(Tiler *t, const Block *block, int position) {
    FOR_EACH_VALUE (value, block) {
        Lifetime *lifetime = &t->lifetimes[value->id];
        lifetime->position = ++position;
        if (value->op == OP_STORE || is_device_step(value))
            LIST_PUSH(&t->context->arena, &t->stores, value);
        if (value->body)
            position = number_block(t, value->body, position);
        if (value->otherwise)
            position = number_block(t, value->otherwise, position);
        lifetime->end = position;
    }
    return position;
}

static void note_use(Tiler *t, const Value *used, const Value *user) {
    int until = t->lifetimes[user->id].position;
    for (const Block *block = user->block; block->depth > used->block->depth;
         block = block->owner->block)
        if (block->owner->op != OP_IF)
            until = t->lifetimes[block->owner->id].end;
    Lifetime *lifetime = &t->lifetimes[used->id];
    if (until > lifetime->last_use)
        lifetime->last_use = until;
    lifetime->used_whole |= user->op != OP_VIEW && user->op != OP_RESHAPE;
}

static void note_uses(Tiler *t, const Kernel *kernel) {
    FOR_ALL_VALUES (value, kernel) {
        Operands operands;
        ir_operands(value, &operands);
        for (int i = 0; i < operands.count; i++)
            note_use(t, operands.items[i], value);
    }
}

void trace_lifetimes(Tiler *t, const Kernel *kernel) {
    t->lifetimes = ARENA_ARRAY(&t->context->arena, Lifetime, kernel->value_count);
    number_block(t, kernel->body, 0);
    note_uses(t, kernel);
}

Value *computed_value(const Tiler *t, const Value *old) {
    Value *value = t->rewriter->replacements[old->id];
    // What was computed inside a branch waits again after it.
    return value && block_contains(ir_scope(value), t->builder->block) ? value : NULL;
}

bool may_spread_over_cores(const Tiler *t) {
    for (const Block *block = t->builder->block; block->owner; block = block->owner->block)
        if (block->owner->parallel)
            return false;
    return !kernel_has_queue_level(t->rewriter->old);
}
