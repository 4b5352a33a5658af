// Each pipe keeps its own clock, and runs ahead until it needs a time that is not known yet. Only
// transfers and sync_all tie blocks together, so only they are taken in the order of time.
#include "tools/sim/timing/timing.h"

#include "tools/sim/timing/bandwidth.h"

#include <math.h>
#include <sys/param.h>

typedef struct {
    const Step *step;
    double time; // when it was filled, or else last emptied
} Slot;

typedef struct {
    Slot *slots; // a ring
    int first;
    int count;
    bool transferring;
    double free; // when the next step may start
    double done; // when all that has started is complete
} Pipe;

typedef struct {
    bool raised;
    double time; // of the last change
} Flag;

// When the signals that one core has sent by one flag arrive.
typedef struct {
    double times[NPU_CROSS_FLAG_COUNTS]; // a ring
    int64_t sent;
    int64_t taken[NPU_VECTORS_PER_CUBE]; // by each core that hears them
} Signals;

typedef struct {
    int index;
    int list;
    int next;     // of the list's steps
    bool charged; // the scalar cycles of that step have been spent
    Pipe pipes[NPU_PIPE_ALL];
    Flag flags[NPU_PIPE_ALL][NPU_PIPE_ALL][NPU_EVENT_COUNT];
    Signals signals[NPU_CROSS_FLAGS];
} Core;

typedef struct {
    const Device *device;
    const TimingLaunch *launch;
    int list_count;
    const TimingListener *listener;
    Timing *timing;
    Core *cores;
    Bandwidth bandwidth;
} Model;

// A step is charged for the time that it adds to its pipe's work.
static void complete(Model *model, Core *core, NpuPipe which, const Step *step, double begin,
                     double end) {
    Pipe *pipe = &core->pipes[which];
    Slice slice = {core->index, which, step, fmax(begin, pipe->done), end};
    if (slice.end <= slice.begin)
        return;
    pipe->done = end;
    CoreTiming *timing = &model->timing->cores[core->index];
    timing->busy[which] += slice.end - slice.begin;
    timing->slices++;
    if (model->listener->slice)
        model->listener->slice(model->listener->state, &slice);
}

// A full flag holds a signal back. The simulator has refused a launch in which that can last.
static bool send(const Model *model, Core *core, const Step *step, double time) {
    Signals *signals = &core->signals[step->id];
    int hearers =
        timing_core_kind(model->launch, core->index) == NPU_CUBE_CORE ? NPU_VECTORS_PER_CUBE : 1;
    for (int i = 0; i < hearers; i++)
        if (signals->sent - signals->taken[i] == NPU_CROSS_FLAG_COUNTS)
            return false;
    signals->times[signals->sent++ % NPU_CROSS_FLAG_COUNTS] =
        fmax(time, core->pipes[step->pipe].done) + step->latency;
    return true;
}

static bool await(const Model *model, Core *core, const Step *step) {
    int member = core->index % model->launch->width;
    Core *first = member == 0 ? core + 1 : core - member;
    Core *end = member == 0 ? core + model->launch->width : first + 1;
    int hearer = member == 0 ? 0 : member - 1;
    for (const Core *sender = first; sender < end; sender++)
        if (sender->signals[step->id].taken[hearer] == sender->signals[step->id].sent)
            return false;
    double *now = &core->pipes[NPU_PIPE_S].free;
    for (Core *sender = first; sender < end; sender++) {
        Signals *signals = &sender->signals[step->id];
        *now = fmax(*now, signals->times[signals->taken[hearer]++ % NPU_CROSS_FLAG_COUNTS]);
    }
    return true;
}

