// The stages of a graph that is being cut into kernels.
//
// stages.c gives a stage to each instruction that has an effect or is costly. needs.c works back
// from those to what each stage computes, and what it reads from an earlier one. outline.c builds
// the kernels, and workspace.c finds room for what passes between them.
#ifndef TILEC_GRAPH_LAUNCHES_STAGING_H
#define TILEC_GRAPH_LAUNCHES_STAGING_H

#include "compiler/graph/launches.h"

enum {
    NO_STAGE = -1,
    CHEAP_COST = 8, // of an element, below which it is computed wherever it is needed
};

typedef enum {
    STAGE_PLAIN, // element-wise work and reductions
    STAGE_PRODUCT,
    STAGE_WRITTEN, // loops and variables, as their author wrote them
    STAGE_CALL,
} StageKind;

typedef struct {
    const Value *value;
    const Value *source; // null if it is computed; else the memory, or the kept value, to read
} Need;

typedef struct {
    StageKind kind;
    const Value *first; // the instruction that opened it
    int size;
    const Shape *overwritten; // by a store to what has been read; later work must share its loop
    LIST(Need) needs;
    bool is_launched;
} Stage;

typedef struct {
    int home;           // the first stage that can compute it
    bool is_anchor;     // it is computed there, whoever needs it
    bool follows;       // it comes from an anchor there
    bool shuffled;      // and not element by element, or row by row
    int cost;           // of an element, from anchors and memory
    int overwritten_in; // of a load: the last stage that may still find its elements
    const Value *store; // that puts all of it in a memory
    // Of a memory:
    bool is_private; // to one stage
    bool is_read;
    const Value *last_writer;
    ValueList loads; // since then
    // From needs.c:
    int first_computed;
    int kept_in; // the stage that writes it to a buffer
} Placement;

typedef struct {
    Pipeline *pipeline;
    const Kernel *graph;
    const Usage *usages;
    Placement *placements; // by id
    int *bits;             // by id, as for bits_to_compute
    LIST(Stage) stages;
} Staging;

void assign_stages(Staging *staging);
// Whether it is better computed from its operands than kept.
bool is_derived(const Staging *staging, const Value *value);
void find_needs(Staging *staging);
// Appends a launch for each stage that has work, and a buffer for what they share.
void outline_stages(Staging *staging, Sequence *sequence, bool is_prepare);
// Sets the regions of the buffers from `first_buffer` on, which the launches from `first_launch` on
// use, and returns how many regions that takes.
int plan_workspace(Pipeline *pipeline, Sequence *sequence, int first_launch, int first_buffer);

#endif
