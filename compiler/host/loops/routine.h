// Functions that a module has once, however many places call them.
#ifndef TILEC_HOST_LOOPS_ROUTINE_H
#define TILEC_HOST_LOOPS_ROUTINE_H

#include "compiler/host/loops/emitter.h"

enum {
    MOST_ROUTINE_PARAMS = 15
};

// Calls the function `name` on `args`. If the module lacks it, `body` writes it from its `params`.
typedef void (*RoutineBody)(Emitter *e, const LLVMValueRef *params, const void *settings);
void call_routine_once(Emitter *e, const char *name, RoutineBody body, const void *settings,
                       const LLVMValueRef *args, int count);

// `count` times `bytes` further on.
LLVMValueRef pointer_step(Emitter *e, LLVMValueRef pointer, LLVMValueRef count, LLVMValueRef bytes);

#endif
