// The processors that `--cpu` names.
#ifndef TILEC_HOST_CPU_H
#define TILEC_HOST_CPU_H

#include "compiler/host/lanes/features.h"

// Reports and returns false for an unknown name, or a machine below x86-64-v2. Of "portable" it
// describes the version that this machine would choose.
bool cpu_describe(Context *context, const char *name, Cpu *cpu);

#endif
