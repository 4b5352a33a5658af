// What streams, events, captures and the allocator share. One lock guards it all, and is never
// held while a task runs. Functions here expect it held, unless they say otherwise.
#ifndef TILERT_STREAMS_STREAMS_H
#define TILERT_STREAMS_STREAMS_H

#include "runtime/error.h"
#include "runtime/streams/task.h"

#include <pthread.h>
#include <stdatomic.h>

#define TILERT_NO_TICKET UINT64_MAX

enum {
    TILERT_MOST_FORKS = 32 // streams in one capture
};

// For each stream of a capture, how many of its tasks come before some point.
typedef struct {
    uint32_t counts[TILERT_MOST_FORKS];
} Clock;

typedef struct Failure Failure;
typedef struct Capture Capture;
typedef struct Recording Recording;

struct Stream {
    tile_stream base;
    Stream *next;
    uint64_t id;
    int32_t device;
    bool is_default;
    bool stopping;
    pthread_t thread;
    pthread_cond_t wake;
    int cpu;        // where its thread last looked for work
    int caller_cpu; // where it was last given some
    Task *first;    // stays here while it runs
    Task *last;
    _Atomic uint64_t oldest; // the first's ticket, or TILERT_NO_TICKET
    Failure *failure;
    Capture *capture;
    int fork; // its number in the capture
    Clock clock;
};

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t progress;
    int watchers; // that want `progress` after every task
    Stream *streams;
    uint64_t last_id; // of streams, captures and recordings
    uint64_t last_ticket;
    int generation; // from 1, and one more in the child of a fork
} Streams;

extern Streams tilert_streams;

// queue.c

void tilert_lock(void);
// Returns `status`.
tile_status tilert_unlock(tile_status status);
// Fails unless it is null or a live stream.
tile_status tilert_check_stream(const tile_stream *stream, const char *call);
void tilert_enqueue(Stream *stream, Task *task);
void tilert_finish_task(Task *task, Stream *stream);
// Without the lock.
tile_status tilert_run_task(Task *task);
void *tilert_serve(void *argument);
// Releases the lock until a task that wakes waiters has set the flag. `cpu` is its stream's.
void tilert_await(atomic_bool *flag, int cpu);
// Releases the lock until any task has finished; it may also return early.
void tilert_await_progress(void);

// failure.c: a failure, on its way from a stream's thread to whoever synchronises.

// Of the calling thread's last error; never null.
Failure *tilert_failure_new(tile_status status);
// These three take null for success.
Failure *tilert_failure_share(Failure *failure);
void tilert_failure_release(Failure *failure);
// Makes it the calling thread's last error.
tile_status tilert_failure_report(const Failure *failure);

// stream.c

tile_status tilert_stream_new(const char *call, int32_t device, Stream **created);
// May release the lock meanwhile.
tile_status tilert_stream_drain(Stream *stream, const char *call);

// launch.c, without the lock.

tile_status tilert_stream_launch(tile_stream *stream, const tile_kernel *kernel,
                                 const tile_arg *args);
// A launch's kernel and its arguments by parameter, or null if the task is something else.
const tile_kernel *tilert_task_kernel(Task *task, tile_arg **args);

// capture.c

// Spoils the capture with the calling thread's last error, and returns `status`.
tile_status tilert_capture_spoil(Capture *capture, tile_status status);
// The same for a call that is illegal there; `what` says on what, as in "on a stream that is".
tile_status tilert_capture_refuse(Capture *capture, const char *call, const char *what);
// Null if it has ended.
Capture *tilert_capture_find(uint64_t id);
uint64_t tilert_capture_id(const Capture *capture);
// The one that the calling thread began, if any.
Capture *tilert_capture_of_thread(void);
Recording *tilert_capture_recording(const Capture *capture);
// Takes the task if it succeeds.
tile_status tilert_capture_add(Stream *stream, Task *task, const void *const *touched, int count);
// Makes the stream's later work follow a point of the capture, which it joins if need be.
tile_status tilert_capture_follow(Stream *stream, Capture *capture, const Clock *point,
                                  const char *call);

// graph.c

// A capture's tasks, in an order that respects its forks and joins.
struct Recording {
    uint64_t id;
    int references;
    Task *first;
    Task *last;
    const void **pinned; // the allocator's blocks that it keeps from reuse
    int pinned_count;
    int pinned_room;
    // Replays share its memory, so they take turns.
    int replaying_in; // the generation of the one under way, or 0
    pthread_t replayer;
};

Recording *tilert_recording_new(void);
void tilert_recording_release(Recording *recording);
// Takes the recording if it succeeds.
tile_graph *tilert_graph_new(Recording *recording);

// memory.c: addresses outside the allocator's blocks are ignored.

void tilert_memory_touch(const void *address, const Stream *stream, uint64_t ticket);
// False if out of memory.
bool tilert_memory_pin(const void *address, Recording *recording);
void tilert_memory_unpin(const void *address);

#endif
