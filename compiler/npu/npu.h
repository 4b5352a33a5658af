// The Atlas A2 back end: from the Tile IR to assembly for its vector and cube cores.
#ifndef TILEC_NPU_NPU_H
#define TILEC_NPU_NPU_H

#include "compiler/ir/ir.h"

#include <stdio.h>

// Writes one assembly file for all the kernels, or reports why not and returns false.
bool npu_compile(Context *context, const KernelList *kernels, FILE *assembly);

#endif
