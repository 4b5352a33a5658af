// Which earlier steps of a core may still be running when a step starts, given its flags and
// barriers.
#ifndef TILEC_NPU_MACHINE_HAZARDS_H
#define TILEC_NPU_MACHINE_HAZARDS_H

#include "compiler/npu/machine/machine.h"

// Sets and waits that alternate on every path. Their nodes point to it.
struct Flag {
    NpuPipe from;
    NpuPipe to;
    int index; // below the `flag_count` of the Hazards
    bool ignored;
    LIST(Node *) nodes;
};

// `step` may start before some step of pipe `from` that it conflicts with has finished.
typedef struct {
    Node *step;
    NpuPipe from;
    bool in_tensor;
} Hazard;

typedef struct Item Item;

typedef struct {
    Machine *m;
    const NodeSequence *code;
    int flag_count;
    LIST(Item) items;
    LIST(Node *) tensor_steps;
    int words;
    uint64_t *of_pipe[NPU_PIPE_ALL];
    bool repairing;
    bool found;
    Hazard hazard;
} Hazards;

// For the hazards within `code`. It numbers the steps there, which spoils an earlier one.
Hazards *hazards_new(Machine *m, const NodeSequence *code, int flag_count);

// Finds the first hazard between two pipes, if there is one.
bool hazard_find(Hazards *hazards, Hazard *hazard);

// Sets, in the `needs` of each step, a bit for each pipe that has to be waited for just before it.
void hazards_mark(Hazards *hazards);

// Whether all earlier work of the core is over once this has run.
bool drains_pipes(const Node *node);

// Whether they touch the same bytes of UB, or the same tensor, and one of them writes, unless
// that is for the author to put in order.
bool steps_conflict(const Machine *m, const Node *a, const Node *b, bool in_tensor);

#endif
