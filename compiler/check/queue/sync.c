// The flags and barriers that the author of a `manual_sync` kernel writes.
#include "compiler/check/queue/instructions.h"

#include <string.h>

static bool check_manual(Checker *c, const Call *call) {
    if (!c->b->kernel->manual_sync)
        fail(c, call->span,
             "the compiler adds this kernel's flags and barriers; mark it `manual_sync` to write "
             "your own");
    return c->b->kernel->manual_sync;
}

// One of a vector core's, from `first` to `last`.
static Value *as_pipe(Checker *c, const Call *call, const char *parameter, NpuPipe first,
                      NpuPipe last) {
    NpuPipe pipes[NPU_PIPE_ALL + 1];
    const char *names[NPU_PIPE_ALL + 1];
    int count = 0;
    for (NpuPipe pipe = first; pipe <= last; pipe++) {
        pipes[count] = pipe;
        names[count] = npu_pipe_names[pipe];
        count += npu_has_pipe(NPU_VECTOR_CORE, pipe);
    }
    int chosen = as_word(c, call_argument(call, parameter), "pipe", names, count);
    return chosen < 0 ? NULL : ir_int(c->b, pipes[chosen]);
}

Item builtin_flag(Checker *c, const Call *call) {
    bool sets = strcmp(call->builtin->name, npu_op_table[NPU_SET_FLAG].name) == 0;
    Intrinsic flag = {.opcode = npu_opcode(sets ? NPU_SET_FLAG : NPU_WAIT_FLAG, TYPE_NONE)};
    Value *from = flag.numbers[NPU_ROLE_SRC0] = as_pipe(c, call, "from", NPU_PIPE_S, NPU_PIPE_MTE3);
    Value *to = flag.numbers[NPU_ROLE_DST] = as_pipe(c, call, "to", NPU_PIPE_S, NPU_PIPE_MTE3);
    flag.numbers[NPU_ROLE_MODE] =
        as_operand(c, call, "id", 0, NPU_EVENT_COUNT - 1, ir_int(c->b, 0));
    if (!from || !to || !flag.numbers[NPU_ROLE_MODE] || !check_manual(c, call))
        return POISON;
    if (from == to)
        return fail(c, call->span,
                    "a flag joins two different pipes; within one, use pipe_barrier");
    return issue(c, call, &flag, NULL);
}

Item builtin_barrier(Checker *c, const Call *call) {
    Intrinsic barrier = {.opcode = npu_opcode(NPU_PIPE_BARRIER, TYPE_NONE)};
    barrier.numbers[NPU_ROLE_DST] = as_pipe(c, call, "pipe", NPU_PIPE_V, NPU_PIPE_ALL);
    return barrier.numbers[NPU_ROLE_DST] && check_manual(c, call) ? issue(c, call, &barrier, NULL)
                                                                  : POISON;
}
