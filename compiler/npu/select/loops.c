// Loops. A nest of parallel loops is one run of numbered trips, of which each core takes a stretch.
// An overlapped loop has its body twice, each copy with its own buffers, and each starts the loads
// of the other before its own work. Rows too long for that may have fewer.
#include "compiler/ir/prove.h"
#include "compiler/npu/cube/gemm.h"
#include "compiler/npu/select/selector.h"

#include <sys/param.h>

enum {
    COPIES = 2
};

typedef struct {
    const Value *loop;
    Number *count;
} Level;

// An instruction of a trip.
typedef struct {
    const Value *value;
    bool early; // can run a trip ahead
    Buffer *buffers[COPIES];
} Item;

typedef struct {
    Selector *s;
    LIST(Level) levels;
    LIST(Item) items;
    const Value *innermost;
    Trip *trips; // by copy
    bool dealt;  // the loop counts rounds, in each of which a core takes one trip
} Nest;

static bool is_cheap_to_repeat(const Selector *s, const Value *value) {
    if (value->op == OP_LOAD)
        return value->shape.rank == 0 && ir_is_read_only(s->kernel, value->args[0]);
    return value->shape.rank == 0 && (op_is_map(value->op) || value->op == OP_BOUND);
}

// The parallel loop that is all of this one's work and has the same range in every trip, or null.
static const Value *merged_loop(const Selector *s, const Value *loop, const Value *outermost) {
    const Value *inner = loop->body->last;
    if (!loop->parallel || !inner || inner->op != OP_FOR || !inner->parallel)
        return NULL;
    for (int i = 0; i < inner->arg_count; i++)
        if (value_is_within(inner->args[i], outermost))
            return NULL;
    FOR_EACH_VALUE (value, loop->body)
        if (value != inner && !is_cheap_to_repeat(s, value))
            return NULL;
    return inner;
}

static Number *trip_count(const Selector *s, const Value *loop) {
    Machine *m = s->m;
    Number *step = number_of(s, loop->args[2]);
    Number *length = minus(m, number_of(s, loop->args[1]), number_of(s, loop->args[0]));
    length = greatest(m, length, constant(m, 0));
    if (step->is_constant)
        return divided_up(m, length, step->constant.i);
    Number *count =
        compute2(m, NPU_DIV, TYPE_I64, plus(m, length, minus(m, step, constant(m, 1))), step);
    count->low = 0;
    return count;
}

static Nest find_nest(Selector *s, const Value *outermost) {
    Arena *arena = s->m->arena;
    Nest nest = {.s = s, .trips = ARENA_ARRAY(arena, Trip, COPIES)};
    const Value *inner = outermost;
    do {
        const Value *loop = inner;
        inner = merged_loop(s, loop, outermost);
        LIST_PUSH(arena, &nest.levels, ((Level){loop, trip_count(s, loop)}));
        FOR_EACH_VALUE (value, loop->body)
            if (value != inner)
                LIST_PUSH(arena, &nest.items, ((Item){.value = value}));
        nest.innermost = loop;
    } while (inner);
    bool *apart = ARENA_ARRAY(arena, bool, s->kernel->params.count);
    for (int i = 0; i < s->kernel->params.count; i++)
        apart[i] = s->survey.apart[outermost->id * s->kernel->params.count + i];
    const Trip *outer = s->m->trip;
    for (int copy = 0; copy < COPIES; copy++)
        nest.trips[copy] = (Trip){apart, outer, outer ? outer->depth + 1 : 1};
    return nest;
}

static void set_indices(const Nest *nest, Number *trip) {
    const Selector *s = nest->s;
    Machine *m = s->m;
    for (int i = nest->levels.count - 1; i >= 0; i--) {
        const Level *level = &nest->levels.items[i];
        const Value *loop = level->loop;
        Number *own = trip;
        if (i > 0) {
            own = compute2(m, NPU_MOD, TYPE_I64, trip, level->count);
            trip = compute2(m, NPU_DIV, TYPE_I64, trip, level->count);
        }
        Number *index =
            plus(m, number_of(s, loop->args[0]), times(m, own, number_of(s, loop->args[2])));
        if (!index->name)
            index->name = loop->name;
        form_of(s, loop)->number = index;
    }
}

static bool moves_tile(const Value *value) {
    return (accesses_tensor(value, OP_LOAD) || accesses_tensor(value, OP_STORE)) &&
           value->shape.rank > 0 && !access_is_gather(value->access);
}

