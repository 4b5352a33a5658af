#include "runtime/launch.h"

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/pool.h"
#include "runtime/staging.h"
#include "runtime/trace.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

// What the first launch finds out.
static struct {
    pthread_once_t once;
    uint64_t cpu_features;
    tile_context services;
    bool bad_thread_count;
    bool has_key;
    pthread_key_t key; // frees a thread's contexts when it exits
} process = {.once = PTHREAD_ONCE_INIT};

static __thread ThreadContext *first_context;

// 0 if TILE_NUM_THREADS makes no sense.
static int thread_count(void) {
    const char *text = getenv("TILE_NUM_THREADS");
    if (!text || !*text) {
        cpu_set_t cpus[8]; // the call fails unless the mask has room for every possible CPU
        if (sched_getaffinity(0, sizeof cpus, cpus) != 0)
            return 1;
        int count = CPU_COUNT_S(sizeof cpus, cpus);
        return count < TILERT_MAX_THREADS ? count : TILERT_MAX_THREADS;
    }
    char *end;
    long count = strtol(text, &end, 10);
    return *end == '\0' && count >= 1 && count <= TILERT_MAX_THREADS ? (int)count : 0;
}

static void free_contexts(void *first) {
    for (ThreadContext *context = first, *nested; context; context = nested) {
        nested = context->nested;
        tilert_context_release(context);
        free(context);
    }
    first_context = NULL;
}

static void start_process(void) {
    int threads = thread_count();
    process.bad_thread_count = threads == 0;
    process.cpu_features = tilert_cpu_features();
    process.has_key = pthread_key_create(&process.key, free_contexts) == 0;
    process.services = (tile_context){
        .parallel = tilert_parallel,
        .scratch = tilert_scratch,
        .fail = tilert_kernel_fail,
        .print = tilert_print,
        // The inputs need the other half.
        .streaming_bytes = tilert_cpu_cache_bytes() / 2,
        .threads = threads,
    };
    tilert_pool_configure(threads);
}

static tile_status add_context(ThreadContext **link) {
    pthread_once(&process.once, start_process);
    if (process.bad_thread_count)
        return tilert_fail(TILE_ERROR_ARGUMENT,
                           "TILE_NUM_THREADS must be a whole number from 1 to %d",
                           TILERT_MAX_THREADS);
    tile_status status = tilert_trace_open();
    if (status != TILE_OK)
        return status;
    ThreadContext *context = process.has_key ? calloc(1, sizeof *context) : NULL;
    if (!context || (!first_context && pthread_setspecific(process.key, context) != 0)) {
        free(context);
        return tilert_fail(TILE_ERROR_RESOURCE, "out of memory for this thread's launches");
    }
    context->services = process.services;
    *link = context;
    return TILE_OK;
}

static tile_status refuse_cpu(const tile_kernel *kernel, uint64_t missing) {
    tilert_fail(TILE_ERROR_UNSUPPORTED, "%s: compiled for %s, but this CPU lacks",
                kernel->signature.name, kernel->cpu_name);
    for (const char *separator = " "; missing; missing &= missing - 1, separator = ", ") {
        const char *name = tilert_cpu_feature_name(__builtin_ctzll(missing));
        tilert_explain("%s%s", separator, name ? name : "features that need a newer libtilert");
        if (!name)
            break;
    }
    tilert_explain("; rebuild it with another --cpu");
    return TILE_ERROR_UNSUPPORTED;
}

// Null, with the error recorded, if the thread has no idle context and cannot get one.
static ThreadContext *idle_context(tile_status *status) {
    ThreadContext **link = &first_context;
    while (*link && (*link)->in_use)
        link = &(*link)->nested;
    *status = *link ? TILE_OK : add_context(link);
    return *link;
}

