// Things to put on streams.
#ifndef TESTS_RUNTIME_WORK_H
#define TESTS_RUNTIME_WORK_H

#include "tests/runtime/harness.h"

#include <semaphore.h>

tile_stream *new_stream(void);
bool is_idle(tile_stream *stream);
void *allocate(tile_stream *stream, size_t bytes);
tile_memory_statistics statistics(void);

// Holds a stream still until it is opened.
typedef sem_t Gate;
void gate_close(Gate *gate, tile_stream *stream);
void gate_open(Gate *gate);
// The callback that gate_close queues, for a caller that must see a failure to queue it.
tile_status wait_at_gate(void *gate);
// Opens it from another thread after some milliseconds, for a caller that is about to wait.
void gate_open_soon(Gate *gate);

// Callbacks. The first adds 1 to an int32_t, and the second returns TILE_ERROR_KERNEL.
tile_status count_call(void *counter);
tile_status fail_on_purpose(void *unused);

// A kernel on a dense or strided vector: x = factor * x + int(offset). It requires a factor other
// than 99, and fails on a negative element. Thousands of elements make it use the workers.
tile_status affine(tile_stream *stream, int32_t *x, int64_t count, int64_t stride, int32_t factor,
                   float offset);

#endif
