#include "compiler/ref/work.h"

#include "compiler/passes/passes.h"
#include "compiler/ref/machine.h"

#include <stdlib.h>

enum {
    // An element computed or a run of elements marked is a step. The limit takes some seconds.
    MAX_STEPS = 1 << 28,
    STEPS_PER_INSTRUCTION = 4,
    WORD_BITS = 64,
};

// A bit for each of 64 elements of a tensor.
typedef struct {
    uint64_t read;
    uint64_t written;
} Marks;

typedef struct {
    Work *work;
    bool *needed;       // by id: whether its elements must be computed
    bool *local_steers; // by id
    bool changed;
    Marks *marks[TILE_MAX_PARAMS];
    int64_t words[TILE_MAX_PARAMS];
    int64_t steps;
} Counter;

static void set(Counter *counter, bool *flag) {
    counter->changed |= !*flag;
    *flag = true;
}

static bool *memory_steers(const Counter *counter, const Value *memory) {
    return memory->op == OP_TENSOR ? &counter->work->steers[memory->slot]
                                   : &counter->local_steers[memory->id];
}

static bool touches_tensor(const Value *value) {
    return accesses_tensor(value, OP_LOAD) || accesses_tensor(value, OP_STORE);
}

static void need_addresses(Counter *counter, const Access *access) {
    for (int axis = 0; axis < access->rank; axis++) {
        set(counter, &counter->needed[access->at[axis].offset->id]);
        for (int along = 0; along < MAX_RANK; along++)
            if (access->at[axis].steps[along])
                set(counter, &counter->needed[access->at[axis].steps[along]->id]);
    }
}

static void find_needed(Counter *counter, const Block *block) {
    FOR_EACH_VALUE_BACKWARD (value, block) {
        if (value->otherwise)
            find_needed(counter, value->otherwise);
        if (value->body)
            find_needed(counter, value->body);
        bool *needed = &counter->needed[value->id];
        if (value->op == OP_STORE ? *memory_steers(counter, value->args[0])
                                  : op_table[value->op].effect == EFFECT_EFFECT)
            set(counter, needed);
        if (value->op == OP_LOAD && *needed)
            set(counter, memory_steers(counter, value->args[0]));
        for (int axis = 0; axis < value->shape.rank; axis++)
            set(counter, &counter->needed[value->shape.dims[axis]->id]);
        for (int i = 0; *needed && i < value->arg_count; i++)
            set(counter, &counter->needed[value->args[i]->id]);
        if (value->access && (*needed || touches_tensor(value)))
            need_addresses(counter, value->access);
    }
}

static void mark_run(Marks *marks, int64_t begin, int64_t end, bool writes) {
    while (begin < end) {
        int64_t bit = begin % WORD_BITS;
        int64_t count = end - begin < WORD_BITS - bit ? end - begin : WORD_BITS - bit;
        uint64_t mask = UINT64_MAX >> (WORD_BITS - count) << bit;
        Marks *word = &marks[begin / WORD_BITS];
        if (writes)
            word->written |= mask;
        else
            word->read |= mask & ~word->written;
        begin += count;
    }
}

// An access as a walk over the tensor's flat elements.
typedef struct {
    int64_t axis_strides[MAX_RANK]; // of the tensor
    int64_t extents[MAX_RANK];      // of the accessed shape, as are the strides
    int64_t strides[MAX_RANK];
    int64_t run; // the elements in a row at each place of the walk
    int64_t places;
} Walk;

static Walk plan_walk(const Machine *machine, const Value *value) {
    const Access *access = value->access;
    Walk walk = {.run = 1, .places = 1};
    int64_t stride = 1;
    for (int axis = access->rank - 1; axis >= 0; axis--) {
        walk.axis_strides[axis] = stride;
        for (int along = 0; along < value->shape.rank; along++)
            if (access->at[axis].steps[along])
                walk.strides[along] += stride * machine_int(machine, access->at[axis].steps[along]);
        stride *= machine->cells[value->args[0]->id].shape[axis];
    }
    for (int along = value->shape.rank - 1; along >= 0; along--) {
        walk.extents[along] = machine->cells[value->id].shape[along];
        if (!access_is_gather(access) && walk.strides[along] == walk.run)
            walk.run *= walk.extents[along];
        else if (access_is_gather(access) || walk.strides[along] != 0) {
            walk.places *= walk.extents[along];
            continue;
        }
        walk.extents[along] = 1;
    }
    return walk;
}

