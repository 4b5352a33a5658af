#include "tools/sim/graph.h"

#include "compiler/base/source.h"
#include "runtime/shapes.h"
#include "tools/sim/sanitizer/state.h"

#include <sys/param.h>

typedef struct {
    const NpuGraphBuffer *buffer; // that was last given to a launch
    SimMarks marks;
} Contents;

typedef struct {
    Arena arena;
    const NpuGraph *graph;
    const SimOptions *options;
    Contents *contents[NPU_POOL_COUNT]; // by region
} GraphRun;

typedef struct {
    tile_kernel base; // first, so that a launch's kernel leads here
    GraphRun *run;
    const NpuLaunch *launch;
} GraphStep;

// -1 on overflow.
static int64_t extent_of(const tile_axis_spec *axis, const int64_t *dims) {
    int64_t extent;
    return tilert_axis_extent(axis, dims, &extent) ? MAX(extent, 0) : -1;
}

static tile_status check_extents(tile_context *context, const GraphStep *step,
                                 const tile_arg *args) {
    Arena *arena = &step->run->arena;
    const tile_signature *signature = &step->base.signature;
    int64_t dims[TILE_MAX_DIMS] = {0};
    for (int i = 0; i < signature->dim_count; i++)
        dims[i] = args[signature->param_count + i].i;
    for (int i = 0; i < signature->param_count; i++) {
        const tile_param_spec *given =
            npu_operand_spec(step->run->graph, step->launch->operands[i]);
        for (int axis = 0; axis < given->rank; axis++) {
            int64_t has = extent_of(&given->axes[axis], dims);
            int64_t takes = extent_of(&signature->params[i].axes[axis], dims);
            if (has == takes)
                continue;
            NpuPlace place = npu_place(arena, step->launch->span);
            const char *format =
                arena_printf(arena, "%s:%d: axis %d of '%s' is %%d, but that of '%s' is %%d",
                             sim_as_format(arena, place.path), place.line, axis, given->name,
                             signature->params[i].name);
            return context->fail(context, format, (int64_t[]){has, takes});
        }
    }
    return TILE_OK;
}

// A buffer is unwritten when it takes over its region, and keeps its marks between launches.
static SimMarks enter_buffer(GraphRun *run, const NpuGraphBuffer *buffer, void *data,
                             int64_t bytes) {
    Contents *contents = &run->contents[buffer->pool][buffer->region];
    if (contents->buffer != buffer) {
        *contents = (Contents){.buffer = buffer};
        sim_fill_garbage(data, bytes);
        // Storing 4 bits loads their byte first, and a scalar is unwritten if any bit of it is.
        if (run->options->sanitize && buffer->tensor->spec->type_bits != 4)
            unwritten_mark_all(&run->arena, &contents->marks, bytes);
    }
    return contents->marks;
}

static tile_status run_step(tile_context *context, const tile_arg *args) {
    const GraphStep *step = (const GraphStep *)context->kernel;
    const NpuKernel *kernel = step->launch->kernel;
    tile_status status = check_extents(context, step, args);
    if (status != TILE_OK)
        return status;
    SimMarks marks[TILE_MAX_PARAMS] = {0};
    for (int i = 0; i < kernel->signature.param_count; i++) {
        const NpuGraphBuffer *buffer =
            npu_operand_buffer(step->run->graph, step->launch->operands[i]);
        int64_t bytes;
        if (buffer &&
            sim_measure(&(SimLaunch){.kernel = kernel, .args = args}, kernel->tensors[i], &bytes))
            marks[i] = enter_buffer(step->run, buffer, args[i].data, bytes);
    }
    return sim_launch(context, kernel, step->run->options, args, marks);
}

static const tile_step *describe_steps(GraphRun *run) {
    int count = run->graph->launches.count;
    tile_step *steps = ARENA_ARRAY(&run->arena, tile_step, count);
    for (int i = 0; i < count; i++) {
        const NpuLaunch *launch = &run->graph->launches.items[i];
        GraphStep *step = ARENA_NEW(&run->arena, GraphStep);
        *step = (GraphStep){{.signature = launch->kernel->signature, .run = run_step}, run, launch};
        steps[i] = (tile_step){&step->base, launch->operands};
    }
    return steps;
}

tile_status sim_run_graph(tile_context *context, const NpuGraph *graph, const SimOptions *options,
                          const tile_arg *args) {
    GraphRun run = {.graph = graph, .options = options};
    tile_param_spec *buffers = ARENA_ARRAY(&run.arena, tile_param_spec, graph->buffers.count);
    int64_t *regions = ARENA_ARRAY(&run.arena, int64_t, graph->buffers.count);
    for (int i = 0; i < graph->buffers.count; i++) {
        const NpuGraphBuffer *buffer = &graph->buffers.items[i];
        buffers[i] = *buffer->tensor->spec;
        regions[i] = buffer->region;
        for (NpuPool pool = 0; pool < buffer->pool; pool++)
            regions[i] += graph->region_counts[pool];
    }
    for (NpuPool pool = 0; pool < NPU_POOL_COUNT; pool++)
        run.contents[pool] = ARENA_ARRAY(&run.arena, Contents, graph->region_counts[pool]);
    const tile_kernel *outer = context->kernel;
    tile_sequence sequence = {.kernel = *outer,
                              .step_count = graph->launches.count,
                              .prepare_count = graph->prepare_count,
                              .steps = describe_steps(&run),
                              .buffer_count = graph->buffers.count,
                              .buffers = buffers,
                              .regions = regions,
                              .plan_regions = graph->region_counts[NPU_POOL_PLAN],
                              .prepare_regions = graph->region_counts[NPU_POOL_PREPARE],
                              .call_regions = graph->region_counts[NPU_POOL_CALL]};
    if (options->observer && options->observer->begin_graph)
        options->observer->begin_graph(options->observer->state, graph);
    context->kernel = &sequence.kernel;
    tile_status status = tile_sequence_run(context, args);
    context->kernel = outer;
    arena_release(&run.arena);
    return status;
}
