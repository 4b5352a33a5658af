// Counts work with no tensors: one trip of a loop stands for all that are like it.
#include "compiler/passes/passes.h"
#include "compiler/ref/work_trips.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_INSTRUCTIONS = 1 << 26 // some seconds
};

typedef struct Run {
    const struct Run *outer;
    uint64_t loop; // its bit
    double trips;
    bool is_first;
} Run;

typedef struct {
    tile_context services; // first, so that a failure finds the rest
    Machine machine;
    Influence *of;
    Work *work;
    const Run *run;
    double times; // that the present instruction stands for
    int64_t instructions;
    const char *failure;
    double read[TILE_MAX_PARAMS]; // elements, as are the next two
    double written[TILE_MAX_PARAMS];
    double size[TILE_MAX_PARAMS];
} Tally;

static tile_status record_failure(tile_context *services, const char *format,
                                  const int64_t *values) {
    Tally *tally = (Tally *)services;
    Arena *arena = &tally->machine.compilation->arena;
    char *text = arena_alloc(arena, strlen(format) + 1, sizeof "-9223372036854775808" / 2);
    char *end = text;
    for (const char *at = format; *at; at++) {
        if (*at == '%' && *++at == 'd')
            end += sprintf(end, "%" PRId64, *values++);
        else
            *end++ = *at;
    }
    tally->failure = text;
    return TILE_ERROR_ARGUMENT;
}

// A loop that does not move an access repeats it, as does an axis that is broadcast.
static void count_access(Tally *tally, const Value *value) {
    const Access *access = value->access;
    const Cell *cell = &tally->machine.cells[value->id];
    double elements = cell->count > 0;
    uint64_t loops = 0;
    for (int along = 0; along < value->shape.rank; along++) {
        bool moves = access_is_gather(access) || access_steps_along(access, along);
        elements *= moves ? (double)cell->shape[along] : 1;
        loops |= tally->of[value->shape.dims[along]->id].loops;
    }
    for (int axis = 0; axis < access->rank; axis++) {
        const Influence *offset = &tally->of[access->at[axis].offset->id];
        loops |= offset->loops;
        tally->work->gathers |= offset->is_data;
    }
    for (const Run *run = tally->run; run; run = run->outer)
        elements *= loops & run->loop ? run->trips : run->is_first;
    int slot = value->args[0]->slot;
    tally->size[slot] = (double)tally->machine.cells[value->args[0]->id].count;
    if (value->op == OP_STORE)
        tally->written[slot] += elements;
    else if (tally->written[slot] < tally->size[slot] || tally->read[slot] > 0)
        tally->read[slot] += elements;
}

// The count_* functions below return false on a failure or a jump that is still under way.
static bool count_block(Tally *tally, const Block *block);

// Says whether the loop goes on.
static bool count_trips(Tally *tally, const Value *loop, double trips, bool is_first) {
    Machine *machine = &tally->machine;
    Run run = {tally->run, loop_bit(loop), trips, is_first};
    double times = tally->times;
    tally->run = &run;
    tally->times *= trips;
    bool goes_on = count_block(tally, loop->body);
    tally->run = run.outer;
    tally->times = times;
    if (machine->jump && machine->jump->target == loop) {
        goes_on = machine->jump->op == OP_CONTINUE;
        machine->jump = NULL;
    }
    return goes_on;
}

static void count_for(Tally *tally, const Value *loop) {
    Machine *machine = &tally->machine;
    __int128 begin = machine_int(machine, loop->args[0]);
    __int128 step = machine_int(machine, loop->args[2]);
    __int128 count = step > 0 ? (machine_int(machine, loop->args[1]) - begin + step - 1) / step : 0;
    for (__int128 done = 0, trips = count; done < count; done += trips, trips *= 2) {
        int64_t first = (int64_t)(begin + done * step);
        trips = trips < count - done ? trips : count - done;
        while (trips > 1 && !trips_are_alike(machine, tally->of, loop, first,
                                             (int64_t)(first + (trips - 1) * step)))
            trips /= 2;
        if (!machine_set_scalar(machine, loop, (Scalar){.i = first}) ||
            !count_trips(tally, loop, (double)trips, done == 0))
            return;
    }
}

