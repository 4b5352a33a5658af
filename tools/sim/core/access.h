// The bytes that one operand of an instruction touches.
#ifndef TILEC_SIM_ACCESS_H
#define TILEC_SIM_ACCESS_H

#include "compiler/npu/program.h"

typedef struct {
    uint64_t words[2]; // the low one first
} SimMask;

static inline bool mask_has(const SimMask *mask, int64_t lane) {
    return (mask->words[lane / 64] >> lane % 64 & 1) != 0;
}

// Rows, which are repeats or bursts. A row is cut into blocks, and may skip lanes.
typedef struct {
    uint8_t *memory;         // the start of the core's memory or of the tensor
    NpuMemory space;         // which memory that is
    const NpuRegion *region; // that the address named; in a core, may be null
    int64_t address;
    int64_t rows; // 0 if nothing is touched
    int64_t row_stride;
    int64_t block_stride;
    int64_t row_bytes;  // up to the end of the last lane that is on
    int64_t last_bytes; // the same, of the last row
    int lane_bytes;
    bool sparse; // only the lanes of `mask` are on
    bool writes;
    SimMask mask;
} SimAccess;

static inline bool access_in_gm(const SimAccess *access) {
    return access->region && access->region->memory == NPU_MEMORY_GM;
}

static inline bool region_is_input(const NpuRegion *tensor) {
    return tensor->param >= 0 && tensor->spec->role == TILE_PARAM_IN;
}

static inline int64_t access_row_bytes(const SimAccess *access, int64_t row) {
    return row == access->rows - 1 ? access->last_bytes : access->row_bytes;
}

// The bytes of `count` rows from `row` on, laid end to end.
static inline int64_t access_packed_bytes(const SimAccess *access, int64_t row, int64_t count) {
    return (count - 1) * access->row_bytes + access_row_bytes(access, row + count - 1);
}

// One run of bytes.
SimAccess access_of_bytes(uint8_t *memory, const NpuRegion *region, int64_t address, int64_t bytes,
                          bool writes);
// Rows without gaps in them, as yet in no memory.
static inline SimAccess dense_rows(int64_t rows, int64_t bytes, int64_t stride) {
    SimAccess access = access_of_bytes(NULL, NULL, 0, bytes, false);
    access.rows *= rows;
    access.row_stride = stride;
    return access;
}

// From `address` to just past the highest byte.
int64_t access_extent(const SimAccess *access);
bool access_is_disjoint(const SimAccess *a, const SimAccess *b);
// Whether each row ends before the next begins.
bool access_rows_are_apart(const SimAccess *access);
bool access_is_same(const SimAccess *a, const SimAccess *b);

// Where those rows are, if they lie end to end with every lane on; else null.
uint8_t *access_in_place(const SimAccess *access, int64_t row, int64_t count);
// The rows end to end, in place or else copied into `spare`. Lanes that are off come too.
const uint8_t *access_read(const SimAccess *access, int64_t row, int64_t count, uint8_t *spare);
void access_write(const SimAccess *access, int64_t row, int64_t count, const uint8_t *packed);

// Walks the runs of adjacent bytes in rows [row, end_row): start with access_runs().
typedef struct {
    const SimAccess *access;
    int64_t row;
    int64_t end_row;
    int64_t offset; // in the row
    int64_t begin;  // the run is [begin, end) of the memory
    int64_t end;
} SimRuns;

static inline SimRuns access_runs(const SimAccess *access, int64_t row, int64_t end_row) {
    return (SimRuns){.access = access, .row = row, .end_row = end_row};
}

bool access_next_run(SimRuns *runs);

#endif
