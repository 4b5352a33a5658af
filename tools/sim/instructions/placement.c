#include "tools/sim/instructions/placement.h"

static const char *pipe_error(NpuCoreKind kind, int64_t pipe) {
    if (npu_has_pipe(kind, (NpuPipe)pipe))
        return NULL;
    return kind == NPU_CUBE_CORE ? "the cube's pipes are mte2, mte1, m and fix"
                                 : "a vector core's pipes are s, v, mte2 and mte3";
}

static const char *flag_error(NpuCoreKind kind, int64_t from, int64_t to) {
    if (from == NPU_PIPE_ALL || to == NPU_PIPE_ALL)
        return "a flag joins two single pipes; 'all' is for pipe_barrier";
    if (from == to)
        return "a flag joins two different pipes; within one, use pipe_barrier";
    if (kind == NPU_CUBE_CORE && (from == NPU_PIPE_S || to == NPU_PIPE_S))
        return "the cube has no flags to or from s; use pipe_barrier all";
    return pipe_error(kind, npu_has_pipe(kind, (NpuPipe)from) ? to : from);
}

const char *sim_placement_error(NpuCoreKind kind, NpuOp op, int64_t first, int64_t second) {
    switch (op) {
    case NPU_SET_FLAG:
    case NPU_WAIT_FLAG:
        return flag_error(kind, first, second);
    case NPU_PIPE_BARRIER:
        return first == NPU_PIPE_S ? "a barrier on the scalar pipe is a hardware error"
                                   : pipe_error(kind, first);
    case NPU_FFTS_CROSS_CORE_SYNC:
        return first == NPU_PIPE_S || first == NPU_PIPE_ALL
                   ? "a signal follows the work of one pipe, which cannot be s"
                   : pipe_error(kind, first);
    default:
        if (npu_runs_on(op, kind))
            return NULL;
        return kind == NPU_CUBE_CORE ? "this is for a vector core, so it belongs before .cube"
                                     : "this is for the cube, so it belongs after .cube";
    }
}
