// One launch of a kernel: its cores, its tensors and its budget of steps.
#ifndef TILEC_SIM_LAUNCH_H
#define TILEC_SIM_LAUNCH_H

#include "tools/sim/core/core.h"
#include "tools/sim/interpret.h"

typedef struct {
    int blocks;       // cores to launch on; 0 leaves it to the kernel and the device
    int device_cores; // 0 for those of a 910B1
    bool sanitize;
    const SimObserver *observer; // may be null; it must outlive the kernel
} SimOptions;

// False if the size overflows, or if an extent of a workspace is negative.
bool sim_measure(const SimLaunch *launch, const NpuRegion *tensor, int64_t *bytes);
// `marks` may be null. For each parameter, it has the unwritten bits that the launch takes over.
tile_status sim_launch(tile_context *context, const NpuKernel *kernel, const SimOptions *options,
                       const tile_arg *args, const SimMarks *marks);

#endif
