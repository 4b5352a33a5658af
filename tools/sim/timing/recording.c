#include "tools/sim/timing/recording.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    ISSUE_CYCLES = 1, // that the scalar unit takes to queue an instruction
    FIRST_CAPACITY = 16,
};

typedef struct CoreState {
    int site;             // of the last instruction
    double scalar_cycles; // since the last step
    bool count_mode;
} CoreState;

// What the moves of a launch do with one tensor.
typedef struct Traffic {
    double bytes[ROUTE_NONE];
    int64_t end; // of the highest byte that they touch
} Traffic;

static void append(Recording *recording, int core, Step step) {
    StepList *list = &recording->launch.lists[core];
    if (recording->too_long || ++recording->step_count > RECORDING_MAX_STEPS) {
        recording->too_long = true;
        return;
    }
    if (list->count == list->capacity) {
        int capacity = list->capacity ? list->capacity * 2 : FIRST_CAPACITY;
        Step *steps = reallocarray(list->steps, capacity, sizeof *steps);
        recording->too_long = !steps;
        if (!steps)
            return;
        *list = (StepList){steps, list->count, capacity};
    }
    CoreState *state = &recording->states[core];
    step.site = state->site;
    step.scalar_cycles = state->scalar_cycles;
    state->scalar_cycles = 0;
    list->steps[list->count++] = step;
}

static int find_site(const Recording *recording, int last, const NpuInstruction *instruction) {
    const NpuCode *code = &recording->code;
    if (last + 1 < code->count && code->items[last + 1] == instruction)
        return last + 1;
    uintptr_t key = (uintptr_t)instruction;
    return (int)((RecordedSite *)table_get(&recording->site_of, &key, sizeof key) -
                 recording->sites);
}

static Step move_step(const Device *device, Route route, const SimEvent *event) {
    int64_t unit = device->burst_bytes;
    int64_t burst_units = event->repeats ? (event->bytes / event->repeats + unit - 1) / unit : 0;
    double bytes = (double)(event->repeats * burst_units * unit);
    const MoveCost *cost = &device->moves[route];
    bool is_shared = route_is_shared(route);
    return (Step){.kind = is_shared && bytes > 0 ? STEP_TRANSFER : STEP_WORK,
                  .pipe = event->pipe,
                  .route = route,
                  .amount = is_shared ? bytes : bytes / cost->bytes_per_cycle,
                  .latency = bytes > 0 ? (float)cost->latency : 0};
}

static Step work_step(const Device *device, bool count_mode, const SimEvent *event) {
    NpuOp op = event->instruction->opcode.op;
    const InstructionCost *cost = &device->instructions[op];
    bool counts = count_mode && npu_op_table[op].form == NPU_FORM_BINARY;
    return (Step){.kind = STEP_WORK,
                  .pipe = event->pipe,
                  .amount = cost->cycles_per_repeat * (double)event->repeats,
                  .latency = (float)(cost->latency + (counts ? device->count_mode_latency : 0))};
}

static Step flag_step(const SimEvent *event) {
    bool sets = event->instruction->opcode.op == NPU_SET_FLAG;
    return (Step){.kind = sets ? STEP_SET : STEP_WAIT,
                  .pipe = event->pipe,
                  .peer = (uint8_t)event->operands[sets].value.i,
                  .id = (uint8_t)event->operands[2].value.i};
}

static int list_of(const Recording *recording, int block, int member) {
    return block * recording->launch.width + member;
}

static void count_traffic(Recording *recording, Route route, const SimEvent *event) {
    for (NpuRole role = NPU_ROLE_DST; role <= NPU_ROLE_SRC0; role++) {
        const SimAccess *access = &event->accesses[role];
        if (access->rows == 0 || !access_in_gm(access))
            continue;
        Traffic *traffic = &recording->traffic[access->region->index];
        traffic->bytes[route] += (double)event->bytes;
        traffic->end = MAX(traffic->end, access->address + access_extent(access));
    }
}

// Each byte of a tensor passes to or from memory once, and L2 serves it after that, as far as it
// has room for the tensors that are used again. The saving is spread evenly over a route's moves.
static void weigh_cache(Recording *recording) {
    double reused = 0;
    double repeated[ROUTE_NONE] = {0};
    double moved[ROUTE_NONE] = {0};
    for (int i = 0; i < recording->kernel->regions.count; i++) {
        const Traffic *traffic = &recording->traffic[i];
        double total = 0;
        for (Route route = 0; route < ROUTE_NONE; route++)
            total += traffic->bytes[route];
        double share = total > (double)traffic->end ? 1 - (double)traffic->end / total : 0;
        reused += share > 0 ? (double)traffic->end : 0;
        for (Route route = 0; route < ROUTE_NONE; route++) {
            repeated[route] += share * traffic->bytes[route];
            moved[route] += traffic->bytes[route];
        }
    }
    double room = recording->device->l2_mib * (1 << 20);
    for (Route route = 0; route < ROUTE_NONE; route++)
        if (repeated[route] > 0)
            recording->launch.cached[route] =
                MIN(room / reused, 1) * repeated[route] / moved[route];
}

