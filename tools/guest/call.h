// How tilec hands a launch to an emulated program: in one file of memory, which both map. It
// begins with a GuestCall, and the tensors follow.
#ifndef TILEC_GUEST_CALL_H
#define TILEC_GUEST_CALL_H

#include "runtime/abi.h"
#include "runtime/error.h"

enum {
    // Each tensor ends at a multiple of this, where so many bytes may not be touched.
    GUEST_FENCE_BYTES = 64 << 10
};

typedef struct {
    tile_arg scalar;
    int64_t begin; // in the file
    int64_t end;
    int64_t shape[TILE_MAX_RANK];
} GuestArgument;

typedef struct {
    GuestArgument arguments[TILE_MAX_PARAMS];
    tile_status status;
    char error[TILERT_ERROR_BYTES];
} GuestCall;

#endif
