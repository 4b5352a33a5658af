// Making, describing and destroying shards.
#include "runtime/collectives/elements.h"
#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/shards/shards.h"
#include "runtime/streams/task.h"

#include <stdlib.h>
#include <string.h>

static const size_t most_elements = (size_t)1 << 48;

tile_status tile_sharding_create(tile_stream *stream, tile_group *group, tile_sharding **created) {
    if (!created)
        return tilert_refuse_null(__func__, "the place for the sharding");
    *created = NULL;
    if (!stream || !group)
        return tilert_refuse_null(__func__, stream ? "the group" : "the stream");
    tile_sharding *sharding = calloc(1, sizeof *sharding);
    if (!sharding)
        return tilert_out_of_memory(__func__);
    *sharding = (tile_sharding){.compute = stream, .group = group};
    tile_status status = tilert_stream_create_beside(stream, __func__, &sharding->gather);
    if (status == TILE_OK)
        status = tilert_stream_create_beside(stream, __func__, &sharding->reduce);
    if (status == TILE_OK) {
        *created = sharding;
    } else {
        tile_stream_destroy(sharding->gather);
        free(sharding);
    }
    return status;
}

void tilert_shards_free(const tile_shards *shards, void **buffer) {
    tile_memory_free(shards->sharding->compute, *buffer);
    *buffer = NULL;
}

void tilert_shards_drop(tile_shards *shards) {
    tile_work_destroy(shards->gather);
    shards->gather = NULL;
    tilert_shards_free(shards, &shards->gathered);
    tilert_shards_free(shards, &shards->whole);
    tilert_shards_free(shards, &shards->whole_gradients);
    tilert_shards_free(shards, &shards->kept);
    shards->state = TILE_SHARDED;
}

// Their streams are idle.
static void destroy_shards(tile_shards *shards) {
    tilert_shards_drop(shards);
    tile_event_destroy(shards->offloaded);
    if (shards->options.offload)
        free(shards->masters);
    else
        tile_memory_free(shards->sharding->compute, shards->masters);
    free(shards);
}

tile_status tile_sharding_destroy(tile_sharding *sharding) {
    if (!sharding)
        return TILE_OK;
    TRY(tilert_check_may_wait(__func__));
    tile_stream *streams[] = {sharding->gather, sharding->reduce, sharding->compute};
    tile_status status = TILE_OK;
    for (size_t i = 0; i < sizeof streams / sizeof streams[0]; i++) {
        tile_status waited = tile_stream_synchronize(streams[i]);
        if (waited == TILE_ERROR_CAPTURE && tile_stream_is_capturing(streams[i]))
            return waited;
        status = waited == TILE_OK ? status : waited;
    }
    for (tile_shards *shards = sharding->shards, *next; shards; shards = next) {
        next = shards->next;
        destroy_shards(shards);
    }
    tile_stream_destroy(sharding->gather);
    tile_stream_destroy(sharding->reduce);
    free(sharding->order);
    free(sharding);
    return status;
}

static tile_status refuse_type(const char *what, DLDataType type) {
    tilert_fail(TILE_ERROR_ARGUMENT, "tile_shards_create: %s must be f16, bf16 or f32, not ", what);
    tilert_explain_type(type);
    return TILE_ERROR_ARGUMENT;
}

static tile_status check_options(const tile_sharding *sharding, const tile_shard_options *options) {
    if (options->compute_type.bits && !tilert_is_float(options->compute_type))
        return refuse_type("compute_type", options->compute_type);
    if (!tilert_is_float(options->reduce_type))
        return refuse_type("reduce_type", options->reduce_type);
    int32_t all = tile_group_size(sharding->group);
    int32_t fewer = tile_group_size(options->reshard_group);
    if (options->reshard_group && (all % fewer != 0 || options->keep_after_forward))
        return tilert_fail(TILE_ERROR_ARGUMENT,
                           "tile_shards_create: reshard_group has %d ranks; that must divide %d, "
                           "and it rules out keep_after_forward",
                           fewer, all);
    return TILE_OK;
}

