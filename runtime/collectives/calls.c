// The collectives' calls: their checks, their tasks and their work handles, which are events.
#include "runtime/collectives/elements.h"
#include "runtime/collectives/group.h"
#include "runtime/error.h"
#include "runtime/streams/task.h"

#include <stdlib.h>

static tile_status run(Task *task) {
    Collective *collective = (Collective *)task;
    if (tilert_group_check_process(collective->group, task->call) != TILE_OK)
        return TILE_ERROR_ARGUMENT;
    if (!tilert_group_begin_turn(collective))
        return tilert_fail(TILE_ERROR_STATE, "%s: its group has been destroyed", task->call);
    tile_status status = tilert_collective_run(collective);
    tilert_group_end_turn(collective);
    return status;
}

static void finish(Task *task, Stream *stream) {
    (void)stream;
    tilert_group_dismiss((Collective *)task);
    free(task);
}

// After a failure it still meets the other ranks, to tell them and to keep in step.
static const TaskKind kind = {
    .category = "collective", .run = run, .finish = finish, .runs_after_failure = true};

static tile_status check_type(const Request *request, const char *call) {
    DLDataType type = request->type;
    bool reduces = request->kind == TILERT_REDUCE_SCATTER || request->kind == TILERT_ALL_REDUCE;
    if (reduces && (request->option < TILE_SUM || request->option > TILE_MINIMUM))
        return tilert_fail(TILE_ERROR_ARGUMENT, "%s: %d is no tile_reduction", call,
                           request->option);
    if (reduces ? tilert_is_reducible(type)
                : type.lanes == 1 && type.bits > 0 && request->count * type.bits % 8 == 0)
        return TILE_OK;
    tilert_fail(TILE_ERROR_ARGUMENT, "%s takes %s, not ", call,
                reduces ? "f16, bf16, f32, i32 or i64" : "whole bytes of a type with one lane");
    tilert_explain_type(type);
    return TILE_ERROR_ARGUMENT;
}

static tile_status check_buffers(const Collective *collective, const char *call) {
    const Request *request = &collective->request;
    const tile_group *group = collective->group;
    if (request->count > (UINT64_C(1) << 54) / (uint64_t)group->size)
        return tilert_fail(TILE_ERROR_ARGUMENT, "%s: %zu elements are too many", call,
                           (size_t)request->count);
    size_t share = request->count * request->type.bits / 8;
    size_t all = share * (size_t)group->size;
    size_t own = share * (size_t)group->rank;
    uintptr_t send = (uintptr_t)collective->send;
    uintptr_t receive = (uintptr_t)collective->receive;
    bool gathers = request->kind == TILERT_ALL_GATHER;
    bool scatters = request->kind == TILERT_REDUCE_SCATTER;
    if (share > 0 && (!send || !receive))
        return tilert_refuse_null(call, "a buffer");
    if (share > 0 && !gathers && request->kind != TILERT_BROADCAST &&
        (send | receive) % (request->type.bits / 8) != 0)
        return tilert_fail(TILE_ERROR_ARGUMENT, "%s: a buffer is not aligned to its type", call);
    if (send < receive + (gathers ? all : share) && receive < send + (scatters ? all : share) &&
        send + (scatters ? own : 0) != receive + (gathers ? own : 0))
        return tilert_fail(TILE_ERROR_ARGUMENT, "%s: the buffers overlap, but are not in place",
                           call);
    return TILE_OK;
}

static tile_status check(const Collective *collective, const tile_stream *stream,
                         const char *call) {
    const Request *request = &collective->request;
    if (request->kind == TILERT_BROADCAST &&
        (request->option < 0 || request->option >= collective->group->size))
        return tilert_fail(TILE_ERROR_ARGUMENT, "%s: the root is %d, but there are %d ranks", call,
                           request->option, collective->group->size);
    tile_status status = stream ? TILE_OK : tilert_check_may_wait(call);
    if (status == TILE_OK)
        status = check_type(request, call);
    return status == TILE_OK ? check_buffers(collective, call) : status;
}

