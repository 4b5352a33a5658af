// A row that takes several vector loops is read in the first and written in the last, and memory
// idles in between; even a single loop stalls at each new page. So the loop that computes the most
// fetches what the next row will touch.
#ifndef TILEC_HOST_LOOPS_PREFETCH_H
#define TILEC_HOST_LOOPS_PREFETCH_H

#include "compiler/host/loops/memory.h"

enum {
    LINE_BYTES = 64,
    MOST_PREFETCHES = 8
};

typedef struct {
    int count;
    LLVMValueRef total_bytes; // of their tensors
    int line_positions;       // for a matrix: how many a step should take, to fetch each line once
    struct {
        const Value *access;
        LLVMValueRef row;
        LLVMValueRef bytes; // of an element; 0 at run time to fetch nothing new
    } streams[MOST_PREFETCHES];
} Prefetches;

// Of one element of a FUSED, in the units of ops.def.
int fused_cost(const Value *fused);

// Into the second cache: the first is busy with the present work.
void prefetch_line(Emitter *e, LLVMValueRef pointer);
// Into the first.
void prefetch_line_near(Emitter *e, LLVMValueRef pointer);

Prefetches prefetch_plan(Emitter *e, const Value *fused);
// For an unrolled block, which fetches a little further on in the rows of its matrix instead.
Prefetches prefetch_plan_matrix(Emitter *e, const Value *fused);
// For the `lanes` positions from `at`.
void prefetch_emit(Emitter *e, const Prefetches *prefetches, LLVMValueRef at, int lanes);

#endif
