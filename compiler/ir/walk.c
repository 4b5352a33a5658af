#include "compiler/ir/walk.h"

Value *value_following(const Value *value, const Value *within) {
    if (value->body && value->body->first)
        return value->body->first;
    if (value->otherwise && value->otherwise->first)
        return value->otherwise->first;
    while (value && value != within) {
        if (value->next)
            return value->next;
        const Value *owner = value->block->owner;
        if (owner && value->block == owner->body && owner->otherwise && owner->otherwise->first)
            return owner->otherwise->first;
        value = owner;
    }
    return NULL;
}

bool value_is_within(const Value *value, const Value *outer) {
    while (value && value != outer)
        value = value->block->owner;
    return value != NULL;
}

bool jumps_out_of(const Value *value, const Value *outer) {
    if (value->op == OP_BREAK || value->op == OP_CONTINUE)
        return !value_is_within(value->target, outer);
    return value->op == OP_RETURN;
}