// Only what decides the count is computed.
static bool count_value(Tally *tally, const Value *value) {
    Machine *machine = &tally->machine;
    bool computes = tally->of[value->id].decides && !tally->of[value->id].is_data;
    bool holds = computes && value->op == OP_LOCAL;
    if (!machine_prepare(machine, value, holds ? (size_t)type_bytes(value->type) : 0))
        return false;
    work_add_operations(machine, value, tally->times, tally->work);
    if ((value->op == OP_LOAD || value->op == OP_STORE) && value->args[0]->op == OP_TENSOR)
        count_access(tally, value);
    if (!computes || holds)
        return true;
    switch (value->op) {
    case OP_CONST:
    case OP_SCALAR:
    case OP_DIM:
        return machine_set_input(machine, value);
    case OP_THREADS:
        return machine_set_scalar(machine, value, (Scalar){.i = 1});
    case OP_TENSOR:
        machine->cells[value->id].data = machine->args[value->slot].data;
        return true;
    case OP_REQUIRE:
        return machine_check(machine, value);
    default:
        return machine_compute(machine, value);
    }
}

static bool data_decides(const Tally *tally, const Value *value) {
    bool decides = value->body && tally->of[value->id].is_data;
    const Shape *shape =
        value->axes || value->op == OP_MATMUL ? &value->args[0]->shape : &value->shape;
    for (int axis = 0; axis < shape->rank; axis++)
        decides |= tally->of[shape->dims[axis]->id].is_data;
    for (int axis = 0; axis < value->shape.rank; axis++)
        decides |= tally->of[value->shape.dims[axis]->id].is_data;
    return decides;
}

static bool count_instruction(Tally *tally, const Value *value) {
    Machine *machine = &tally->machine;
    if (data_decides(tally, value)) {
        // The least that can happen: it does nothing, and takes any way out.
        tally->work->left_out = tally->work->left_out ? tally->work->left_out : value;
        machine->jump = value->body ? farthest_jump(value) : NULL;
    } else if (value->op == OP_FOR) {
        count_for(tally, value);
    } else if (value->op == OP_LOOP) {
        bool is_first = true;
        while (count_trips(tally, value, 1, is_first))
            is_first = false;
    } else if (value->op == OP_IF) {
        count_block(tally, machine_int(machine, value->args[0]) ? value->body : value->otherwise);
    } else if (value->op == OP_BREAK || value->op == OP_CONTINUE || value->op == OP_RETURN) {
        machine->jump = value;
    } else {
        count_value(tally, value);
    }
    return !machine->jump && !tally->failure;
}

static bool count_block(Tally *tally, const Block *block) {
    if (block->owner && ++tally->instructions > MAX_INSTRUCTIONS)
        return machine_fail(&tally->machine, block->owner,
                            "its trips differ, and are too many to follow", NULL);
    FOR_EACH_VALUE (value, block) {
        tally->instructions++;
        if (!count_instruction(tally, value))
            return false;
    }
    return true;
}

const char *work_of_launch(Context *context, const Launch *launch, const WorkArgs *args,
                           Work *work) {
    *work = (Work){0};
    const Kernel *kernel = remove_dead_code(context, launch->kernel);
    tile_arg own[TILE_MAX_PARAMS + TILE_MAX_DIMS] = {0};
    bool known[TILE_MAX_PARAMS] = {0};
    for (int i = 0; i < kernel->params.count; i++) {
        int64_t operand = launch->operands.items[i];
        known[i] = operand < args->param_count && args->known[operand];
        if (known[i])
            own[i] = args->params[operand];
    }
    for (int dim = 0; dim < kernel->dims.count; dim++)
        own[kernel->params.count + dim] = args->dims[dim];
    Cell *cells = ARENA_ARRAY(&context->arena, Cell, (size_t)kernel->value_count);
    Tally tally = {.services.fail = record_failure,
                   .machine = {.compilation = context,
                               .kernel = kernel,
                               .context = &tally.services,
                               .args = own,
                               .cells = cells},
                   .of = find_influences(context, kernel, known),
                   .work = work,
                   .times = 1};
    count_block(&tally, kernel->body);
    for (int id = 0; id < kernel->value_count; id++)
        free(cells[id].allocation);
    FOR_EACH_VALUE (value, kernel->body)
        if ((value->op == OP_TENSOR || value->op == OP_SCALAR) &&
            launch->operands.items[value->slot] < args->param_count)
            work->steers[launch->operands.items[value->slot]] |= tally.of[value->id].decides;
    for (int i = 0; i < kernel->params.count; i++) {
        const Param *param = &kernel->params.items[i];
        double bytes = type_table[param->value->type].bits / 8.0;
        double read = param->role == TILE_PARAM_OUT ? 0 : fmin(tally.read[i], tally.size[i]);
        double written = fmin(tally.written[i], tally.size[i]);
        work->bytes_read += bytes * read;
        work->bytes_written += bytes * written;
        work->bytes_touched += bytes * fmax(read, written);
    }
    return tally.failure;
}