static void add_steps(Recording *recording, const SimEvent *event) {
    const Device *device = recording->device;
    int core = list_of(recording, event->block, event->member);
    CoreState *state = &recording->states[core];
    Route route = recording->sites[state->site].route;
    NpuOp op = event->instruction->opcode.op;
    if (op == NPU_SET_MASK_NORM || op == NPU_SET_MASK_COUNT) {
        state->count_mode = op == NPU_SET_MASK_COUNT;
    } else if (op == NPU_SET_FLAG || op == NPU_WAIT_FLAG) {
        append(recording, core, flag_step(event));
    } else if (op == NPU_PIPE_BARRIER) {
        StepKind kind = event->pipe == NPU_PIPE_ALL ? STEP_DRAIN : STEP_BARRIER;
        append(recording, core, (Step){.kind = kind, .pipe = event->pipe});
    } else if (op == NPU_GET_RSVD_CNT) {
        append(recording, core, (Step){.kind = STEP_DRAIN, .pipe = NPU_PIPE_V});
    } else if (op == NPU_SYNC_ALL) {
        append(recording, core, (Step){.kind = STEP_DRAIN, .pipe = NPU_PIPE_ALL});
        append(recording, core,
               (Step){.kind = STEP_SYNC_ALL, .latency = (float)device->instructions[op].latency});
    } else if (op == NPU_FFTS_CROSS_CORE_SYNC) {
        append(recording, core,
               (Step){.kind = STEP_SIGNAL,
                      .pipe = event->pipe,
                      .id = (uint8_t)event->operands[2].value.i,
                      .latency = (float)device->signal_latency});
    } else if (op == NPU_WAIT_FLAG_DEV) {
        append(recording, core,
               (Step){.kind = STEP_AWAIT, .id = (uint8_t)event->operands[0].value.i});
    } else if (event->pipe != NPU_PIPE_S) {
        if (route != ROUTE_NONE && recording->launch.has_cube)
            count_traffic(recording, route, event);
        append(recording, core,
               route == ROUTE_NONE ? work_step(device, state->count_mode, event)
                                   : move_step(device, route, event));
    }
}

static void observe_instruction(void *self, const SimEvent *event) {
    Recording *recording = self;
    CoreState *state = &recording->states[list_of(recording, event->block, event->member)];
    NpuOp op = event->instruction->opcode.op;
    bool is_scalar = npu_op_table[op].pipe == NPU_PIPE_S && op != NPU_SYNC_ALL;
    double cycles = is_scalar ? recording->device->instructions[op].latency : ISSUE_CYCLES;
    state->site = find_site(recording, state->site, event->instruction);
    state->scalar_cycles += cycles;
    recording->sites[state->site].scalar_cycles += cycles;
    add_steps(recording, event);
}

static void observe_end(void *self, int block, int member) {
    Recording *recording = self;
    int core = list_of(recording, block, member);
    if (recording->states[core].scalar_cycles > 0)
        append(recording, core, (Step){.kind = STEP_SCALAR});
    if (--recording->running == 0)
        weigh_cache(recording);
}

static void observe_graph(void *self, const NpuGraph *graph) {
    Recording *recording = self;
    recording_close(recording);
    recording->graph = graph;
}

// The limit on steps is that of the whole graph.
static void keep_as_earlier(Recording *recording) {
    Recording earlier = *recording;
    recording_open(recording, earlier.device);
    recording->graph = earlier.graph;
    recording->step_count = earlier.step_count;
    recording->too_long = earlier.too_long;
    recording->earlier = arena_copy(&recording->arena, &earlier, 1, sizeof earlier);
}

static void observe_begin(void *self, const NpuKernel *kernel, int blocks) {
    Recording *recording = self;
    if (!recording->graph)
        recording_close(recording);
    else if (recording->kernel)
        keep_as_earlier(recording);
    Arena *arena = &recording->arena;
    recording->kernel = kernel;
    recording->running = blocks * sim_block_width(kernel);
    recording->launch = (TimingLaunch){.lists = ARENA_ARRAY(arena, StepList, recording->running),
                                       .block_count = blocks,
                                       .width = sim_block_width(kernel),
                                       .has_cube = npu_uses_cube(kernel)};
    recording->states = ARENA_ARRAY(arena, CoreState, recording->running);
    recording->traffic = ARENA_ARRAY(arena, Traffic, kernel->regions.count);
    NpuCode *code = &recording->code;
    for (NpuCoreKind kind = 0; kind < NPU_CORE_KINDS; kind++)
        for (int i = 0; i < npu_code_of(kernel, kind)->count; i++)
            LIST_PUSH(arena, code, npu_code_of(kernel, kind)->items[i]);
    recording->sites = ARENA_ARRAY(arena, RecordedSite, code->count);
    for (int i = 0; i < code->count; i++) {
        uintptr_t key = (uintptr_t)code->items[i];
        recording->sites[i].route = route_of(code->items[i]->opcode.op);
        table_put(arena, &recording->site_of, &key, sizeof key, &recording->sites[i]);
    }
}

void recording_open(Recording *recording, const Device *device) {
    *recording = (Recording){.device = device,
                             .observer = {.state = recording,
                                          .begin_graph = observe_graph,
                                          .begin = observe_begin,
                                          .instruction = observe_instruction,
                                          .core_end = observe_end}};
}

void recording_close(Recording *recording) {
    for (Recording one = *recording, next; one.device; one = next) {
        next = one.earlier ? *one.earlier : (Recording){0};
        for (int i = 0; i < one.launch.block_count * one.launch.width; i++)
            free(one.launch.lists[i].steps);
        arena_release(&one.arena);
    }
    recording_open(recording, recording->device);
}
