// The scalar units of a launch: they follow a kernel's code and issue it to the machine.
#ifndef TILEC_SIM_INTERPRET_H
#define TILEC_SIM_INTERPRET_H

#include "tools/sim/machine/observer.h"

typedef struct {
    tile_context *context;
    const NpuKernel *kernel;
    const tile_arg *args;
    SimMachine *machine;         // with every tensor bound
    const SimObserver *observer; // may be null
    int cores;                   // or blocks, of a kernel with a cube program
    int64_t budget;              // of steps, for each core
} SimLaunch;

// Runs the blocks in turn, each until it ends or comes to a `sync_all`.
tile_status sim_interpret(const SimLaunch *launch);

#endif