static bool mark_access(Machine *machine, Counter *counter, const Value *value) {
    int slot = value->args[0]->slot;
    int64_t size = machine->cells[value->args[0]->id].count;
    if (!counter->marks[slot]) {
        counter->words[slot] = size / WORD_BITS + 1;
        counter->marks[slot] = calloc((size_t)counter->words[slot], sizeof(Marks));
    }
    if (!counter->marks[slot])
        return machine_fail(machine, value, "out of memory", NULL);
    Walk walk = plan_walk(machine, value);
    counter->steps += walk.places * (1 + walk.run / WORD_BITS);
    int64_t position[MAX_RANK] = {0};
    for (int64_t at = 0; at < walk.places && counter->steps <= MAX_STEPS; at++) {
        int64_t place = 0;
        for (int axis = 0; axis < value->access->rank; axis++) {
            const Value *offset = value->access->at[axis].offset;
            place += walk.axis_strides[axis] *
                     machine->cells[offset->id].elements[offset->shape.rank ? at : 0].i;
        }
        for (int along = 0; along < value->shape.rank; along++)
            place += walk.strides[along] * position[along];
        if (place < 0 || place + walk.run > size)
            return machine_fail(machine, value, "an index is out of range", NULL);
        mark_run(counter->marks[slot], place, place + walk.run, value->op == OP_STORE);
        position_advance(position, walk.extents, value->shape.rank);
    }
    return true;
}

// The unit that multiplies rounds its sums on their way out.
static bool is_stored_product(const Value *cast) {
    if (cast->args[0]->op != OP_MATMUL)
        return false;
    for (const Value *user = cast->next; user; user = user->next)
        if (user->op == OP_STORE && user->args[1] == cast)
            return true;
    return false;
}

// Arithmetic on indices and masks is left out.
void work_add_operations(const Machine *machine, const Value *value, double times, Work *work) {
    if (value->arg_count == 0 || value->op == OP_BITCAST)
        return;
    const Value *operand = value->args[value->op == OP_SELECT ? 1 : 0];
    const Cell *cell = &machine->cells[operand->id];
    double results = times * (double)machine->cells[value->id].count;
    if (operand->type == TYPE_I64 || operand->type == TYPE_BOOL)
        return;
    if (value->op == OP_MATMUL) {
        work->multiply_adds[operand->type] += results * (double)cell->shape[value->shape.rank - 1];
    } else if (value->op == OP_CAST) {
        if (value->shape.rank > 0 && !is_stored_product(value))
            work->conversions[operand->type][value->type] += results;
    } else if (op_is_map(value->op) || value->axes) {
        double count = value->axes ? times * (double)cell->count : results;
        work->other_operations += count;
        work->narrow_operations += type_bytes(operand->type) <= 2 ? count : 0;
    }
}

static bool count_instruction(Machine *machine, const Value *value) {
    Counter *counter = machine->compute_state;
    const Cell *cell = &machine->cells[value->id];
    bool needed = counter->needed[value->id];
    if (!machine_prepare(machine, value, 0))
        return false;
    work_add_operations(machine, value, 1, counter->work);
    counter->steps += STEPS_PER_INSTRUCTION;
    if (needed)
        counter->steps += cell->count < MAX_STEPS ? cell->count : MAX_STEPS;
    if (touches_tensor(value) && cell->count > 0 && !mark_access(machine, counter, value))
        return false;
    if (counter->steps > MAX_STEPS)
        return machine_fail(machine, value, "its loops and indices take too long to follow", NULL);
    return !needed || machine_compute(machine, value);
}

const char *work_count(Context *context, const Kernel *kernel, const tile_arg *args, Work *work) {
    *work = (Work){0};
    kernel = remove_dead_code(context, kernel);
    Counter counter = {.work = work,
                       .needed = ARENA_ARRAY(&context->arena, bool, kernel->value_count),
                       .local_steers = ARENA_ARRAY(&context->arena, bool, kernel->value_count)};
    do {
        counter.changed = false;
        find_needed(&counter, kernel->body);
    } while (counter.changed);
    const tile_kernel *counting = machine_kernel(context, kernel, count_instruction, &counter);
    bool counted = counting && tile_launch(NULL, counting, args) == TILE_OK;
    for (int slot = 0; slot < kernel->params.count; slot++) {
        double bytes = type_table[kernel->params.items[slot].value->type].bits / 8.0;
        for (int64_t i = 0; counter.marks[slot] && i < counter.words[slot]; i++) {
            Marks marks = counter.marks[slot][i];
            work->bytes_read += bytes * __builtin_popcountll(marks.read);
            work->bytes_written += bytes * __builtin_popcountll(marks.written);
            work->bytes_touched += bytes * __builtin_popcountll(marks.read | marks.written);
        }
        free(counter.marks[slot]);
    }
    return counted ? NULL : arena_printf(&context->arena, "%s", tile_last_error());
}

void work_add(Work *total, const Work *part) {
    for (Type type = 0; type < TYPE_NONE; type++) {
        total->multiply_adds[type] += part->multiply_adds[type];
        for (Type to = 0; to < TYPE_NONE; to++)
            total->conversions[type][to] += part->conversions[type][to];
    }
    total->other_operations += part->other_operations;
    total->narrow_operations += part->narrow_operations;
    total->bytes_read += part->bytes_read;
    total->bytes_written += part->bytes_written;
    total->bytes_touched += part->bytes_touched;
    for (int i = 0; i < TILE_MAX_PARAMS; i++)
        total->steers[i] |= part->steers[i];
}

double work_operations(const Work *work) {
    double operations = work->other_operations;
    for (Type type = 0; type < TYPE_NONE; type++)
        operations += 2 * work->multiply_adds[type];
    return operations;
}
