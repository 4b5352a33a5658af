#include "tools/sim/assembler/launches.h"

#include "compiler/base/diagnostic.h"
#include "runtime/arguments.h"
#include "runtime/shapes.h"

#include <inttypes.h>
#include <string.h>

static Arena *arena_of(const Launches *launches) {
    return launches->graph->header->arena;
}

static void name_operand(Launches *launches, const char *name, int64_t operand) {
    table_put(arena_of(launches), &launches->operands, name, strlen(name),
              arena_copy(arena_of(launches), &operand, 1, sizeof operand));
}

Launches launches_begin(Scanner *scanner, const Table *kernels, NpuGraph *graph) {
    Launches launches = {.scanner = scanner, .kernels = kernels, .graph = graph};
    const tile_signature *signature = &graph->header->signature;
    for (int i = 0; i < signature->param_count; i++)
        if (signature->params[i].role != TILE_PARAM_SCALAR)
            name_operand(&launches, signature->params[i].name, i);
    return launches;
}

// The name of a dimension that the tensor needs and the weights do not give, or null.
static const char *unprepared_dim(const NpuGraph *graph, const tile_param_spec *tensor) {
    uint64_t needs = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        needs |= tilert_axis_needs(&tensor->axes[axis]);
    needs &= ~npu_dims_of_weights(graph);
    return needs ? graph->header->signature.dim_names[__builtin_ctzll(needs)] : NULL;
}

static NpuPool read_pool(Scanner *scanner) {
    for (NpuPool pool = 0; pool < NPU_POOL_COUNT; pool++)
        if (scan_accept_word(scanner, npu_pool_names[pool]))
            return pool;
    scan_expected(scanner, "one of plan prepare call");
    return NPU_POOL_CALL;
}

// Regions are numbered afresh, so that none is empty.
static int find_region(Launches *launches, NpuPool pool, int64_t written) {
    int64_t key[] = {pool, written};
    int *region = table_get(&launches->regions, key, sizeof key);
    if (!region) {
        region = arena_copy(arena_of(launches), &launches->graph->region_counts[pool], 1,
                            sizeof *region);
        table_put(arena_of(launches), &launches->regions, key, sizeof key, region);
    }
    return *region;
}

void launches_read_buffer(Launches *launches, const Parameters *parameters) {
    Scanner *scanner = launches->scanner;
    NpuGraph *graph = launches->graph;
    const char *name = scan_name(scanner, "the buffer's name");
    Span span = scanner->last;
    if (table_get(&launches->operands, name, strlen(name)))
        scan_error(scanner, span, "'%s' is declared twice", name);
    tile_param_spec spec = parameters_read_tensor(scanner, parameters, name, TILE_PARAM_INOUT);
    scan_expect_word(scanner, "in");
    NpuPool pool = read_pool(scanner);
    int64_t region = scan_integer(scanner, "a region", 0, INT32_MAX);
    if (scanner->failed)
        return;
    if (pool != NPU_POOL_CALL && !npu_has_weights(graph))
        scan_error(scanner, span, "with no const parameter, a graph's buffers are all in 'call'");
    else if (pool != NPU_POOL_CALL && unprepared_dim(graph, &spec))
        scan_error(scanner, span, "'%s' is in '%s', but no const parameter gives its dimension %s",
                   name, npu_pool_names[pool], unprepared_dim(graph, &spec));
    name_operand(launches, name, graph->header->signature.param_count + graph->buffers.count);
    npu_add_graph_buffer(graph, &spec, pool, find_region(launches, pool, region));
}

static bool same_dims(const tile_signature *a, const tile_signature *b) {
    bool same = a->dim_count == b->dim_count;
    for (int i = 0; same && i < a->dim_count; i++)
        same = strcmp(a->dim_names[i], b->dim_names[i]) == 0;
    return same;
}

static const NpuKernel *read_callee(Launches *launches) {
    Scanner *scanner = launches->scanner;
    const char *name = scan_dotted_name(scanner, "a kernel's name");
    const NpuKernel *kernel = table_get(launches->kernels, name, strlen(name));
    if (!kernel)
        scan_error(scanner, scanner->last, "there is no kernel '%s' above this graph", name);
    else if (!same_dims(&kernel->signature, &launches->graph->header->signature))
        scan_error(scanner, scanner->last, "'%s' must have the graph's .dims, in their order",
                   name);
    return scanner->failed ? NULL : kernel;
}

// -1 after an error.
static int64_t read_operand(Launches *launches) {
    Scanner *scanner = launches->scanner;
    const NpuKernel *header = launches->graph->header;
    bool is_scalar = scan_accept(scanner, '%');
    const char *name = scan_name(scanner, "an operand");
    for (int i = 0; is_scalar && i < header->signature.param_count; i++)
        if (header->scalars[i] && strcmp(header->signature.params[i].name, name) == 0)
            return i;
    const int64_t *tensor = table_get(&launches->operands, name, strlen(name));
    if (tensor && !is_scalar)
        return *tensor;
    scan_error(scanner, scanner->last, "the graph has no %s '%s'",
               is_scalar ? "scalar" : "tensor or buffer", name);
    return -1;
}

static const char *type_text(Arena *arena, const tile_param_spec *spec) {
    const char *axes = "";
    for (int axis = 0; axis < spec->rank; axis++)
        axes = arena_printf(arena, "%s%s%s", axes, axis ? ", " : "", spec->axes[axis].text);
    return spec->role == TILE_PARAM_SCALAR ? spec->type_name
                                           : arena_printf(arena, "%s[%s]", spec->type_name, axes);
}

