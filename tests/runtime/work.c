#include "tests/runtime/work.h"

#include "runtime/abi.h"

#include <pthread.h>
#include <unistd.h>

tile_stream *new_stream(void) {
    tile_stream *stream;
    OK(tile_stream_create(&stream));
    return stream;
}

bool is_idle(tile_stream *stream) {
    bool idle;
    OK(tile_stream_query(stream, &idle));
    return idle;
}

tile_status wait_at_gate(void *gate) {
    return sem_wait(gate);
}

void gate_close(Gate *gate, tile_stream *stream) {
    sem_init(gate, false, 0);
    OK(tile_stream_callback(stream, wait_at_gate, gate));
}

void gate_open(Gate *gate) {
    sem_post(gate);
}

static void *open_after_pause(void *gate) {
    usleep(10000);
    gate_open(gate);
    return NULL;
}

void gate_open_soon(Gate *gate) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, open_after_pause, gate) == 0);
    pthread_detach(thread);
}

tile_status count_call(void *counter) {
    ++*(int32_t *)counter;
    return TILE_OK;
}

tile_status fail_on_purpose(void *unused) {
    (void)unused;
    return TILE_ERROR_KERNEL;
}

static tile_status affine_part(tile_context *context, const void *frame, int64_t begin,
                               int64_t end) {
    const tile_arg *args = frame;
    int32_t *x = args[0].data;
    for (int64_t i = begin; i < end; i++) {
        if (x[i] < 0)
            return context->fail(context, "x[%d] is negative", &i);
        x[i] = (int32_t)args[1].i * x[i] + (int32_t)args[2].f;
    }
    return TILE_OK;
}

static tile_status affine_run(tile_context *context, const tile_arg *args) {
    return context->parallel(context, affine_part, args, args[3].i, 10 * args[3].i);
}

static tile_status affine_check(tile_context *context, const tile_arg *args) {
    return args[1].i == 99 ? context->fail(context, "requires factor != 99", NULL) : TILE_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes it
tile_status affine(tile_stream *stream, int32_t *x, int64_t count, int64_t stride, int32_t factor,
                   float offset) {
    static const tile_axis_spec axis = {0, 1, 0, NULL, "N"};
    static const char *const dim_name = "N";
    static const tile_param_spec params[] = {
        {"x", TILE_PARAM_INOUT, "i32", kDLInt, 32, 1, &axis, 0, {0}},
        {"factor", TILE_PARAM_SCALAR, "i32", kDLInt, 32, 0, NULL, 0, {0}},
        {"offset", TILE_PARAM_SCALAR, "f32", kDLFloat, 32, 0, NULL, 0, {0}},
    };
    static const tile_kernel kernel = {TILE_ABI_VERSION, {"affine", 3, params, 1, &dim_name},
                                       "x86-64",         0,
                                       affine_check,     affine_run};
    DLTensor tensor = {x, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, &count, &stride, 0};
    tile_status status =
        tile_launch(stream, &kernel, (tile_arg[]){{&tensor}, {.i = factor}, {.f = offset}});
    // A launch must have copied these.
    *(volatile int64_t *)&count = *(volatile int64_t *)&stride = 0;
    return status;
}

void *allocate(tile_stream *stream, size_t bytes) {
    void *memory;
    OK(tile_memory_alloc(stream, bytes, &memory));
    return memory;
}

tile_memory_statistics statistics(void) {
    tile_memory_statistics now;
    OK(tile_memory_get_statistics(&now));
    return now;
}
