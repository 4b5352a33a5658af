// What an instruction of the queue level touches.
#ifndef TILEC_IR_INTRINSIC_H
#define TILEC_IR_INTRINSIC_H

#include "compiler/ir/build.h"

static inline int elements_in_block(Type type) {
    return NPU_BLOCK_BYTES / type_bytes(type);
}

bool intrinsic_moves(NpuOp op);
bool intrinsic_compares(NpuOp op);
bool intrinsic_reduces(NpuOp op);

// Of one repeat.
int intrinsic_lanes(const Intrinsic *intrinsic);
// How many repeats run, and how many lanes of the last, up to the last that is on.
Value *intrinsic_repeats(Builder *b, const Intrinsic *intrinsic);
Value *intrinsic_last_lanes(Builder *b, const Intrinsic *intrinsic);

// A reduction gives `width` elements for each `lanes` lanes.
typedef struct {
    int lanes;
    int width;
} ReductionGroup;

ReductionGroup intrinsic_group(const Intrinsic *intrinsic);

// One side of a move, in elements.
typedef struct {
    Value *payload;
    Value *length; // of a burst: with its padding and filler, if it writes those
    Value *pitch;  // from the start of one burst to the next
} Bursts;

Bursts intrinsic_bursts(Builder *b, const Intrinsic *intrinsic, int site);

// The elements from a site's offset to the end of the last that is touched. Null for the source of
// a gather, where that depends on the data.
Value *intrinsic_reach(Builder *b, const Intrinsic *intrinsic, int site);

#endif
