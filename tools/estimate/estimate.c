#include "tools/estimate/estimate.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "compiler/ir/build.h"
#include "compiler/npu/legalize/legalize.h"
#include "compiler/queue/queue.h"
#include "runtime/sequences/steps.h"

#include <math.h>
#include <string.h>

enum {
    MOST_WORDS = 5, // of a summary
    SAMPLE_ELEMENTS = 256,
};

typedef struct {
    double narrow; // on 16 bits or fewer
    double wide;
} VectorWork;

static void add_maps(VectorWork *work, Type from, Type to, double count) {
    *(type_bytes(from) <= 2 && type_bytes(to) <= 2 ? &work->narrow : &work->wide) += count;
}

// The A2 has no storage types, so its back end is asked what it makes of one such conversion.
static void add_emulation(Context *context, Type from, Type to, double count, VectorWork *work) {
    Builder b = ir_builder(context, "conversion", (Span){0});
    Shape shape = {1, {ir_int(&b, SAMPLE_ELEMENTS)}};
    Value *source = ir_tensor_param(&b, "x", from, &shape, TILE_PARAM_IN);
    Value *result = ir_tensor_param(&b, "y", to, &shape, TILE_PARAM_OUT);
    ir_store_whole(&b, result, ir_cast(&b, ir_load_whole(&b, source), to, ROUND_TRUNC));
    const Kernel *legal = legalize_for_a2(context, b.kernel);
    FOR_EACH_VALUE (value, legal->body)
        if (op_is_map(value->op) && value->op != OP_BITCAST && value->shape.rank > 0)
            add_maps(work, value->args[0]->type, value->type, count);
}

// 0 where the vector unit does the product.
static double matrix_peak(const Device *device, Type type) {
    Peaks peaks = device_peaks(device);
    switch (type) {
    case TYPE_F16:
        return peaks.matrix_f16;
    case TYPE_BF16:
        return peaks.matrix_bf16;
    case TYPE_F32:
        return peaks.matrix_f32;
    case TYPE_I8:
        return peaks.matrix_i8;
    default:
        return device->is_host ? peaks.matrix_f32 : 0;
    }
}

static Cost price(Context *context, const Device *device, const Work *work) {
    Cost cost = {.bytes = work->bytes_read + work->bytes_written, .is_partial = work->left_out};
    VectorWork vector = {work->narrow_operations, work->other_operations - work->narrow_operations};
    for (Type type = 0; type < TYPE_NONE; type++) {
        double operations = 2 * work->multiply_adds[type];
        double peak = matrix_peak(device, type);
        *(peak > 0 ? &cost.matrix_operations : &vector.wide) += operations;
        cost.matrix_seconds += peak > 0 ? operations / device_rate(device, peak) : 0;
        for (Type to = 0; to < TYPE_NONE; to++) {
            double count = work->conversions[type][to];
            if (count > 0 && !device->is_host &&
                (type_is(type, KIND_STORAGE) || type_is(to, KIND_STORAGE)))
                add_emulation(context, type, to, count, &vector);
            else
                add_maps(&vector, type, to, count);
        }
    }
    Peaks peaks = device_peaks(device);
    cost.vector_operations = vector.narrow + vector.wide;
    cost.vector_seconds = vector.narrow / device_rate(device, peaks.vector_16) +
                          vector.wide / device_rate(device, peaks.vector_32);
    cost.memory_seconds = cost.bytes / device_bandwidth(device);
    cost.fixed_seconds =
        (cost.matrix_operations > 0 ? device->matrix_launch_us : device->vector_launch_us) / 1e6;
    cost.seconds =
        fmax(cost.matrix_seconds + cost.vector_seconds, cost.memory_seconds) + cost.fixed_seconds;
    return cost;
}

const char *cost_bound(const Cost *cost) {
    double arithmetic = cost->matrix_seconds + cost->vector_seconds;
    if (cost->fixed_seconds > fmax(arithmetic, cost->memory_seconds))
        return "launch";
    if (cost->memory_seconds >= arithmetic)
        return "memory";
    return cost->matrix_seconds >= cost->vector_seconds ? "matrix" : "vector";
}

static void add_cost(Cost *total, const Cost *part) {
    total->matrix_operations += part->matrix_operations;
    total->vector_operations += part->vector_operations;
    total->bytes += part->bytes;
    total->matrix_seconds += part->matrix_seconds;
    total->vector_seconds += part->vector_seconds;
    total->memory_seconds += part->memory_seconds;
    total->fixed_seconds += part->fixed_seconds;
    total->seconds += part->seconds;
    total->is_partial |= part->is_partial;
}

typedef struct {
    LIST(const char *) words;
    const Value *product; // the first
    bool converts;
} Summary;

static void summarise_block(Arena *arena, const Block *block, Summary *summary) {
    static const char *const reductions[OP_COUNT] = {
        [OP_ADD] = "sum", [OP_MUL] = "prod", [OP_MIN] = "min", [OP_MAX] = "max"};
    FOR_EACH_VALUE (value, block) {
        if (value->body)
            summarise_block(arena, value->body, summary);
        if (value->otherwise)
            summarise_block(arena, value->otherwise, summary);
        if (value->op == OP_MATMUL && !summary->product)
            summary->product = value;
        summary->converts |= value->op == OP_CAST && value->shape.rank > 0;
        bool computes = op_is_map(value->op) && value->op != OP_CAST && value->op != OP_BITCAST &&
                        value->type != TYPE_I64 && value->type != TYPE_BOOL;
        const char *word = value->op == OP_REDUCE    ? reductions[value->combine]
                           : computes || value->axes ? op_table[value->op].name
                                                     : NULL;
        for (int i = 0; word && i < summary->words.count; i++)
            word = strcmp(summary->words.items[i], word) == 0 ? NULL : word;
        if (word)
            LIST_PUSH(arena, &summary->words, word);
    }
}

