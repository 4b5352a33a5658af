// A stream's queue, and the thread that serves it.
#include "runtime/streams/streams.h"
#include "runtime/trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

Streams tilert_streams = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                          .progress = PTHREAD_COND_INITIALIZER,
                          .generation = 1};

static __thread bool serves_a_stream;

void tilert_lock(void) {
    pthread_mutex_lock(&tilert_streams.lock);
}

tile_status tilert_unlock(tile_status status) {
    pthread_mutex_unlock(&tilert_streams.lock);
    return status;
}

tile_status tilert_check_stream(const tile_stream *stream, const char *call) {
    const Stream *live = tilert_streams.streams;
    while (stream && live && (&live->base != stream || live->stopping))
        live = live->next;
    if (!stream || live)
        return TILE_OK;
    return tilert_fail(TILE_ERROR_ARGUMENT,
                       "%s: this is not a stream, or was destroyed, or was created before a fork",
                       call);
}

tile_status tilert_check_may_wait(const char *call) {
    if (!serves_a_stream)
        return TILE_OK;
    return tilert_fail(TILE_ERROR_STATE, "%s: a stream's callback may not wait", call);
}

void *tilert_task_new(tile_stream *stream, const TaskKind *kind, const char *call, size_t size) {
    Task *task = calloc(1, size);
    if (task)
        *task = (Task){.kind = kind, .call = call, .bytes = -1};
    else
        tilert_submit_failed(stream, tilert_out_of_memory(call));
    return task;
}

void tilert_enqueue(Stream *stream, Task *task) {
    task->ticket = ++tilert_streams.last_ticket;
    task->next = NULL;
    stream->caller_cpu = sched_getcpu();
    if (stream->first) {
        stream->last->next = task;
    } else {
        stream->first = task;
        atomic_store_explicit(&stream->oldest, task->ticket, memory_order_relaxed);
        pthread_cond_signal(&stream->wake);
    }
    stream->last = task;
}

void tilert_finish_task(Task *task, Stream *stream) {
    if (task->kind->finish)
        task->kind->finish(task, stream);
    else
        free(task);
}

tile_status tilert_run_task(Task *task) {
    int64_t start = task->kind->category ? tilert_trace_start() : 0;
    tile_status status = task->kind->run(task);
    if (start)
        tilert_trace_span(task->kind->category, task->call, start, task->bytes);
    return status;
}

static tile_status run_now(Task *task) {
    tile_status status = tilert_trace_open();
    if (status == TILE_OK)
        status = tilert_run_task(task);
    tilert_lock();
    tilert_finish_task(task, NULL);
    return tilert_unlock(status);
}

tile_status tilert_submit(tile_stream *given, Task *task, const void *const *touched, int count) {
    Stream *stream = (Stream *)given;
    tilert_lock();
    tile_status status = tilert_check_stream(given, task->call);
    // It would read results that have only been recorded.
    Capture *open = stream ? NULL : tilert_capture_of_thread();
    if (open)
        status = tilert_capture_refuse(open, task->call, "with a null stream, while the thread is");
    if (status == TILE_OK && !stream) {
        tilert_unlock(status);
        return run_now(task);
    }
    if (status == TILE_OK && stream->capture) {
        status = tilert_capture_add(stream, task, touched, count);
    } else if (status == TILE_OK) {
        tilert_enqueue(stream, task);
        for (int i = 0; i < count; i++)
            tilert_memory_touch(touched[i], stream, task->ticket);
    }
    if (status != TILE_OK)
        tilert_finish_task(task, NULL);
    return tilert_unlock(status);
}

tile_status tilert_submit_failed(tile_stream *stream, tile_status status) {
    tilert_lock();
    for (Stream *live = tilert_streams.streams; live; live = live->next)
        if (&live->base == stream && live->capture)
            tilert_capture_spoil(live->capture, status);
    return tilert_unlock(status);
}

// A thread that last ran on this core can hardly answer while this one spins, so it yields at once.
static Spin spin_for(int cpu) {
    return (Spin){.rounds = cpu == sched_getcpu() ? TILERT_SPINS_BETWEEN_YIELDS - 1 : 0};
}

void tilert_await(atomic_bool *flag, int cpu) {
    tilert_unlock(TILE_OK);
    for (Spin spin = spin_for(cpu);
         !atomic_load_explicit(flag, memory_order_relaxed) && tilert_spin_briefly(&spin);) {
    }
    tilert_lock();
    while (!*flag)
        pthread_cond_wait(&tilert_streams.progress, &tilert_streams.lock);
}

void tilert_await_progress(void) {
    tilert_streams.watchers++;
    pthread_cond_wait(&tilert_streams.progress, &tilert_streams.lock);
    tilert_streams.watchers--;
}

// Null once the stream is empty and stopping.
static Task *next_task(Stream *stream) {
    if (!stream->first && !stream->stopping) {
        Spin spin = spin_for(stream->caller_cpu);
        tilert_unlock(TILE_OK);
        while (atomic_load_explicit(&stream->oldest, memory_order_relaxed) == TILERT_NO_TICKET &&
               tilert_spin_briefly(&spin)) {
        }
        tilert_lock();
    }
    while (!stream->first && !stream->stopping)
        pthread_cond_wait(&stream->wake, &tilert_streams.lock);
    stream->cpu = sched_getcpu();
    return stream->first;
}

static void name_thread(const Stream *stream) {
    char name[64];
    snprintf(name, sizeof name, "%sstream %" PRIu64 " on device %d",
             stream->is_default ? "default " : "", stream->id, stream->device);
    pthread_setname_np(pthread_self(), "tile stream");
    tilert_trace_name_thread(name);
}

void *tilert_serve(void *argument) {
    Stream *stream = argument;
    serves_a_stream = true;
    tile_device_set(stream->device);
    tilert_lock();
    name_thread(stream);
    for (Task *task; (task = next_task(stream));) {
        const TaskKind *kind = task->kind;
        if (kind->run && (!stream->failure || kind->runs_after_failure)) {
            task->follows_failure = stream->failure != NULL;
            tilert_unlock(TILE_OK);
            tile_status status = tilert_run_task(task);
            tilert_lock();
            if (status != TILE_OK && !stream->failure)
                stream->failure = tilert_failure_new(status);
        }
        stream->first = task->next;
        atomic_store_explicit(&stream->oldest, task->next ? task->next->ticket : TILERT_NO_TICKET,
                              memory_order_relaxed);
        tilert_finish_task(task, stream);
        if (kind->wakes_waiters || tilert_streams.watchers > 0)
            pthread_cond_broadcast(&tilert_streams.progress);
    }
    tilert_unlock(TILE_OK);
    return NULL;
}
