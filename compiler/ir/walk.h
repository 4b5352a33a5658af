// Walks over values in program order, into loops and branches.
#ifndef TILEC_IR_WALK_H
#define TILEC_IR_WALK_H

#include "compiler/ir/ir.h"

// The value after this one in program order, inner ones included, or null once `within` is left.
Value *value_following(const Value *value, const Value *within);

#define FOR_EACH_INNER(value, outer)                                                               \
    for (const Value *value = (outer); (value); (value) = value_following(value, outer))
#define FOR_ALL_VALUES(value, kernel)                                                              \
    for (Value *value = (kernel)->body->first; (value); (value) = value_following(value, NULL))

// Whether `value` is `outer` or stands inside it.
bool value_is_within(const Value *value, const Value *outer);
// Whether it is a jump that cuts `outer` short.
bool jumps_out_of(const Value *value, const Value *outer);

#endif
