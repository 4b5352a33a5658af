// Runs an AArch64 kernel under qemu-user, behind a descriptor that tile_launch takes like any
// other.
#ifndef TILEC_TARGET_EMULATE_H
#define TILEC_TARGET_EMULATE_H

#include "compiler/ir/ir.h"

// Null after reporting. It belongs to the context.
const tile_kernel *emulate_kernel(Context *context, const Kernel *kernel, const char *cpu);

#endif