// Starts a step at `*time`, or moves that on to when it can. False if that is not known yet.
static bool start(Model *model, Core *core, const Step *step, double *time) {
    Pipe *pipe = &core->pipes[step->pipe];
    bool sets = step->kind == STEP_SET;
    if (sets || step->kind == STEP_WAIT) {
        // A flag is one bit, so a set waits for the last one to have been taken.
        Flag *flag = sets ? &core->flags[step->pipe][step->peer][step->id]
                          : &core->flags[step->peer][step->pipe][step->id];
        if (flag->raised == sets)
            return false;
        pipe->free = *time = fmax(*time, flag->time);
        *flag = (Flag){sets, sets ? fmax(*time, pipe->done) : *time};
    } else if (step->kind == STEP_SIGNAL) {
        return send(model, core, step, *time);
    } else if (step->kind == STEP_BARRIER) {
        pipe->free = *time = fmax(*time, pipe->done);
    } else if (step->kind == STEP_TRANSFER) {
        pipe->transferring = true;
        bandwidth_add(&model->bandwidth, core->index, step, *time);
    } else {
        pipe->free = *time + step->amount;
        complete(model, core, step->pipe, step, *time,
                 fmax(*time + step->latency, pipe->done) + step->amount);
    }
    return true;
}

static bool run_pipe(Model *model, Core *core, Pipe *pipe) {
    int before = pipe->count;
    while (pipe->count > 0 && !pipe->transferring) {
        Slot *slot = &pipe->slots[pipe->first];
        double time = fmax(slot->time, pipe->free);
        if (!start(model, core, slot->step, &time))
            break;
        slot->time = time;
        pipe->first = (pipe->first + 1) % model->device->queue_depth;
        pipe->count--;
    }
    return pipe->count < before;
}

static bool drain(Core *core, NpuPipe which) {
    double time = core->pipes[NPU_PIPE_S].free;
    for (NpuPipe each = 0; each < NPU_PIPE_ALL; each++) {
        const Pipe *pipe = &core->pipes[each];
        if (which != each && which != NPU_PIPE_ALL)
            continue;
        if (pipe->count > 0 || pipe->transferring)
            return false;
        time = fmax(time, fmax(pipe->free, pipe->done));
    }
    core->pipes[NPU_PIPE_S].free = time;
    return true;
}

static bool issue(Model *model, Core *core, const Step *step) {
    double *now = &core->pipes[NPU_PIPE_S].free;
    if (!core->charged) {
        complete(model, core, NPU_PIPE_S, step, *now, *now + step->scalar_cycles);
        *now += step->scalar_cycles;
        core->charged = true;
    }
    if (step->kind == STEP_SCALAR || step->kind == STEP_SYNC_ALL)
        return step->kind == STEP_SCALAR;
    if (step->kind == STEP_DRAIN)
        return drain(core, step->pipe);
    if (step->kind == STEP_AWAIT)
        return await(model, core, step);
    if (step->pipe == NPU_PIPE_S)
        return start(model, core, step, &(double){*now});
    Pipe *pipe = &core->pipes[step->pipe];
    int depth = model->device->queue_depth;
    if (pipe->count == depth)
        return false;
    Slot *slot = &pipe->slots[(pipe->first + pipe->count++) % depth];
    *now = fmax(*now, slot->time);
    *slot = (Slot){step, *now};
    return true;
}

// Null at the end of a block.
static const Step *next_step(const Model *model, const Core *core) {
    const StepList *lists = model->launch->lists;
    bool running = core->list < model->list_count && core->next < lists[core->list].count;
    return running ? &lists[core->list].steps[core->next] : NULL;
}

static void pass_step(Core *core) {
    core->next++;
    core->charged = false;
}

static bool run_scalar_unit(Model *model, Core *core) {
    bool moved = false;
    for (; core->list < model->list_count; moved = true) {
        const Step *step = next_step(model, core);
        if (step ? !issue(model, core, step) : !drain(core, NPU_PIPE_ALL))
            break;
        pass_step(core);
        if (!step) {
            core->list += model->timing->core_count;
            core->next = 0;
        }
    }
    return moved;
}

// Of the cores that signal each other, and among which is this one.
static void run_group(Model *model, int index) {
    Core *first = &model->cores[index - index % model->launch->width];
    for (bool moved = true; moved;) {
        moved = false;
        for (Core *core = first; core < first + model->launch->width; core++) {
            moved |= run_scalar_unit(model, core);
            for (NpuPipe pipe = 0; pipe < NPU_PIPE_ALL; pipe++)
                moved |= run_pipe(model, core, &core->pipes[pipe]);
        }
    }
}