// Whether it moves tiles, no loop inside it does, and it never waits for the cube.
static bool is_worth_overlapping(const Value *loop) {
    bool moves = false;
    FOR_EACH_INNER (value, loop) {
        if (value->op == OP_GEMM)
            return false;
        if (!moves_tile(value))
            continue;
        for (const Value *owner = value->block->owner; owner != loop; owner = owner->block->owner)
            if (owner->op != OP_IF)
                return false;
        moves = true;
    }
    return moves;
}

static bool moves_long_row(const Selector *s, const Value *loop) {
    FOR_EACH_INNER (value, loop)
        if (moves_tile(value) && value->shape.rank == 1 &&
            prove_upper_bound(s->kernel, value->shape.dims[0]) > s->m->longest_doubled)
            return true;
    return false;
}

static bool may_end_early(const Value *loop) {
    FOR_EACH_INNER (value, loop)
        if (jumps_out_of(value, loop) || (value->op == OP_BREAK && value->target == loop))
            return true;
    return false;
}

static bool has_early_operands(const Nest *nest, const Value *value, const bool *early) {
    Operands operands;
    ir_operands(value, &operands);
    for (int i = 0; i < operands.count; i++) {
        const Value *operand = operands.items[i];
        if (operand->op != OP_FOR && !early[operand->id] &&
            value_is_within(operand, nest->levels.items[0].loop))
            return false;
    }
    return true;
}

// A load can go ahead if no store can come between, and if every check before it goes with it.
static void find_early(const Nest *nest) {
    const Selector *s = nest->s;
    if (may_end_early(nest->innermost))
        return;
    bool *early = ARENA_ARRAY(s->m->arena, bool, s->kernel->value_count);
    bool *stored = ARENA_ARRAY(s->m->arena, bool, s->kernel->value_count);
    for (int i = 0; i < nest->items.count; i++) {
        const Value *value = nest->items.items[i].value;
        bool movable = value->op == OP_ASSERT || is_cheap_to_repeat(s, value);
        if (value->op == OP_LOAD && moves_tile(value))
            movable = ir_is_read_only(s->kernel, value->args[0]) ||
                      (nest->innermost->parallel && !stored[value->args[0]->id]);
        early[value->id] = movable && has_early_operands(nest, value, early);
        nest->items.items[i].early = early[value->id];
        FOR_EACH_INNER (inner, value) {
            if (inner->op == OP_STORE)
                stored[inner->args[0]->id] = true;
            if (!early[inner->id] &&
                (inner->op == OP_ASSERT || inner->op == OP_CONTINUE || inner->op == OP_PRINT))
                return;
        }
    }
}

static Tile early_tile(const Selector *s, Item *item, int copy) {
    attribute_to(s, item->value);
    Tile tile = dense_layout(s, item->value->type, &item->value->shape);
    if (!item->buffers[copy])
        item->buffers[copy] = machine_buffer(s->m, 0);
    tile.buffer = item->buffers[copy];
    tile.buffer->bytes = MAX(tile.buffer->bytes, tile_bytes(s->m, &tile));
    return tile;
}

static Number *is_before(Machine *m, Number *trip, Number *end) {
    return compute2(m, NPU_LT, TYPE_I64, trip, end);
}

static void start_trip(const Nest *nest, int copy, Number *trip, Number *end) {
    Selector *s = nest->s;
    Machine *m = s->m;
    m->trip = &nest->trips[copy];
    emit_marker(m, NODE_NEXT_TRIP, m->trip);
    begin_if(m, is_before(m, trip, end));
    set_indices(nest, trip);
    for (int i = 0; i < nest->items.count; i++) {
        Item *item = &nest->items.items[i];
        if (item->early && item->value->shape.rank > 0) {
            Tile tile = early_tile(s, item, copy);
            start_load(s, item->value, &tile);
        } else if (item->early) {
            select_value(s, item->value);
        }
    }
    attribute_to(s, nest->innermost);
    end_construct(m);
}

