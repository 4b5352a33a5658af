// What the sanitizer remembers, and its parts, for the files that make it up.
#ifndef TILEC_SIM_SANITIZER_STATE_H
#define TILEC_SIM_SANITIZER_STATE_H

#include "tools/sim/core/core.h"
#include "tools/sim/sanitizer/shadow.h"

enum {
    // A stamp is a command's serial, and below it the number of its instruction.
    STAMP_INSTRUCTION_BITS = 22,
};

static inline Stamp stamp_of_serial(int64_t serial) {
    return (Stamp)serial << STAMP_INSTRUCTION_BITS;
}

// The last read and the last write of each byte of a memory, by each track.
typedef struct {
    Shadow uses[SIM_TRACKS][2]; // by whether they write
} History;

// A block's run from its start or a sync_all, to its end or the next.
typedef struct {
    int block;
    int64_t first_serial;
} Turn;

struct SimSanitizer {
    Arena *arena;
    // Order:
    int syncs_passed;
    LIST(Turn) turns;                    // since the last sync_all; the last is under way
    SimClock known[SIM_TRACKS];          // what has finished before each pipe's next command starts
    SimIssued cube_stores[NPU_PIPE_ALL]; // the last to GM
    // Races. Blocks take turns, so one history serves the same memory of them all.
    History chip[SIM_BLOCK_CORES][NPU_MEMORY_COUNT];
    History *tensors; // by region
    LIST(const NpuInstruction *) instructions;
    Table instruction_numbers;
    Stamp stamp;             // of the command under way
    LIST(SimAccess) reached; // what it has read through data or lists
    // Overlap:
    Shadow written; // by the repeats so far
};

// The tracks below this are all that a launch uses.
static inline int track_count(const SimCore *core) {
    return core->block ? SIM_TRACKS : NPU_PIPE_MTE3 + 1;
}

// order.c
void order_issue(SimCore *core, SimCommand *command);
bool order_run(SimCore *core, const SimCommand *command);

// races.c. Reads are recorded last, lest they hide an earlier read from the command's own writes.
void races_begin(SimSanitizer *sanitizer, const SimCommand *command);
bool races_check(SimCore *core, const SimCommand *command, const SimAccess *access);
void races_record(SimCore *core, const SimCommand *command, const SimAccess *access);

// overlap.c
bool overlap_check(SimCore *core, const SimCommand *command);

// unwritten.c. Carries the marks of the command's sources to its results. `reach` hears of the
// bytes that it reaches through data or lists.
typedef bool (*SimReach)(SimCore *core, const SimCommand *command, const SimAccess *access);
bool unwritten_follow(SimCore *core, SimCommand *command, SimReach reach);
void unwritten_mark_all(Arena *arena, SimMarks *marks, int64_t bytes);

#endif
