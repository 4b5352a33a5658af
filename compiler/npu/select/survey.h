// What selection has to know of a kernel before it reaches each value.
#ifndef TILEC_NPU_SELECT_SURVEY_H
#define TILEC_NPU_SELECT_SURVEY_H

#include "compiler/ir/ir.h"
#include "compiler/ir/walk.h"

// Of an INTRINSIC, by site: how many bytes from the start of its buffer it may end.
typedef struct {
    int64_t ends[SITE_COUNT];
} Reach;

// By value id.
typedef struct {
    // Of an extent: the rows of all tiles that wide start at multiples of this many elements, so
    // that they have one layout whatever their types.
    int *row_units;
    // Of a LOAD from a local or a buffer: nothing changes that while the result is in use.
    bool *stays_put;
    int *uses; // of a tile
    Reach *reaches;
    bool *apart; // of a FOR, a row by parameter: no two trips share an element that one writes
} Survey;

Survey survey_kernel(Arena *arena, const Kernel *kernel);

#endif
