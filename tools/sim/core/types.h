// What the machine and those who drive it both speak of.
#ifndef TILEC_SIM_TYPES_H
#define TILEC_SIM_TYPES_H

#include "compiler/npu/program.h"

typedef struct SimMachine SimMachine;
typedef struct SimCore SimCore;
typedef struct SimBlock SimBlock;

// Where a kernel has a cube program, the members of a block are its cube and then its vector cores.
enum {
    SIM_CUBE_MEMBER = 0,
    SIM_BLOCK_CORES = 1 + NPU_VECTORS_PER_CUBE,
};

// The cores of a block that have a program.
static inline int sim_block_width(const NpuKernel *kernel) {
    return npu_uses_cube(kernel) && kernel->code.count > 0 ? SIM_BLOCK_CORES : 1;
}

static inline NpuCoreKind sim_member_kind(const NpuKernel *kernel, int member) {
    return npu_uses_cube(kernel) && member == SIM_CUBE_MEMBER ? NPU_CUBE_CORE : NPU_VECTOR_CORE;
}

// The instruction at which unwritten bytes came into a value; null if none did.
typedef const NpuInstruction *SimOrigin;

typedef struct {
    Scalar value;          // an address counts bytes from the start of its memory or tensor
    const NpuRegion *base; // of an address; in a core it may be null
    SimOrigin origin;
} SimOperand;

#endif
