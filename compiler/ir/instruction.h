// Shared by the files that implement build.h.
#ifndef TILEC_IR_INSTRUCTION_H
#define TILEC_IR_INSTRUCTION_H

#include "compiler/ir/build.h"

// A new instruction that is in no block yet. `shape` may be null.
Value *instruction_new(Builder *b, Op op, Type type, const Shape *shape, Value *const *args,
                       int arg_count);
Value *instruction_append(Block *block, Value *value);

#endif