// Gives the elements in each row.
static tile_status check_parameter(const DLTensor *tensor, int32_t index, size_t *row) {
    if (!tilert_is_float(tensor->dtype))
        return refuse_type("a parameter", tensor->dtype);
    const char *fault = NULL;
    size_t count = 1;
    bool is_dense = true;
    if (tensor->ndim < 1 || tensor->ndim > TILE_MAX_RANK || !tensor->shape)
        fault = "must have from 1 to 8 axes";
    for (int axis = tensor->ndim - 1; axis >= 0 && !fault; axis--) {
        *row = count;
        if (tensor->strides && tensor->shape[axis] > 1 && tensor->strides[axis] != (int64_t)count)
            is_dense = false;
        if (tensor->shape[axis] < 0 || __builtin_mul_overflow(count, tensor->shape[axis], &count) ||
            count > most_elements)
            fault = "has a negative extent, or too many elements";
    }
    if (!fault && count > 0 && !is_dense)
        fault = "must be dense and row-major";
    if (!fault && count > 0 && (!tensor->data || tensor->device.device_type != kDLCPU))
        fault = "must have data in host memory";
    return fault ? tilert_fail(TILE_ERROR_ARGUMENT, "tile_shards_create: parameter %d %s", index,
                               fault)
                 : TILE_OK;
}

static size_t place(size_t *total, size_t count, DLDataType type) {
    size_t at = *total;
    *total += (count * type.bits / 8 + TILERT_CACHE_LINE - 1) & ~(size_t)(TILERT_CACHE_LINE - 1);
    return at;
}

static void lay_out(tile_shards *shards, Parameter *parameter, const DLTensor *tensor, size_t row) {
    const tile_group *group = shards->sharding->group;
    int64_t rows = tensor->shape[0] ? (tensor->shape[0] - 1) / tile_group_size(group) + 1 : 0;
    int64_t left = tensor->shape[0] - rows * tile_group_rank(group);
    DLDataType compute = shards->options.compute_type;
    *parameter = (Parameter){.master_type = tensor->dtype,
                             .compute_type = compute.bits ? compute : tensor->dtype,
                             .rank = tensor->ndim,
                             .count = (size_t)rows * row};
    memcpy(parameter->shape, tensor->shape, (size_t)tensor->ndim * sizeof(int64_t));
    memcpy(parameter->shard_shape, parameter->shape, sizeof parameter->shape);
    parameter->shard_shape[0] = left < 0 ? 0 : left < rows ? left : rows;
    parameter->master_at = place(&shards->master_bytes, parameter->count, parameter->master_type);
    parameter->compute_at =
        place(&shards->compute_bytes, parameter->count, parameter->compute_type);
    parameter->reduce_at =
        place(&shards->reduce_bytes, parameter->count, shards->options.reduce_type);
}

static void take_rows(const tile_shards *shards, const Parameter *parameter,
                      const DLTensor *tensor) {
    size_t element = tensor->dtype.bits / 8;
    size_t bytes = element;
    for (int axis = 0; axis < parameter->rank; axis++)
        bytes *= (size_t)parameter->shard_shape[axis];
    size_t first = parameter->count * element * (size_t)tile_group_rank(shards->sharding->group);
    if (bytes > 0)
        memcpy(shards->masters + parameter->master_at,
               (const char *)tensor->data + tensor->byte_offset + first, bytes);
}

// The gradients follow the masters in one buffer.
static tile_status fill_masters(tile_shards *shards, const DLTensor *tensors) {
    size_t bytes = 2 * shards->master_bytes + TILERT_CACHE_LINE;
    void *memory = NULL;
    if (shards->options.offload) {
        TRY(tile_event_create(&shards->offloaded));
        memory = aligned_alloc(TILERT_CACHE_LINE, bytes);
    } else {
        TRY(tilert_memory_alloc_beside(shards->sharding->compute, bytes, &memory));
    }
    if (!memory)
        return tilert_out_of_memory("tile_shards_create");
    shards->masters = memset(memory, 0, bytes);
    shards->gradients = shards->masters + shards->master_bytes;
    for (int32_t i = 0; i < shards->count; i++)
        take_rows(shards, &shards->parameters[i], &tensors[i]);
    return TILE_OK;
}