static void end_transfer(Model *model, const Transfer *transfer) {
    Core *core = &model->cores[transfer->core];
    const Step *step = transfer->step;
    double now = model->bandwidth.now;
    double alone = step->amount / model->device->moves[step->route].bytes_per_cycle;
    model->timing->cores[core->index].slowed[step->pipe] += now - transfer->begin - alone;
    double cached = step->amount * model->launch->cached[step->route];
    model->timing->cached_bytes += cached;
    model->timing->memory_bytes += step->amount - cached;
    core->pipes[step->pipe].transferring = false;
    core->pipes[step->pipe].free = now;
    complete(model, core, step->pipe, step, transfer->begin, now + step->latency);
    run_group(model, core->index);
}

// Lets every vector core past a sync_all, if they have all come to one.
static bool release_cores(Model *model) {
    int count = model->timing->core_count;
    double time = 0;
    bool any = false;
    for (const Core *core = model->cores; core < model->cores + count; core++) {
        if (timing_core_kind(model->launch, core->index) == NPU_CUBE_CORE)
            continue;
        const Step *step = next_step(model, core);
        if (!step || step->kind != STEP_SYNC_ALL || count < model->list_count)
            return false;
        any = true;
        time = fmax(time, core->pipes[NPU_PIPE_S].free + step->latency);
    }
    for (Core *core = model->cores; core < model->cores + count; core++) {
        if (timing_core_kind(model->launch, core->index) == NPU_CUBE_CORE)
            continue;
        core->pipes[NPU_PIPE_S].free = time;
        pass_step(core);
    }
    return any;
}

static const Step *stuck_step(const Model *model, const Core *core) {
    for (const Pipe *pipe = core->pipes; pipe < core->pipes + NPU_PIPE_ALL; pipe++)
        if (pipe->count > 0)
            return pipe->slots[pipe->first].step;
    return next_step(model, core);
}

static void run_cores(Model *model) {
    Timing *timing = model->timing;
    do {
        for (int i = 0; i < timing->core_count; i += model->launch->width)
            run_group(model, i);
        Transfer transfer;
        while (bandwidth_next(&model->bandwidth, &transfer))
            end_transfer(model, &transfer);
    } while (release_cores(model));
    for (int i = 0; i < timing->core_count; i++) {
        // To wait for a signal is never the cause.
        const Step *stuck = stuck_step(model, &model->cores[i]);
        if (stuck && (!timing->stuck || timing->stuck->kind == STEP_AWAIT))
            timing->stuck = stuck;
        timing->cores[i].cycles = model->cores[i].pipes[NPU_PIPE_S].free;
        if (timing->cores[i].cycles > timing->cycles) {
            timing->cycles = timing->cores[i].cycles;
            timing->slowest_core = i;
        }
    }
}

bool timing_run(Arena *arena, const Device *device, const TimingLaunch *launch,
                const TimingListener *listener, Timing *timing) {
    int count = MIN(launch->block_count, timing_groups(device, launch)) * launch->width;
    *timing = (Timing){.core_count = count, .cores = ARENA_ARRAY(arena, CoreTiming, count)};
    Arena scratch = {0};
    Model model = {.device = device,
                   .launch = launch,
                   .list_count = launch->block_count * launch->width,
                   .listener = listener,
                   .timing = timing,
                   .cores = ARENA_ARRAY(&scratch, Core, count)};
    model.bandwidth =
        (Bandwidth){.device = device,
                    .cached = launch->cached,
                    .listener = listener,
                    .transfers = ARENA_ARRAY(&scratch, Transfer, (size_t)count * NPU_PIPE_ALL)};
    for (int i = 0; i < count; i++) {
        model.cores[i].index = model.cores[i].list = i;
        for (NpuPipe pipe = 0; pipe < NPU_PIPE_ALL; pipe++)
            model.cores[i].pipes[pipe].slots = ARENA_ARRAY(&scratch, Slot, device->queue_depth);
    }
    run_cores(&model);
    arena_release(&scratch);
    return !timing->stuck;
}
