// Turns a simulated launch into the steps that the cycle model takes.
#ifndef TILEC_SIM_TIMING_RECORDING_H
#define TILEC_SIM_TIMING_RECORDING_H

#include "tools/sim/machine/observer.h"
#include "tools/sim/timing/timing.h"

enum {
    RECORDING_MAX_STEPS = 1 << 24
};

// An instruction of the kernel; a step's `site` is its position in `code`.
typedef struct {
    Route route;
    double scalar_cycles; // of all its runs on all cores
} RecordedSite;

typedef struct Recording {
    SimObserver observer; // for SimOptions
    const Device *device;
    const NpuKernel *kernel;
    NpuCode code; // that of the vector cores, and then of the cube
    RecordedSite *sites;
    TimingLaunch launch;
    bool too_long; // for RECORDING_MAX_STEPS or for the memory at hand, so steps are missing

    const NpuGraph *graph;     // that the launch is part of, or null
    struct Recording *earlier; // the graph's launch before this one

    Arena arena;
    Table site_of;
    struct CoreState *states; // by list
    struct Traffic *traffic;  // by region
    int running;              // lists that have not ended
    int64_t step_count;
} Recording;

// It must not move, and holds the last launch that it observed, or all those of a graph.
void recording_open(Recording *recording, const Device *device);
void recording_close(Recording *recording);

#endif
