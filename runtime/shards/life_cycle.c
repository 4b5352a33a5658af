// The moves between sharded and whole. A call that fails leaves each buffer owned, so that
// tile_sharding_finalize or _destroy can still clear up.
#include "runtime/error.h"
#include "runtime/shards/shards.h"
#include "runtime/streams/task.h"

#include <stdlib.h>

static const DLDataType bytes_type = {kDLUInt, 8, 1};

static size_t ranks_of(const tile_group *group) {
    return (size_t)tile_group_size(group);
}

static size_t shard_bytes(const Parameter *parameter) {
    return parameter->count * parameter->compute_type.bits / 8;
}

// At least a byte, so that a buffer of empty parameters is still there.
static tile_status renew(const tile_shards *shards, tile_stream *stream, size_t bytes,
                         void **buffer) {
    tilert_shards_free(shards, buffer);
    return tile_memory_alloc(stream, bytes ? bytes : 1, buffer);
}

// Casts the shards into this rank's slot, where the gather takes them from.
static tile_status copy_in(const tile_shards *shards, char *slot) {
    for (int32_t i = 0; i < shards->count; i++) {
        const Parameter *p = &shards->parameters[i];
        TRY(tilert_repack(shards->sharding->gather, "copy_in",
                          &(Repack){.to = {slot + p->compute_at, p->compute_type, 0},
                                    .from = {shards->masters + p->master_at, p->master_type, 0},
                                    .pieces = 1,
                                    .count = p->count}));
    }
    return TILE_OK;
}

// What a capture gathered may never have run, and a graph must gather anew at each replay, so
// copies do not cross a capture's bounds. A gather that really runs is left to be waited for.
static tile_status drop_foreign_copies(tile_shards *shards, const char *call) {
    uint64_t capture = tilert_stream_capture_id(shards->sharding->compute);
    if (shards->capture == capture)
        return TILE_OK;
    if (!shards->capture && (shards->gather || shards->whole_gradients))
        return TILE_OK;
    if (shards->whole_gradients)
        return tilert_fail(TILE_ERROR_STATE,
                           "%s: its backward pass began in a capture that has ended; call "
                           "tile_sharding_finalize first",
                           call);
    tilert_shards_drop(shards);
    shards->capture = capture;
    return TILE_OK;
}

static tile_status prefetch(tile_shards *shards, const char *call) {
    TRY(drop_foreign_copies(shards, call));
    if (shards->state == TILE_GATHERING || shards->state == TILE_UNSHARDED)
        return TILE_OK;
    const tile_sharding *sharding = shards->sharding;
    bool from_kept = shards->state == TILE_SHARDED_POST_FORWARD;
    tile_group *group = from_kept ? shards->options.reshard_group : sharding->group;
    size_t all = shards->compute_bytes * ranks_of(sharding->group);
    size_t share = all / ranks_of(group);
    TRY(tilert_wait_stream(sharding->gather, sharding->compute, call));
    TRY(renew(shards, sharding->gather, all, &shards->gathered));
    char *slot = (char *)shards->gathered + share * (size_t)tile_group_rank(group);
    if (!from_kept)
        TRY(copy_in(shards, slot));
    TRY(tile_all_gather(sharding->gather, group, from_kept ? shards->kept : slot, shards->gathered,
                        share, bytes_type, &shards->gather));
    tilert_shards_free(shards, &shards->kept);
    shards->gathered_ranks = tile_group_size(group);
    shards->state = TILE_GATHERING;
    return TILE_OK;
}

tile_status tile_shards_prefetch(tile_shards *shards) {
    return shards ? prefetch(shards, __func__) : tilert_refuse_null(__func__, "the shards");
}

static tile_status wait_for_gather(const tile_shards *shards, const char *call) {
    return tilert_wait_event(shards->sharding->compute, (tile_event *)shards->gather, call);
}

