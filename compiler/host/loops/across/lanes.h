// How values and memory differ between the lanes that run one loop.
#ifndef TILEC_HOST_LOOPS_ACROSS_LANES_H
#define TILEC_HOST_LOOPS_ACROSS_LANES_H

#include "compiler/host/loops/across.h"
#include "compiler/host/loops/memory.h"

enum {
    SHORT_ROW = 32 // elements
};

// plan.c
bool across_varies(const Emitter *e, const Value *loop, const Value *value);
// Whether an index is `factor` times the loop's index, plus what is the same in every lane.
bool across_is_affine(const Emitter *e, const Value *loop, const Value *index, int64_t *factor);
// Whether each lane of a load or store has a contiguous row of its own outside the loop.
bool across_needs_turn(const Emitter *e, const Value *loop, const Value *access);

// access.c

typedef struct {
    Emitter *e;
    const Value *loop;
    Step step; // its mask holds the lanes that run the present block
    ValueList turned;
} Across;

// A value with one lane is the same in all; this gives it every lane.
LLVMValueRef across_widen(const Across *across, const Value *value);
// `at` is the position in the row, or null for a scalar access.
LLVMValueRef across_load(const Across *across, const Value *load, LLVMValueRef at);
void across_store(const Across *across, const Value *store, LLVMValueRef at);
// Ahead of a row's loop, and after it.
void across_begin_row(Across *across, const Value *access);
void across_end_row(const Across *across, const Value *access);

// turn.c: copies between the rows that `pointers` holds, one for each lane, and `columns`, which
// has a vector for each of their `count` positions.
void emit_turn(Emitter *e, Type type, LLVMValueRef pointers, LLVMValueRef columns,
               LLVMValueRef count, bool to_columns);

#endif
