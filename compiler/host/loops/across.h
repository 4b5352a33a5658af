// Runs the iterations of a parallel loop side by side, one in each lane. This is how a loop of
// scalar statements gets vectors, and how rows that are very short, or lie down a column, fill
// them.
#ifndef TILEC_HOST_LOOPS_ACROSS_H
#define TILEC_HOST_LOOPS_ACROSS_H

#include "compiler/host/loops/emitter.h"

typedef struct {
    const Value *loop;
    bool possible;
    bool has_tiles;          // so it pays only at some sizes
    ValueList short_extents; // of the rows that have to be turned into columns
    int lanes;
    int copies; // of those lanes, in the main loop
} AcrossPlan;

// across/plan.c
AcrossPlan across_plan(Emitter *e, const Value *loop);
// An i1 that says whether the plan pays. It depends on sizes alone, as does the order of sums.
LLVMValueRef across_pays(Emitter *e, const AcrossPlan *plan, LLVMValueRef trips);

// across/body.c: runs the iterations numbered [first, last).
void across_emit(Emitter *e, const AcrossPlan *plan, LLVMValueRef first, LLVMValueRef last);

#endif