// `staged` is null unless the tensors need copies.
static tile_status run(ThreadContext *context, const tile_kernel *kernel, const tile_arg *body_args,
                       Arguments *staged) {
    tile_context *services = &context->services;
    int64_t start = tilert_trace_start();
    unsigned float_mode = tilert_float_mode_enter();
    context->in_use = true;
    services->kernel = kernel;
    tile_status status = kernel->check ? kernel->check(services, body_args) : TILE_OK;
    if (status == TILE_OK)
        status = staged ? tilert_run_staged(context, staged) : kernel->run(services, body_args);
    context->in_use = false;
    tilert_float_mode_restore(float_mode);
    if (context->held_bytes > TILERT_KEPT_BYTES)
        tilert_context_release(context);
    tilert_pool_trim();
    if (start)
        tilert_trace_span("kernel", kernel->signature.name, start, -1);
    return status;
}

static inline ThreadContext *prepare(const tile_kernel *kernel, const tile_arg *args,
                                     Arguments *arguments, tile_status *status) {
    ThreadContext *context = NULL;
    if (kernel->abi_version < 1 || kernel->abi_version > TILE_ABI_VERSION)
        *status = tilert_fail(TILE_ERROR_UNSUPPORTED,
                              "the kernel has ABI version %" PRId64
                              ", but this libtilert knows only up to %d; link a newer one",
                              kernel->abi_version, TILE_ABI_VERSION);
    else if (!args && kernel->signature.param_count > 0)
        *status = tilert_fail(TILE_ERROR_ARGUMENT, "%s: the arguments are a null pointer",
                              kernel->signature.name);
    else
        context = idle_context(status);
    if (!context)
        return NULL;
    uint64_t missing = kernel->cpu_features & ~process.cpu_features;
    if (missing) {
        *status = refuse_cpu(kernel, missing);
        return NULL;
    }
    *status = tilert_arguments_check(arguments, &kernel->signature, args);
    return *status == TILE_OK ? context : NULL;
}

tile_status tilert_launch_now(const tile_kernel *kernel, const tile_arg *args) {
    Arguments arguments;
    tile_status status;
    ThreadContext *context = prepare(kernel, args, &arguments, &status);
    return context ? run(context, kernel, arguments.body_args,
                         arguments.needs_staging ? &arguments : NULL)
                   : status;
}

tile_status tilert_launch_check(const tile_kernel *kernel, const tile_arg *args,
                                Arguments *arguments) {
    tile_status status;
    ThreadContext *context = prepare(kernel, args, arguments, &status);
    if (!context)
        return status;
    context->services.kernel = kernel;
    if (kernel->check) {
        unsigned float_mode = tilert_float_mode_enter();
        status = kernel->check(&context->services, arguments->body_args);
        tilert_float_mode_restore(float_mode);
    }
    return status == TILE_OK && arguments->needs_staging ? tilert_check_overlaps(arguments)
                                                         : status;
}

tile_status tilert_launch_checked(const tile_kernel *kernel, const tile_arg *body_args) {
    tile_status status;
    ThreadContext *context = idle_context(&status);
    return context ? run(context, kernel, body_args, NULL) : status;
}

void tilert_launch_release_scratch(void) {
    for (ThreadContext *context = first_context; context; context = context->nested)
        if (!context->in_use)
            tilert_context_release(context);
}

const tile_kernel *tile_kernel_choose(const tile_kernel *const *versions) {
    pthread_once(&process.once, start_process);
    while (versions[1] && versions[0]->cpu_features & ~process.cpu_features)
        versions++;
    return *versions;
}

tile_status tile_launch(tile_stream *stream, const tile_kernel *kernel, const tile_arg *args) {
    if (!kernel)
        return tilert_fail(TILE_ERROR_ARGUMENT, "the kernel is a null pointer");
    if (!stream)
        return tilert_launch_now(kernel, args);
    if ((uintptr_t)stream % _Alignof(tile_stream) != 0 || stream->magic != TILE_STREAM_MAGIC)
        return tilert_fail(TILE_ERROR_ARGUMENT,
                           "%s: the first argument is not a stream; pass NULL to run now",
                           kernel->signature.name);
    return stream->launch(stream, kernel, args);
}
