// Tile operations, one element at a time.
#include "compiler/ir/fold.h"
#include "compiler/ref/machine.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool machine_prepare(Machine *machine, const Value *value, size_t element_bytes) {
    Cell *cell = &machine->cells[value->id];
    bool overflows = false;
    bool empty = false;
    cell->count = 1;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        cell->shape[axis] = machine_int(machine, value->shape.dims[axis]);
        overflows |= __builtin_mul_overflow(cell->count, cell->shape[axis], &cell->count);
        empty |= cell->shape[axis] == 0;
    }
    size_t bytes;
    overflows |= __builtin_mul_overflow(cell->count, element_bytes, &bytes);
    if (overflows && !empty)
        return machine_fail(machine, value, "this tile has too many elements", NULL);
    if (bytes > cell->capacity || !cell->allocation) {
        free(cell->allocation);
        cell->allocation = bytes < (size_t)1 << 39 ? calloc(bytes + 1, 1) : NULL;
        cell->capacity = bytes;
        if (!cell->allocation)
            return machine_fail(machine, value, "out of memory for a tile of %d elements",
                                &cell->count);
    }
    cell->data = cell->elements = cell->allocation;
    return true;
}

// Element `at` of a tile; a scalar stands for all.
static Scalar element(const Machine *machine, const Value *value, int64_t at) {
    return machine->cells[value->id].elements[value->shape.rank ? at : 0];
}

void position_advance(int64_t *position, const int64_t *shape, int rank) {
    for (int axis = rank - 1; axis >= 0 && ++position[axis] == shape[axis]; axis--)
        position[axis] = 0;
}

static bool check_race(Machine *machine, const Value *value, int64_t at, const int64_t *indices) {
    const Value *memory = value->args[0];
    Cell *cell = &machine->cells[memory->id];
    if (ir_is_read_only(machine->kernel, memory))
        return true;
    if (!cell->stamps)
        cell->stamps = calloc((size_t)cell->count, sizeof(Stamps));
    if (!cell->stamps)
        return machine_fail(machine, value, "out of memory for the race check", NULL);
    if (!access_races(machine->parallel, &cell->stamps[at], value->op == OP_STORE))
        return true;
    Arena *arena = &machine->compilation->arena;
    const char *place = memory->name ? memory->name : "a local";
    for (int axis = 0; axis < memory->shape.rank; axis++)
        place = arena_printf(arena, "%s%s%" PRId64 "%s", place, axis ? ", " : "[", indices[axis],
                             axis + 1 == memory->shape.rank ? "]" : "");
    return machine_fail(
        machine, value,
        arena_printf(arena, "race: one %s writes %s and another reads or writes it",
                     machine->parallel->of_blocks ? "block" : "iteration of a parallel loop",
                     place),
        NULL);
}

// The place in the source of element `at`, which lies at `position` of the accessed shape.
static bool locate(Machine *machine, const Value *value, int64_t at, const int64_t *position,
                   int64_t *place) {
    const Cell *source = &machine->cells[value->args[0]->id];
    int64_t indices[MAX_RANK] = {0};
    *place = 0;
    for (int axis = 0; axis < value->access->rank; axis++) {
        const Index *index = &value->access->at[axis];
        indices[axis] = element(machine, index->offset, at).i;
        for (int along = 0; along < value->shape.rank; along++)
            if (index->steps[along])
                indices[axis] += machine_int(machine, index->steps[along]) * position[along];
        *place = *place * source->shape[axis] + indices[axis];
    }
    if (*place < 0 || *place >= source->count)
        return machine_fail(machine, value, "internal error: an unchecked index is out of range",
                            NULL);
    return !machine->parallel || value->op == OP_VIEW ||
           check_race(machine, value, *place, indices);
}

static bool compute_access(Machine *machine, const Value *value, const Cell *cell) {
    const Value *source = value->args[0];
    const Cell *from = &machine->cells[source->id];
    int64_t position[MAX_RANK] = {0};
    for (int64_t at = 0; at < cell->count; at++) {
        int64_t place;
        if (!locate(machine, value, at, position, &place))
            return false;
        if (value->op == OP_VIEW)
            cell->elements[at] = from->elements[place];
        else if (value->op == OP_LOAD)
            cell->elements[at] = scalar_load(source->type, from->data, place);
        else
            scalar_store(source->type, from->data, place, element(machine, value->args[1], at));
        position_advance(position, cell->shape, value->shape.rank);
    }
    return true;
}

// The elements that one result of a reduction, or one line of a scan, runs over.
typedef struct {
    int rank;
    int64_t count;
    int64_t shape[MAX_RANK];
    int64_t strides[MAX_RANK];
} Axes;

static Axes pick_axes(const Cell *cell, int rank, unsigned wanted) {
    Axes axes = {.count = 1};
    for (int axis = 0; axis < rank; axis++) {
        if (!(wanted >> axis & 1))
            continue;
        axes.strides[axes.rank] = 1;
        for (int inner = axis + 1; inner < rank; inner++)
            axes.strides[axes.rank] *= cell->shape[inner];
        axes.shape[axes.rank++] = cell->shape[axis];
        axes.count *= cell->shape[axis];
    }
    return axes;
}

static int64_t axes_offset(const Axes *axes, int64_t at) {
    int64_t offset = 0;
    for (int axis = axes->rank - 1; axis > 0; axis--) {
        offset += at % axes->shape[axis] * axes->strides[axis];
        at /= axes->shape[axis];
    }
    return offset + at * axes->strides[0];
}