static void finish_trip(const Nest *nest, int copy, Number *trip) {
    Selector *s = nest->s;
    Machine *m = s->m;
    m->trip = &nest->trips[copy];
    set_indices(nest, trip);
    form_of(s, nest->innermost)->next = begin_block(m);
    for (int i = 0; i < nest->items.count; i++) {
        Item *item = &nest->items.items[i];
        const Value *value = item->value;
        if (!item->early || op_is_map(value->op) || (value->op == OP_LOAD && !value->shape.rank)) {
            select_value(s, value);
        } else if (value->op == OP_BOUND) {
            form_of(s, value)->number = number_of(s, value->args[0]);
        } else if (value->op == OP_LOAD) {
            Tile tile = early_tile(s, item, copy);
            define_dense(s, value, &tile);
        }
    }
    attribute_to(s, nest->innermost);
    end_construct(m);
}

// Every other round runs backward, which evens out trips that grow, as under a causal mask.
static Number *dealt_trip(const Selector *s, Number *round) {
    Machine *m = s->m;
    Number *backward = minus(m, minus(m, s->cores, constant(m, 1)), s->core);
    Number *is_odd = compute2(m, NPU_AND, TYPE_I64, round, constant(m, 1));
    Number *place = plus(m, s->core, times(m, is_odd, minus(m, backward, s->core)));
    return plus(m, times(m, round, s->cores), place);
}

static void run_trips(const Nest *nest, Number *first, Number *end, bool overlapped) {
    Selector *s = nest->s;
    Machine *m = s->m;
    bool doubled = overlapped &&
                   (m->long_rows == LONG_ROWS_DOUBLE_LOADS || !moves_long_row(s, nest->innermost));
    int copies = doubled ? COPIES : 1;
    if (overlapped)
        s->overlapped_depth = m->loop_depth;
    if (doubled) {
        find_early(nest);
        start_trip(nest, 0, first, end);
    }
    Pieces trips = {.step = constant(m, copies), .is_loop = true};
    trips.begin = begin_counting(m, first, trips.step);
    Node *exit = form_of(s, nest->innermost)->exit = m->at->owner;
    for (int copy = 0; copy < copies; copy++) {
        Number *trip = plus(m, trips.begin, constant(m, copy));
        if (nest->dealt)
            trip = dealt_trip(s, trip);
        break_unless(m, is_before(m, trip, end), exit);
        if (doubled)
            start_trip(nest, !copy, plus(m, trips.begin, constant(m, copy + 1)), end);
        else
            emit_marker(m, NODE_NEXT_TRIP, nest->trips);
        finish_trip(nest, copy, trip);
    }
    end_pieces(m, &trips);
    emit_marker(m, NODE_AFTER_LOOP, nest->trips);
    m->trip = nest->trips->outer;
    if (overlapped)
        s->overlapped_depth = -1;
}

// Where the stretch of a core begins. The first cores take the trips that are left over.
static Number *share_start(const Selector *s, Number *count, Number *core, Number *cores) {
    Machine *m = s->m;
    if (cores != s->cores)
        core = least(m, core, cores);
    Number *each = compute2(m, NPU_DIV, TYPE_I64, count, cores);
    Number *over = compute2(m, NPU_MOD, TYPE_I64, count, cores);
    return plus(m, times(m, each, core), least(m, core, over));
}

void select_for(Selector *s, const Value *loop) {
    Machine *m = s->m;
    Nest nest = find_nest(s, loop);
    Number *count = constant(m, 1);
    for (int i = 0; i < nest.levels.count; i++)
        count = times(m, count, nest.levels.items[i].count);
    bool splits = loop->parallel && s->on_all_cores;
    bool overlapped = s->overlap && count->high > (splits ? NPU_VECTOR_CORES : 1) &&
                      is_worth_overlapping(nest.innermost);
    if (!splits) {
        run_trips(&nest, constant(m, 0), count, overlapped);
        return;
    }
    Number *cores = cores_for_loop(s, loop);
    nest.dealt = cores == s->cores && holds_gemm(loop);
    Number *first = nest.dealt ? constant(m, 0) : share_start(s, count, s->core, cores);
    Number *end =
        nest.dealt ? count : share_start(s, count, plus(m, s->core, constant(m, 1)), cores);
    begin_if(m, is_before(m, first, end))->crew = CREW_SPLIT;
    s->on_all_cores = false;
    run_trips(&nest, first, end, overlapped);
    s->on_all_cores = true;
    end_construct(m);
}

void select_loop(Selector *s, const Value *loop) {
    Form *form = form_of(s, loop);
    form->exit = begin_repeating(s->m);
    form->next = begin_block(s->m);
    select_block(s, loop->body);
    end_construct(s->m);
    end_construct(s->m);
}
