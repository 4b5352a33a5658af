// What the planning of matrix products and the host's routines for them agree on.
#ifndef TILEC_FUSION_PRODUCTS_UNIT_H
#define TILEC_FUSION_PRODUCTS_UNIT_H

#include "compiler/base/types.h"

enum {
    CODE_BITS = 4,
    CODE_COUNT = 1 << CODE_BITS,
    DEPTH_BYTES = 1024, // of a row of the left factor that the register kernel takes at once
    CODES_PER_WORD = 32 / CODE_BITS,
    CODES_PER_SEGMENT = 128 / CODE_BITS,
    LARGEST_WHOLE_CODE = 16, // the magnitude of a code's value in an integer product
};

// How a CPU multiplies matrices. Each of its lanes takes 32 bits of a row and of a column at a
// step: one f32, or the dot product of two or four narrower numbers.
typedef struct {
    int lanes;
    int rows; // of the block of sums that is kept in registers
    int vectors;
    int64_t panel_bytes; // of the right factor that stay in the second cache
    bool has_masks;      // or it reads whole vectors, and so only from panels
    bool dots_bf16;
} ProductUnit;

static inline int unit_columns(const ProductUnit *unit) {
    return unit->vectors * unit->lanes;
}

// The type in which the register kernel reads factors of this one.
Type unit_lane_type(const ProductUnit *unit, Type type);

#endif