static tile_status set_up(tile_shards *shards, const DLTensor *tensors) {
    if (!shards->options.reduce_type.bits)
        shards->options.reduce_type = (DLDataType){kDLFloat, 32, 1};
    TRY(check_options(shards->sharding, &shards->options));
    for (int32_t i = 0; i < shards->count; i++) {
        size_t row = 0;
        TRY(check_parameter(&tensors[i], i, &row));
        lay_out(shards, &shards->parameters[i], &tensors[i], row);
        if (shards->master_bytes > most_elements)
            return tilert_out_of_memory("tile_shards_create");
    }
    return fill_masters(shards, tensors);
}

tile_status tile_shards_create(tile_sharding *sharding, const DLTensor *parameters, int32_t count,
                               const tile_shard_options *options, tile_shards **created) {
    if (!created)
        return tilert_refuse_null(__func__, "the place for the shards");
    *created = NULL;
    if (!sharding || !parameters)
        return tilert_refuse_null(__func__, sharding ? "the list of parameters" : "the sharding");
    if (count < 1)
        return tilert_fail(TILE_ERROR_ARGUMENT, "%s: it needs parameters, but the count is %d",
                           __func__, count);
    tile_shards *shards = calloc(1, sizeof *shards + (size_t)count * sizeof(Parameter));
    if (!shards)
        return tilert_out_of_memory(__func__);
    shards->sharding = sharding;
    shards->count = count;
    if (options)
        shards->options = *options;
    tile_status status = set_up(shards, parameters);
    if (status != TILE_OK) {
        destroy_shards(shards);
        return status;
    }
    shards->next = sharding->shards;
    *created = sharding->shards = shards;
    return TILE_OK;
}

tile_status tile_shards_tensor(tile_shards *shards, int32_t index, tile_shard_part part,
                               DLTensor *tensor) {
    if (!shards || !tensor)
        return tilert_refuse_null(__func__, shards ? "the place for the tensor" : "the shards");
    if (index < 0 || index >= shards->count || (unsigned)part > TILE_SHARD_GRADIENT)
        return tilert_fail(TILE_ERROR_ARGUMENT,
                           "%s: there is no part %d of parameter %d; the shards have %d", __func__,
                           (int)part, index, shards->count);
    Parameter *parameter = &shards->parameters[index];
    char *const buffers[] = {shards->whole, shards->whole_gradients, shards->masters,
                             shards->gradients};
    if (!buffers[part])
        return tilert_fail(TILE_ERROR_STATE, "%s: call tile_shards_begin_%s first", __func__,
                           part == TILE_WHOLE_GRADIENT ? "backward" : "forward or _backward");
    bool is_whole = part <= TILE_WHOLE_GRADIENT;
    size_t ranks = (size_t)tile_group_size(shards->sharding->group);
    *tensor = (DLTensor){.data = buffers[part] +
                                 (is_whole ? ranks * parameter->compute_at : parameter->master_at),
                         .device = {kDLCPU, 0},
                         .ndim = parameter->rank,
                         .dtype = is_whole ? parameter->compute_type : parameter->master_type,
                         .shape = is_whole ? parameter->shape : parameter->shard_shape};
    return TILE_OK;
}

tile_status tile_shards_get_status(const tile_shards *shards, tile_shard_status *status) {
    if (!shards || !status)
        return tilert_refuse_null(__func__, shards ? "the place for the status" : "the shards");
    *status = (tile_shard_status){shards->state, 0, shards->is_offloading};
    for (size_t i = 0; i < shards->sharding->order_count; i++)
        status->forward_places += shards->sharding->order[i] == shards;
    return TILE_OK;
}
