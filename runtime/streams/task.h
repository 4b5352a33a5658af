// Work for a stream. This is all that a new kind of work needs to know of streams.
#ifndef TILERT_STREAMS_TASK_H
#define TILERT_STREAMS_TASK_H

#include "runtime/abi.h"

typedef struct Task Task;
typedef struct Stream Stream;

typedef struct {
    const char *category; // in a trace; null to stay out of it
    // In a graph it runs once for each replay.
    tile_status (*run)(Task *task);
    // Disposes of the task, with the streams' lock held; null means `free`. `stream` is the one
    // that has just run or skipped it, or null.
    void (*finish)(Task *task, Stream *stream);
    bool runs_after_failure;
    bool wakes_waiters; // when it finishes
} TaskKind;

// The start of a larger record.
struct Task {
    const TaskKind *kind;
    const char *call;     // the API's function or the kernel, for messages and the trace
    int64_t bytes;        // that it moves, for the trace; -1 for none
    bool follows_failure; // set ahead of each run
    Task *next;
    uint64_t ticket; // counts the tasks of all streams
};

// A zeroed record of `size` bytes for `stream`, or null with the error recorded.
void *tilert_task_new(tile_stream *stream, const TaskKind *kind, const char *call, size_t size);

// Takes the task, and queues it, records it in a capture or, for a null stream, runs it. `touched`
// has an address in each buffer that it uses, which keeps the allocator's memory from early reuse.
tile_status tilert_submit(tile_stream *given, Task *task, const void *const *touched, int count);

// Returns `status`, the error of a call that would have submitted a task. A capture on that
// stream would lack the task, so it is spoilt.
tile_status tilert_submit_failed(tile_stream *stream, tile_status status);

// Fails on a stream's own thread, where a wait could be for itself.
tile_status tilert_check_may_wait(const char *call);

// As the public calls, but their errors name `call`.
tile_status tilert_query_event(tile_event *event, bool *reached, const char *call);
tile_status tilert_wait_event(tile_stream *stream, tile_event *event, const char *call);
tile_status tilert_wait_stream(tile_stream *stream, tile_stream *other, const char *call);
// The id of the capture that the stream is in, or 0.
uint64_t tilert_stream_capture_id(tile_stream *stream);

// For a part of the runtime that works beside a user's stream, on its device:
tile_status tilert_stream_create_beside(tile_stream *other, const char *call,
                                        tile_stream **created);
// Memory that the host may write at once.
tile_status tilert_memory_alloc_beside(tile_stream *other, size_t bytes, void **memory);
// Clears the failure, if any, of the work that the stream has been given so far.
tile_status tilert_stream_forget_failure(tile_stream *stream);

#endif