static tile_status submit(tile_stream *stream, Collective *collective, const Collective *wanted) {
    tile_group *group = wanted->group;
    Task task = collective->task;
    *collective = *wanted;
    collective->task = task;
    collective->task.bytes = (int64_t)(wanted->request.count * wanted->request.type.bits / 8);
    collective->has_turn = !tile_stream_is_capturing(stream);
    if (stream)
        pthread_mutex_lock(&group->queueing);
    tilert_group_admit(collective);
    tile_status status = tilert_submit(stream, &collective->task,
                                       (const void *[]){wanted->send, wanted->receive}, 2);
    if (stream)
        pthread_mutex_unlock(&group->queueing);
    return status;
}

static tile_status start(tile_stream *stream, tile_group *group, const void *send, void *receive,
                         Request request, tile_work **work) {
    const char *call = tilert_collective_names[request.kind];
    if (work)
        *work = NULL;
    if (!group)
        return tilert_submit_failed(stream, tilert_refuse_null(call, "the group"));
    if (tilert_group_check_process(group, call) != TILE_OK)
        return tilert_submit_failed(stream, TILE_ERROR_ARGUMENT);
    Collective wanted = {.group = group, .request = request, .send = send, .receive = receive};
    tile_event *event = NULL;
    tile_status status = check(&wanted, stream, call);
    if (status == TILE_OK && work && tile_event_create(&event) != TILE_OK)
        status = tilert_out_of_memory(call);
    Collective *collective =
        status == TILE_OK ? tilert_task_new(stream, &kind, call, sizeof *collective) : NULL;
    if (collective) {
        status = submit(stream, collective, &wanted);
    } else {
        tilert_group_skip_call(group);
        status = tilert_submit_failed(stream, status == TILE_OK ? TILE_ERROR_RESOURCE : status);
    }
    if (status == TILE_OK && work)
        status = tile_event_record(event, stream);
    if (status == TILE_OK && work)
        *work = (tile_work *)event;
    else
        tile_event_destroy(event);
    return status;
}

tile_status tile_all_gather(tile_stream *stream, tile_group *group, const void *send, void *receive,
                            size_t count, DLDataType type, tile_work **work) {
    Request request = {.kind = TILERT_ALL_GATHER, .count = count, .type = type};
    return start(stream, group, send, receive, request, work);
}

tile_status tile_reduce_scatter(tile_stream *stream, tile_group *group, const void *send,
                                void *receive, size_t count, DLDataType type,
                                tile_reduction reduction, tile_work **work) {
    Request request = {
        .kind = TILERT_REDUCE_SCATTER, .count = count, .type = type, .option = (int32_t)reduction};
    return start(stream, group, send, receive, request, work);
}

tile_status tile_all_reduce(tile_stream *stream, tile_group *group, const void *send, void *receive,
                            size_t count, DLDataType type, tile_reduction reduction,
                            tile_work **work) {
    Request request = {
        .kind = TILERT_ALL_REDUCE, .count = count, .type = type, .option = (int32_t)reduction};
    return start(stream, group, send, receive, request, work);
}

tile_status tile_broadcast(tile_stream *stream, tile_group *group, void *data, size_t count,
                           DLDataType type, int32_t root, tile_work **work) {
    Request request = {.kind = TILERT_BROADCAST, .count = count, .type = type, .option = root};
    return start(stream, group, data, data, request, work);
}

tile_status tile_barrier(tile_stream *stream, tile_group *group, tile_work **work) {
    Request request = {.kind = TILERT_BARRIER, .type = {kDLUInt, 8, 1}};
    return start(stream, group, NULL, NULL, request, work);
}

tile_status tile_work_wait(tile_work *work, tile_stream *stream) {
    return work ? tilert_wait_event(stream, (tile_event *)work, __func__)
                : tilert_refuse_null(__func__, "the work");
}

tile_status tile_work_query(tile_work *work, bool *done) {
    return work ? tilert_query_event((tile_event *)work, done, __func__)
                : tilert_refuse_null(__func__, "the work");
}

tile_status tile_work_destroy(tile_work *work) {
    return tile_event_destroy((tile_event *)work);
}
