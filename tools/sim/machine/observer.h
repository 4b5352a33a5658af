// Lets a model of time follow a launch without taking part in it.
#ifndef TILEC_SIM_OBSERVER_H
#define TILEC_SIM_OBSERVER_H

#include "tools/sim/core/access.h"
#include "tools/sim/machine/machine.h"

// An instruction that a core's scalar unit has run or queued; valid during the call.
typedef struct {
    int block;
    int member;
    const NpuInstruction *instruction;
    const SimOperand *operands; // in the order of isa.def
    NpuPipe pipe; // whose queue it joins: `from` of a set, `to` of a wait, that of a barrier
    // The next three are zero for an instruction that touches no memory.
    int64_t repeats;           // or bursts; in count mode, those that the count takes
    int64_t bytes;             // of the source, or else of the destination
    const SimAccess *accesses; // dst, src0 and src1
} SimEvent;

// Any function may be null. Cores take turns, each until it waits for another or ends.
typedef struct SimObserver {
    void *state;
    // Ahead of the first of its launches.
    void (*begin_graph)(void *state, const NpuGraph *graph);
    void (*begin)(void *state, const NpuKernel *kernel, int blocks);
    // In each core's program order. Labels, flags, barriers and sync_all come here too.
    void (*instruction)(void *state, const SimEvent *event);
    void (*core_end)(void *state, int block, int member);
} SimObserver;

// Tells the observer of the instruction that has just been run or issued.
void sim_observe(SimCore *core, const SimObserver *observer, const NpuInstruction *instruction,
                 const SimOperand *operands);

#endif
