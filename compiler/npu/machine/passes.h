// The passes over the machine IR, in the order that they run.
#ifndef TILEC_NPU_MACHINE_PASSES_H
#define TILEC_NPU_MACHINE_PASSES_H

#include "compiler/npu/machine/machine.h"

// Drops the steps, scalars and buffers that lead to no effect.
void remove_unused(Machine *m);

// Moves each scalar computation into the branch that needs it.
void sink_scalars(Machine *m);

// Gives each buffer an address, and returns the bytes that they take together.
int64_t allocate_buffers(Machine *m);

// Makes all cores meet wherever one may touch a tensor that another has touched, one writing.
void add_joins(Machine *m);

// Adds the flags and barriers that order the steps of one core. Buffers have their addresses.
void add_synchronisation(Machine *m);

// Drops the mask settings that change nothing.
void remove_repeated_masks(Machine *m);

#endif
