// From the machine IR to assembly.
#ifndef TILEC_NPU_FLATTEN_H
#define TILEC_NPU_FLATTEN_H

#include "compiler/npu/machine/machine.h"
#include "compiler/npu/program.h"

// Appends the kernel to `program`, with labels and jumps for its structure.
void flatten_machine(Machine *m, NpuProgram *program);

#endif
