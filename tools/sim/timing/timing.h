// The cycle model: when each step of each core would run on a device. It needs no tensors, so steps
// may come from a recorded simulation or from anything else that can list them.
#ifndef TILEC_SIM_TIMING_TIMING_H
#define TILEC_SIM_TIMING_TIMING_H

#include "tools/device/device.h"

typedef enum {
    STEP_SCALAR, // nothing but its scalar cycles
    STEP_WORK,
    STEP_TRANSFER, // to or from GM, whose bandwidth all cores share
    STEP_SET,
    STEP_WAIT,
    STEP_BARRIER,
    STEP_DRAIN,    // the scalar unit waits for the pipe, which may be NPU_PIPE_ALL
    STEP_SYNC_ALL, // follows a drain of all pipes
    STEP_SIGNAL,   // to the block's cores of the other kind
    STEP_AWAIT,    // the scalar unit takes a signal from each of them
} StepKind;

typedef struct {
    double scalar_cycles; // that the scalar unit spends before the step, issuing it included
    double amount;        // cycles for which WORK holds its pipe; bytes of a TRANSFER
    float latency;        // of WORK, TRANSFER, SYNC_ALL and SIGNAL
    int site;             // the caller's own, handed back in slices
    uint8_t kind;
    uint8_t pipe;
    uint8_t peer;  // the other pipe of a SET or WAIT
    uint8_t id;    // of its flag
    uint8_t route; // of a TRANSFER
} Step;

// What one core of one block does, in program order.
typedef struct {
    Step *steps;
    int count;
    int capacity;
} StepList;

// Block b runs on the cores of group b modulo the device's groups.
typedef struct {
    StepList *lists; // by block, and within it by member: a cube comes first
    int block_count;
    int width; // cores in a block
    bool has_cube;
    double cached[ROUTE_NONE]; // the share of a route's bytes that L2 serves
} TimingLaunch;

static inline NpuCoreKind timing_core_kind(const TimingLaunch *launch, int core) {
    return launch->has_cube && core % launch->width == 0 ? NPU_CUBE_CORE : NPU_VECTOR_CORE;
}

// The blocks that run at once.
static inline int timing_groups(const Device *device, const TimingLaunch *launch) {
    return launch->has_cube ? device_cubes(device) : device->vector_cores;
}

// Time that a pipe spends on one step. Those of a pipe come in order and do not overlap.
typedef struct {
    int core;
    NpuPipe pipe;
    const Step *step;
    double begin;
    double end;
} Slice;

// Either function may be null.
typedef struct {
    void *state;
    void (*slice)(void *state, const Slice *slice);
    // All cores together move this many bytes a cycle from `begin` to `end`.
    void (*traffic)(void *state, double begin, double end, double bytes_per_cycle);
} TimingListener;

typedef struct {
    double cycles;
    double busy[NPU_PIPE_ALL];
    double slowed[NPU_PIPE_ALL]; // the part of `busy` that sharing GM added
    int64_t slices;
} CoreTiming;

typedef struct {
    double cycles;
    double memory_bytes; // with bursts rounded up, and without what L2 serves
    double cached_bytes;
    int core_count; // that had a block
    int slowest_core;
    CoreTiming *cores;
    const Step *stuck; // after a failure, a step that can never run
} Timing;

// False if the steps deadlock on this device.
bool timing_run(Arena *arena, const Device *device, const TimingLaunch *launch,
                const TimingListener *listener, Timing *timing);

#endif
