// Which instructions, pipes and flags each kind of core has.
#ifndef TILEC_SIM_PLACEMENT_H
#define TILEC_SIM_PLACEMENT_H

#include "compiler/npu/program.h"

// Why that kind of core cannot run the instruction, or null. Its first two operands count if they
// are pipes.
const char *sim_placement_error(NpuCoreKind kind, NpuOp op, int64_t first, int64_t second);

#endif
