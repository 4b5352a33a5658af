// Times launches on the host.
#ifndef TILEC_MEASURE_STOPWATCH_H
#define TILEC_MEASURE_STOPWATCH_H

#include "compiler/ir/ir.h"
#include "tools/measure/launch_args.h"

// Seconds a launch, over samples that are each the mean of a batch.
typedef struct {
    double median;
    double fastest;
    double lower_quartile;
    double upper_quartile;
    int samples;
    int64_t launches;
} Times;

typedef struct {
    const tile_kernel *kernel;
    const LaunchArgs *given; // null for a kernel with no parameters
    Times times;
} Entrant;

// The kernels take turns for about `seconds`, so that a change in the machine's load falls on them
// all. Each launch finds its `inout` tensors as they were given. Reports a launch that fails.
bool stopwatch_run(Context *context, Entrant *entrants, int count, double seconds);

// Refuses a kernel that prints.
bool kernel_can_be_timed(Context *context, const Kernel *kernel);

#endif