// Extents such as N and 2 * (N / 2) agree for some sizes, so each launch compares them again.
static bool can_agree(const tile_param_spec *a, const tile_param_spec *b) {
    bool can = strcmp(a->type_name, b->type_name) == 0 && a->rank == b->rank &&
               (a->role == TILE_PARAM_SCALAR) == (b->role == TILE_PARAM_SCALAR);
    for (int axis = 0; can && axis < a->rank; axis++) {
        const tile_axis_spec *x = &a->axes[axis];
        const tile_axis_spec *y = &b->axes[axis];
        can = x->formula || y->formula || x->dim != y->dim || x->scale != y->scale ||
              x->offset == y->offset;
    }
    return can;
}

// Why the operand cannot stand for the parameter in this phase, or null.
static const char *misuse(const NpuGraph *graph, int64_t operand, const tile_param_spec *param,
                          bool prepares) {
    const NpuGraphBuffer *buffer = npu_operand_buffer(graph, operand);
    int64_t role = npu_operand_spec(graph, operand)->role;
    if (prepares && (buffer ? buffer->pool == NPU_POOL_CALL : !graph->is_weight[operand]))
        return "does not exist until the call";
    if (!prepares && (buffer ? buffer->pool == NPU_POOL_PREPARE
                             : graph->is_weight[operand] && role != TILE_PARAM_SCALAR))
        return "is gone once the plan is prepared";
    if (tilert_is_written(param) &&
        (buffer ? buffer->pool == NPU_POOL_PLAN && !prepares : role == TILE_PARAM_IN))
        return "may only be read here, but the kernel writes it";
    return NULL;
}

static bool share_memory(const NpuGraph *graph, int64_t first, int64_t second) {
    const NpuGraphBuffer *a = npu_operand_buffer(graph, first);
    const NpuGraphBuffer *b = npu_operand_buffer(graph, second);
    return a && b ? a->pool == b->pool && a->region == b->region : first == second;
}

static void check_operand(Launches *launches, const NpuLaunch *launch, int index, bool prepares) {
    Scanner *scanner = launches->scanner;
    const NpuGraph *graph = launches->graph;
    const tile_signature *callee = &launch->kernel->signature;
    const tile_param_spec *param = &callee->params[index];
    int64_t operand = launch->operands[index];
    const tile_param_spec *given = npu_operand_spec(graph, operand);
    const char *fault = misuse(graph, operand, param, prepares);
    if (!can_agree(given, param))
        scan_error(scanner, scanner->last, "'%s' is %s, but '%s' of %s is %s", given->name,
                   type_text(arena_of(launches), given), param->name, callee->name,
                   type_text(arena_of(launches), param));
    if (fault)
        scan_error(scanner, scanner->last, "'%s' %s", given->name, fault);
    for (int i = 0; i < index; i++)
        if ((tilert_is_written(param) || tilert_is_written(&callee->params[i])) &&
            share_memory(graph, launch->operands[i], operand))
            scan_error(scanner, scanner->last,
                       "'%s' shares memory with '%s', and the kernel writes one of them",
                       given->name, npu_operand_spec(graph, launch->operands[i])->name);
}

// Whether the line is a `prepare`.
static bool read_phase(Launches *launches) {
    Scanner *scanner = launches->scanner;
    const NpuGraph *graph = launches->graph;
    bool prepares = scan_accept_word(scanner, "prepare");
    if (!prepares && !scan_accept_word(scanner, "launch"))
        scan_expected(scanner, "'prepare' or 'launch'");
    else if (prepares && !npu_has_weights(graph))
        scan_error(scanner, scanner->last, "a graph with no const parameter prepares nothing");
    else if (prepares && graph->launches.count > graph->prepare_count)
        scan_error(scanner, scanner->last, "every 'prepare' comes before the first 'launch'");
    return prepares;
}

void launches_read(Launches *launches) {
    Scanner *scanner = launches->scanner;
    uint32_t begin = scanner->at;
    bool prepares = read_phase(launches);
    const NpuKernel *kernel = read_callee(launches);
    if (!kernel)
        return;
    int64_t wanted = kernel->signature.param_count;
    int64_t *operands = ARENA_ARRAY(arena_of(launches), int64_t, wanted);
    NpuLaunch launch = {.kernel = kernel, .operands = operands};
    int count = 0;
    for (; count < wanted && scan_peek(scanner); count++) {
        if (count > 0)
            scan_expect(scanner, ',');
        operands[count] = read_operand(launches);
        if (operands[count] < 0)
            return;
        check_operand(launches, &launch, count, prepares);
    }
    launch.span = scan_span_from(scanner, begin);
    if (count < wanted || scan_peek(scanner))
        scan_error(scanner, launch.span, "%s takes %" PRId64 " operand%s", kernel->signature.name,
                   wanted, wanted == 1 ? "" : "s");
    if (scanner->failed)
        return;
    LIST_PUSH(arena_of(launches), &launches->graph->launches, launch);
    launches->graph->prepare_count += prepares;
}

void launches_end(const Launches *launches, Span name) {
    Context *context = launches->scanner->context;
    const NpuGraph *graph = launches->graph;
    const tile_signature *signature = &graph->header->signature;
    if (graph->launches.count == graph->prepare_count)
        diag_error(context, name, "a graph needs at least one 'launch'");
    for (int i = 0; i < signature->param_count; i++)
        if (graph->is_weight[i] && unprepared_dim(graph, &signature->params[i]))
            diag_error(context, name,
                       "'%s' is const, but no const parameter gives its dimension %s",
                       signature->params[i].name, unprepared_dim(graph, &signature->params[i]));
}
