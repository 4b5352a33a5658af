#include "tools/sim/core/access.h"

#include <string.h>
#include <sys/param.h>

SimAccess access_of_bytes(uint8_t *memory, const NpuRegion *region, int64_t address, int64_t bytes,
                          bool writes) {
    return (SimAccess){.memory = memory,
                       .space = region ? region->memory : NPU_MEMORY_UB,
                       .region = region,
                       .address = address,
                       .rows = bytes > 0,
                       .block_stride = NPU_BLOCK_BYTES,
                       .row_bytes = bytes,
                       .last_bytes = bytes,
                       .lane_bytes = 1,
                       .writes = writes};
}

static int64_t place_in_row(const SimAccess *access, int64_t offset) {
    return offset / NPU_BLOCK_BYTES * access->block_stride + offset % NPU_BLOCK_BYTES;
}

static int64_t row_end(const SimAccess *access, int64_t row) {
    int64_t bytes = access_row_bytes(access, row);
    return row * access->row_stride + (access->block_stride == 0
                                           ? MIN(bytes, NPU_BLOCK_BYTES)
                                           : place_in_row(access, bytes - 1) + 1);
}

int64_t access_extent(const SimAccess *access) {
    if (access->rows <= 1)
        return access->rows ? row_end(access, 0) : 0;
    int64_t last = row_end(access, access->rows - 1);
    int64_t before = row_end(access, access->rows - 2);
    return MAX(last, before);
}

bool access_is_disjoint(const SimAccess *a, const SimAccess *b) {
    return a->rows == 0 || b->rows == 0 || a->memory != b->memory ||
           a->address + access_extent(a) <= b->address ||
           b->address + access_extent(b) <= a->address;
}

bool access_rows_are_apart(const SimAccess *access) {
    return access->rows <= 1 || access->row_stride >= row_end(access, 0);
}

bool access_is_same(const SimAccess *a, const SimAccess *b) {
    return a->address == b->address && a->row_bytes == b->row_bytes &&
           (a->rows == 1 || a->row_stride == b->row_stride) &&
           (a->row_bytes <= NPU_BLOCK_BYTES || a->block_stride == b->block_stride);
}

static bool has_dense_rows(const SimAccess *access) {
    return access->block_stride == NPU_BLOCK_BYTES || access->row_bytes <= NPU_BLOCK_BYTES;
}

static uint8_t *row_start(const SimAccess *access, int64_t row) {
    return access->memory + access->address + row * access->row_stride;
}

uint8_t *access_in_place(const SimAccess *access, int64_t row, int64_t count) {
    bool adjacent = count == 1 || access->row_stride == access->row_bytes;
    return adjacent && has_dense_rows(access) && !access->sparse ? row_start(access, row) : NULL;
}

// Copies a row's bytes between two spacings of blocks.
static inline void copy_blocks(uint8_t *to, int64_t to_stride, const uint8_t *from,
                               int64_t from_stride, int64_t bytes) {
    int64_t blocks = bytes / NPU_BLOCK_BYTES;
    for (int64_t block = 0; block < blocks; block++)
        memcpy(to + block * to_stride, from + block * from_stride, NPU_BLOCK_BYTES);
    if (bytes % NPU_BLOCK_BYTES)
        memcpy(to + blocks * to_stride, from + blocks * from_stride, bytes % NPU_BLOCK_BYTES);
}

const uint8_t *access_read(const SimAccess *access, int64_t row, int64_t count, uint8_t *spare) {
    const uint8_t *in_place = access_in_place(access, row, count);
    if (in_place)
        return in_place;
    for (int64_t i = 0; i < count; i++)
        copy_blocks(spare + i * access->row_bytes, NPU_BLOCK_BYTES, row_start(access, row + i),
                    access->block_stride, access_row_bytes(access, row + i));
    return spare;
}

static void write_sparse_row(const SimAccess *access, int64_t row, const uint8_t *packed) {
    int size = access->lane_bytes;
    for (int64_t lane = 0; lane * size < access_row_bytes(access, row); lane++)
        if (mask_has(&access->mask, lane))
            memcpy(row_start(access, row) + place_in_row(access, lane * size), packed + lane * size,
                   size);
}

void access_write(const SimAccess *access, int64_t row, int64_t count, const uint8_t *packed) {
    uint8_t *in_place = access_in_place(access, row, count);
    if (in_place) {
        if (in_place != packed)
            memmove(in_place, packed, access_packed_bytes(access, row, count));
        return;
    }
    for (int64_t i = 0; i < count; i++, packed += access->row_bytes) {
        if (access->sparse)
            write_sparse_row(access, row + i, packed);
        else
            copy_blocks(row_start(access, row + i), access->block_stride, packed, NPU_BLOCK_BYTES,
                        access_row_bytes(access, row + i));
    }
}

// The bytes from the walk's position that are surely adjacent; 0 for a lane that is off.
static int64_t piece_bytes(const SimRuns *runs) {
    const SimAccess *access = runs->access;
    if (access->sparse)
        return mask_has(&access->mask, runs->offset / access->lane_bytes) ? access->lane_bytes : 0;
    int64_t left = access_row_bytes(access, runs->row) - runs->offset;
    return has_dense_rows(access) ? left : MIN(left, NPU_BLOCK_BYTES);
}

bool access_next_run(SimRuns *runs) {
    const SimAccess *access = runs->access;
    int64_t count = runs->end_row - runs->row;
    if (count > 0 && runs->offset == 0 && access_in_place(access, runs->row, count)) {
        runs->begin = access->address + runs->row * access->row_stride;
        runs->end = runs->begin + access_packed_bytes(access, runs->row, count);
        runs->row = runs->end_row;
        return true;
    }
    bool found = false;
    while (runs->row < runs->end_row) {
        int64_t bytes = piece_bytes(runs);
        int64_t at =
            access->address + runs->row * access->row_stride + place_in_row(access, runs->offset);
        if (bytes > 0 && !found) {
            runs->begin = runs->end = at;
            found = true;
        }
        if (bytes > 0 && (at < runs->begin || at > runs->end))
            break;
        if (bytes > 0)
            runs->end = MAX(runs->end, at + bytes);
        runs->offset += bytes > 0 ? bytes : access->lane_bytes;
        if (runs->offset >= access_row_bytes(access, runs->row)) {
            runs->row++;
            runs->offset = 0;
        }
    }
    return found;
}