static void name_operation(Arena *arena, const Kernel *kernel, Operation *operation) {
    Summary summary = {0};
    summarise_block(arena, kernel->body, &summary);
    const Value *product = summary.product;
    const char *text =
        product ? arena_printf(arena, "%s matmul", type_name(product->args[0]->type)) : "";
    for (int i = 0; i < summary.words.count && i <= MOST_WORDS; i++)
        text = arena_printf(arena, "%s%s%s", text, *text ? " " : "",
                            i < MOST_WORDS ? summary.words.items[i] : "...");
    operation->name = kernel->name;
    operation->span =
        product && product->span.source == kernel->span.source ? product->span : kernel->span;
    operation->summary = *text ? text : summary.converts ? "cast" : "copy";
}

static const char *caveat(Context *context, const Kernel *graph, const WorkArgs *args,
                          const Work *work) {
    Arena *arena = &context->arena;
    if (!work->left_out)
        return work->gathers ? "data picks the elements that it moves; none is taken to repeat"
                             : NULL;
    const char *wanted = "";
    for (int i = 0; i < graph->params.count; i++) {
        const Param *param = &graph->params.items[i];
        bool is_scalar = param->role == TILE_PARAM_SCALAR;
        if (work->steers[i] && !args->known[i] && (is_scalar || param->role == TILE_PARAM_IN))
            wanted = arena_printf(arena, "%s%s %s=%s", wanted, *wanted ? "" : "; give",
                                  param->value->name, is_scalar ? "NUMBER" : "FILE.npy");
    }
    const Value *value = work->left_out;
    return arena_printf(arena, "data decides the %s at %s, which is left out%s",
                        value->op == OP_IF ? "branch"
                        : value->body      ? "loop"
                                           : "tile",
                        span_text(context, value->span), wanted);
}

static bool add_launch(Estimate *estimate, const Kernel *graph, Launch launch, const WorkArgs *args,
                       int blocks) {
    Context *context = estimate->context;
    launch.kernel = lower_queue_level(context, launch.kernel,
                                      &(QueueOptions){.blocks = blocks ? blocks : DEFAULT_BLOCKS});
    Work work;
    const char *failure = work_of_launch(context, &launch, args, &work);
    if (failure) {
        diag_error(context, (Span){0}, "%s", failure);
        return false;
    }
    Operation operation = {.caveat = caveat(context, graph, args, &work),
                           .cost = price(context, estimate->device, &work)};
    name_operation(&context->arena, launch.kernel, &operation);
    int line = span_position(operation.span).line;
    operation.line =
        operation.span.source == graph->span.source
            ? arena_printf(&context->arena, "%d", line)
            : arena_printf(&context->arena, "%s:%d", basename(operation.span.source->path), line);
    LIST_PUSH(&context->arena, &estimate->operations, operation);
    for (int i = 0; i < args->param_count; i++)
        estimate->steers[i] |= work.steers[i];
    if (estimate->operations.count <= estimate->prepare_count)
        return true;
    add_cost(&estimate->total, &operation.cost);
    for (Type type = 0; type < TYPE_NONE; type++)
        if (work.multiply_adds[type] > 0)
            estimate->top_rate =
                fmax(estimate->top_rate,
                     device_rate(estimate->device, matrix_peak(estimate->device, type)));
    return true;
}

// As the runtime would lay them out.
static bool size_regions(Context *context, const Kernel *graph, const WorkArgs *args,
                         Footprints *memory) {
    tile_step *steps;
    const tile_sequence *sequence = sequence_describe(context, graph, &steps);
    if (!sequence)
        return false;
    int64_t prepared = sequence->plan_regions + sequence->prepare_regions;
    int64_t count = prepared + sequence->call_regions;
    int64_t *offsets = ARENA_ARRAY(&context->arena, int64_t, (size_t)count + 1);
    if (!tilert_lay_out_regions(sequence, args->dims, 0, count, offsets)) {
        diag_error(context, graph->span, "at these sizes its workspace overflows 64 bits");
        return false;
    }
    memory->plan = (double)offsets[sequence->plan_regions];
    memory->prepare_workspace = (double)offsets[prepared] - memory->plan;
    memory->call_workspace = (double)(offsets[count] - offsets[prepared]);
    return true;
}

bool estimate_make(const Kernel *lowered, const WorkArgs *args, const double *bytes, int blocks,
                   Estimate *estimate) {
    Context *context = estimate->context;
    const Sequence *sequence = lowered->sequence;
    *estimate = (Estimate){.context = context,
                           .title = estimate->title,
                           .device = estimate->device,
                           .prepare_count = sequence ? sequence->prepare_count : 0};
    Footprints *memory = &estimate->memory;
    Launch whole = {.kernel = lowered};
    for (int i = 0; i < lowered->params.count; i++) {
        *(lowered->params.items[i].is_weight ? &memory->weights : &memory->parameters) += bytes[i];
        LIST_PUSH(&context->arena, &whole.operands, i);
    }
    for (int i = 0; i < (sequence ? sequence->launches.count : 1); i++)
        if (!add_launch(estimate, lowered, sequence ? sequence->launches.items[i] : whole, args,
                        blocks))
            return false;
    if (sequence && !size_regions(context, lowered, args, memory))
        return false;
    memory->prepare_peak = memory->weights + memory->plan + memory->prepare_workspace;
    memory->call_peak = memory->parameters + memory->plan + memory->call_workspace;
    return true;
}