static tile_status unshard(tile_shards *shards, const char *call) {
    TRY(prefetch(shards, call));
    if (shards->state == TILE_UNSHARDED)
        return TILE_OK;
    tile_stream *compute = shards->sharding->compute;
    size_t ranks = ranks_of(shards->sharding->group);
    size_t pieces = (size_t)shards->gathered_ranks;
    size_t each = ranks / pieces; // shards in a piece
    TRY(wait_for_gather(shards, call));
    void *whole = NULL;
    tile_status status = renew(shards, compute, shards->compute_bytes * ranks, &whole);
    for (int32_t i = 0; i < shards->count && status == TILE_OK; i++) {
        const Parameter *p = &shards->parameters[i];
        Repack out = {
            .to = {(char *)whole + ranks * p->compute_at, p->compute_type, each * shard_bytes(p)},
            .from = {(char *)shards->gathered + each * p->compute_at, p->compute_type,
                     each * shards->compute_bytes},
            .pieces = pieces,
            .count = each * p->count};
        status = tilert_repack(compute, "copy_out", &out);
    }
    if (status != TILE_OK) {
        tilert_shards_free(shards, &whole);
        return status;
    }
    tilert_shards_drop(shards);
    shards->whole = whole;
    shards->state = TILE_UNSHARDED;
    return TILE_OK;
}

tile_status tile_shards_begin_forward(tile_shards *shards) {
    return shards ? unshard(shards, __func__) : tilert_refuse_null(__func__, "the shards");
}

static tile_status keep_share(tile_shards *shards) {
    tile_stream *compute = shards->sharding->compute;
    const tile_group *fewer = shards->options.reshard_group;
    size_t ranks = ranks_of(shards->sharding->group);
    size_t each = ranks / ranks_of(fewer);
    size_t first = each * (size_t)tile_group_rank(fewer);
    TRY(renew(shards, compute, each * shards->compute_bytes, &shards->kept));
    for (int32_t i = 0; i < shards->count; i++) {
        const Parameter *p = &shards->parameters[i];
        char *from = (char *)shards->whole + ranks * p->compute_at + first * shard_bytes(p);
        TRY(tilert_repack(
            compute, "reshard",
            &(Repack){.to = {(char *)shards->kept + each * p->compute_at, p->compute_type, 0},
                      .from = {from, p->compute_type, 0},
                      .pieces = 1,
                      .count = each * p->count}));
    }
    return TILE_OK;
}

static tile_status note_in_order(tile_shards *shards, const char *call) {
    tile_sharding *sharding = shards->sharding;
    if (sharding->order_count == sharding->order_room) {
        size_t room = 2 * sharding->order_room + 8;
        tile_shards **order = reallocarray(sharding->order, room, sizeof(tile_shards *));
        if (!order)
            return tilert_out_of_memory(call);
        sharding->order = order;
        sharding->order_room = room;
    }
    sharding->order[sharding->order_count++] = shards;
    sharding->order_left = sharding->order_count;
    return TILE_OK;
}

tile_status tile_shards_end_forward(tile_shards *shards) {
    if (!shards)
        return tilert_refuse_null(__func__, "the shards");
    if (shards->state != TILE_UNSHARDED)
        return tilert_fail(TILE_ERROR_STATE, "%s: call tile_shards_begin_forward first", __func__);
    if (shards->whole_gradients) // a forward pass that is run again within the backward one
        return TILE_OK;
    TRY(note_in_order(shards, __func__));
    if (shards->options.keep_after_forward)
        return TILE_OK;
    if (shards->options.reshard_group)
        TRY(keep_share(shards));
    tilert_shards_free(shards, &shards->whole);
    shards->state = shards->options.reshard_group ? TILE_SHARDED_POST_FORWARD : TILE_SHARDED;
    return TILE_OK;
}

static tile_status prefetch_earlier(const tile_shards *shards, const char *call) {
    tile_sharding *sharding = shards->sharding;
    size_t after = sharding->order_left;
    while (after > 0 && sharding->order[after - 1] != shards)
        after--;
    if (after == 0)
        return TILE_OK;
    sharding->order_left = after - 1;
    return after > 1 ? prefetch(sharding->order[after - 2], call) : TILE_OK;
}

tile_status tile_shards_begin_backward(tile_shards *shards) {
    if (!shards)
        return tilert_refuse_null(__func__, "the shards");
    if (shards->whole_gradients)
        return tilert_fail(TILE_ERROR_STATE, "%s: its backward pass has begun already", __func__);
    tile_stream *compute = shards->sharding->compute;
    size_t bytes = shards->compute_bytes * ranks_of(shards->sharding->group);
    TRY(unshard(shards, __func__));
    TRY(prefetch_earlier(shards, __func__));
    TRY(renew(shards, compute, bytes, &shards->whole_gradients));
    tile_status status = tile_memory_fill(compute, shards->whole_gradients, "", 1, bytes);
    if (status != TILE_OK)
        tilert_shards_free(shards, &shards->whole_gradients);
    return status;
}