static bool beats(Op combine, Type type, Scalar challenger, Scalar best) {
    if (type_is(type, KIND_FLOAT) && (isnan(challenger.f) || isnan(best.f)))
        return !isnan(best.f);
    Scalar pair[] = {challenger, best};
    return fold_map(combine == OP_MAX ? OP_GT : OP_LT, type, TYPE_BOOL, 0, pair).i;
}

static int64_t find_extreme(const Value *value, const Scalar *line, const Axes *along) {
    int64_t best = 0;
    for (int64_t at = 1; at < along->count; at++)
        if (beats(value->combine, value->args[0]->type, line[axes_offset(along, at)],
                  line[axes_offset(along, best)]))
            best = at;
    return best;
}

// Float sums and products run in double: the targets may reorder them, and this is the value they
// are all near. `running`, if not null, gets each partial result.
static Scalar accumulate(const Value *value, const Scalar *line, const Axes *along,
                         Scalar *running) {
    Type type = value->type;
    Op combine = value->combine;
    bool in_double = type_is(type, KIND_FLOAT) && (combine == OP_ADD || combine == OP_MUL);
    Scalar total = fold_identity(combine, type);
    double precise = combine == OP_MUL;
    for (int64_t at = 0; at < along->count; at++) {
        int64_t offset = axes_offset(along, at);
        if (in_double) {
            precise = combine == OP_ADD ? precise + line[offset].f : precise * line[offset].f;
            total = scalar_from_double(type, precise);
        } else {
            total = fold_map(combine, type, type, 0, (Scalar[]){total, line[offset]});
        }
        if (running)
            running[offset] = total;
    }
    return total;
}

static void compute_reduction(const Machine *machine, const Value *value, const Cell *cell) {
    const Cell *source = &machine->cells[value->args[0]->id];
    Axes along = pick_axes(source, value->args[0]->shape.rank, value->axes);
    Axes across = pick_axes(source, value->args[0]->shape.rank, ~value->axes);
    for (int64_t at = 0; at < across.count && cell->count > 0; at++) {
        int64_t start = source->count ? axes_offset(&across, at) : 0;
        const Scalar *line = source->elements + start;
        if (value->op == OP_ARG_REDUCE)
            cell->elements[at].i = find_extreme(value, line, &along);
        else if (value->op == OP_REDUCE)
            cell->elements[at] = accumulate(value, line, &along, NULL);
        else
            accumulate(value, line, &along, cell->elements + start);
    }
}

// As a sum does, floats run in double.
static Scalar dot(Type type, const Scalar *row, const Scalar *column, int64_t count,
                  int64_t stride) {
    double precise = 0;
    uint64_t whole = 0;
    for (int64_t k = 0; k < count; k++) {
        if (type == TYPE_F32)
            precise += (double)row[k].f * column[k * stride].f;
        else
            whole += (uint64_t)(row[k].i * column[k * stride].i);
    }
    return type == TYPE_F32 ? scalar_from_double(type, precise)
                            : scalar_from_int(type, (int64_t)whole);
}

static void compute_matmul(const Machine *machine, const Value *value, const Cell *cell) {
    const Cell *left = &machine->cells[value->args[0]->id];
    const Cell *right = &machine->cells[value->args[1]->id];
    int last = value->shape.rank - 1;
    int64_t depth = left->shape[last];
    int64_t columns = cell->shape[last];
    for (int64_t at = 0; at < cell->count; at++) {
        int64_t row = at / columns;
        int64_t column = depth ? row / cell->shape[last - 1] * depth * columns + at % columns : 0;
        cell->elements[at] = dot(value->type, left->elements + row * depth,
                                 right->elements + column, depth, columns);
    }
}

static void compute_map(const Machine *machine, const Value *value, const Cell *cell) {
    Type operand_type = value->args[value->arg_count - 1]->type;
    for (int64_t at = 0; at < cell->count; at++) {
        Scalar args[3];
        for (int i = 0; i < value->arg_count; i++)
            args[i] = element(machine, value->args[i], at);
        cell->elements[at] = fold_map(value->op, operand_type, value->type, value->rounding, args);
    }
}

static bool check_bound(Machine *machine, const Value *value, const Cell *cell) {
    int64_t extent = machine_int(machine, value->args[1]);
    for (int64_t at = 0; at < cell->count; at++) {
        int64_t index = cell->elements[at].i;
        if (index < 0 || index >= extent)
            return machine_fail(machine, value, value->text, (int64_t[]){index, extent});
    }
    return true;
}

bool machine_compute(Machine *machine, const Value *value) {
    if (!machine_prepare(machine, value, value->op == OP_STORE ? 0 : sizeof(Scalar)))
        return false;
    const Cell *cell = &machine->cells[value->id];
    if (value->access)
        return compute_access(machine, value, cell);
    if (value->axes) {
        compute_reduction(machine, value, cell);
    } else if (op_is_map(value->op)) {
        compute_map(machine, value, cell);
    } else if (value->op == OP_MATMUL) {
        compute_matmul(machine, value, cell);
    } else if (value->op == OP_IOTA) {
        for (int64_t at = 0; at < cell->count; at++)
            cell->elements[at].i = at;
    } else { // a reshape or a bound
        memcpy(cell->elements, machine->cells[value->args[0]->id].elements,
               (size_t)cell->count * sizeof(Scalar));
    }
    return value->op != OP_BOUND || check_bound(machine, value, cell);
}