// The gaps between parameters are reduced too, so they are cleared first.
static tile_status reduce_gradients(tile_shards *shards, char *packed) {
    tile_sharding *sharding = shards->sharding;
    size_t ranks = ranks_of(sharding->group);
    DLDataType type = shards->options.reduce_type;
    TRY(tile_memory_fill(sharding->compute, packed, "", 1, ranks * shards->reduce_bytes));
    for (int32_t i = 0; i < shards->count; i++) {
        const Parameter *p = &shards->parameters[i];
        char *from = (char *)shards->whole_gradients + ranks * p->compute_at;
        TRY(tilert_repack(sharding->compute, "pack_gradients",
                          &(Repack){.to = {packed + p->reduce_at, type, shards->reduce_bytes},
                                    .from = {from, p->compute_type, shard_bytes(p)},
                                    .pieces = ranks,
                                    .count = p->count}));
    }
    TRY(tile_stream_wait_stream(sharding->reduce, sharding->compute));
    sharding->is_reducing = true;
    char *mean = packed + shards->reduce_bytes * (size_t)tile_group_rank(sharding->group);
    TRY(tile_reduce_scatter(sharding->reduce, sharding->group, packed, mean,
                            shards->reduce_bytes * 8 / type.bits, type, TILE_AVERAGE, NULL));
    for (int32_t i = 0; i < shards->count; i++) {
        const Parameter *p = &shards->parameters[i];
        TRY(tilert_repack(sharding->reduce, "add_gradients",
                          &(Repack){.to = {shards->gradients + p->master_at, p->master_type, 0},
                                    .from = {mean + p->reduce_at, type, 0},
                                    .pieces = 1,
                                    .count = p->count,
                                    .adds = true}));
    }
    if (shards->options.offload)
        TRY(tile_event_record(shards->offloaded, sharding->reduce));
    shards->is_offloading = shards->options.offload;
    return TILE_OK;
}

static tile_status wait_for_reduction(tile_sharding *sharding, const char *call) {
    if (sharding->is_reducing)
        TRY(tilert_wait_stream(sharding->compute, sharding->reduce, call));
    sharding->is_reducing = false;
    return TILE_OK;
}

tile_status tile_shards_end_backward(tile_shards *shards) {
    if (!shards)
        return tilert_refuse_null(__func__, "the shards");
    if (!shards->whole_gradients)
        return tilert_fail(TILE_ERROR_STATE, "%s: call tile_shards_begin_backward first", __func__);
    tile_sharding *sharding = shards->sharding;
    tilert_shards_free(shards, &shards->whole);
    void *packed = NULL;
    // One reduction at a time bounds the memory that gradients take.
    tile_status status = wait_for_reduction(sharding, __func__);
    if (status == TILE_OK)
        status = renew(shards, sharding->compute, shards->reduce_bytes * ranks_of(sharding->group),
                       &packed);
    if (status == TILE_OK)
        status = reduce_gradients(shards, packed);
    tilert_shards_free(shards, &packed);
    tilert_shards_drop(shards);
    return status;
}

tile_status tile_shards_zero_gradients(tile_shards *shards) {
    if (!shards)
        return tilert_refuse_null(__func__, "the shards");
    TRY(wait_for_reduction(shards->sharding, __func__));
    return tile_memory_fill(shards->sharding->compute, shards->gradients, "", 1,
                            shards->master_bytes);
}

static tile_status last_failure(tile_status earlier, tile_status later) {
    return later == TILE_OK ? earlier : later;
}

// It clears up whatever fails, so that the next step can start afresh.
tile_status tile_sharding_finalize(tile_sharding *sharding) {
    if (!sharding)
        return tilert_refuse_null(__func__, "the sharding");
    tile_status status = wait_for_reduction(sharding, __func__);
    uint64_t capture = tilert_stream_capture_id(sharding->compute);
    for (tile_shards *shards = sharding->shards; shards; shards = shards->next) {
        if (shards->is_offloading)
            status = last_failure(status, tilert_wait_event(NULL, shards->offloaded, __func__));
        shards->is_offloading = false;
        // One that an earlier capture recorded has nothing to wait for.
        if (shards->gather && (!shards->capture || shards->capture == capture))
            status = last_failure(status, wait_for_gather(shards, __func__));
        tilert_shards_drop(shards);
    }
    sharding->order_count = sharding->order_left = 0;
    // The model's stream has inherited their failures, and is the one to report them.
    status = last_failure(status, tilert_stream_forget_failure(sharding->gather));
    return last_failure(status, tilert_stream_forget_failure(sharding->reduce));
}
