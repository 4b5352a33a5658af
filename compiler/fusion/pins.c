#include "compiler/fusion/pins.h"

#include <limits.h>
#include <sys/param.h>

enum {
    WORTH_PINNING = 8,      // cost from which a store and a load beat computing twice
    NEVER_RECOMPUTED = 400, // cost from which memory of any size is the better price
    DEEPEST_EXPRESSION = 100,
};

typedef struct {
    int end;        // of a loop or branch: its last position
    int next_store; // of memory, during the backward walk
    int expires;    // the first store that may change something the tile reads
    int cost;       // of one element, from pinned values and memory
    int depth;
    int dense_axes; // trailing axes that can be read as one
    int user_count;
    const Value *user;
    const Value *statement; // that computes it, if only one does
    bool shared;
    bool repeated; // a broadcast or a loop would compute each element many times
} Facts;

typedef struct {
    Arena *arena;
    PinInfo *info;
    Facts *facts;
    ValueList order;
} Analysis;

int reshape_kept_axes(const Value *reshape) {
    const Shape *from = &reshape->args[0]->shape;
    int kept = 0;
    while (kept < from->rank - 1 && kept < reshape->shape.rank &&
           from->dims[kept] == reshape->shape.dims[kept])
        kept++;
    return kept;
}

static bool is_tile(const Value *value) {
    return value->shape.rank > 0 && value->type != TYPE_NONE && !ir_is_memory(value);
}

// The tiles and memories that an instruction reads; some may be null.
static Value *source_of(const Value *value, int index) {
    Value *source = index < value->arg_count ? value->args[index]
                                             : value->access->at[index - value->arg_count].offset;
    return is_tile(source) || ir_is_memory(source) ? source : NULL;
}

static int source_count(const Value *value) {
    return value->arg_count + (value->access ? value->access->rank : 0);
}

static void number_block(Analysis *analysis, const Block *block) {
    FOR_EACH_VALUE (value, block) {
        analysis->info[value->id].position = analysis->order.count;
        LIST_PUSH(analysis->arena, &analysis->order, value);
        analysis->facts[value->id].next_store = INT_MAX;
        if (value->body)
            number_block(analysis, value->body);
        if (value->otherwise)
            number_block(analysis, value->otherwise);
        analysis->facts[value->id].end = analysis->order.count - 1;
    }
}

// The outermost loop around `user` that `source` is outside of.
static const Value *loop_between(const Value *source, const Value *user) {
    const Value *loop = NULL;
    for (const Block *block = user->block; block != source->block; block = block->owner->block)
        if (block->owner->op != OP_IF)
            loop = block->owner;
    return loop;
}

// Whether a view reads a part that moves with `loop`.
static bool slides_with(const Value *view, const Value *loop) {
    for (int axis = 0; view->op == OP_VIEW && axis < view->access->rank; axis++)
        if (block_contains(loop->body, ir_scope(view->access->at[axis].offset)))
            return true;
    return false;
}

static bool is_broadcast(const Value *view) {
    return view->op == OP_VIEW && ir_stands_still(view);
}

static void record_uses(Analysis *analysis, const Value *value) {
    Facts *facts = &analysis->facts[value->id];
    facts->expires =
        value->op == OP_LOAD ? analysis->facts[value->args[0]->id].next_store : INT_MAX;
    if (value->op == OP_STORE)
        analysis->facts[value->args[0]->id].next_store = analysis->info[value->id].position;
    for (int i = 0; i < source_count(value); i++) {
        const Value *source = source_of(value, i);
        if (source) {
            analysis->facts[source->id].user_count++;
            analysis->facts[source->id].user = value;
        }
    }
}

static int dense_axes_of_load(const Value *load) {
    const Shape *memory = &load->args[0]->shape;
    int dense = 0;
    while (dense < load->shape.rank && dense < memory->rank && !access_is_gather(load->access)) {
        int along = load->shape.rank - 1 - dense;
        int axis = memory->rank - 1 - dense;
        for (int other = 0; other < memory->rank; other++) {
            const Value *step = load->access->at[other].steps[along];
            if (other == axis ? !step || !ir_is(step, 1) : step != NULL)
                return dense;
        }
        dense++;
        if (load->shape.dims[along] != memory->dims[axis])
            break;
    }
    return dense;
}

// Whether `user` cannot compute `source` for itself.
static bool needs_memory(const Analysis *analysis, const Value *source, const Value *user) {
    const Facts *facts = &analysis->facts[source->id];
    const Value *loop = loop_between(source, user);
    int used_until = loop ? analysis->facts[loop->id].end + 1 : analysis->info[user->id].position;
    bool gathers = user->access && access_is_gather(user->access);
    if (facts->expires < used_until + (user->op == OP_STORE && gathers))
        return true;
    if (user->op == OP_RESHAPE)
        return facts->dense_axes < source->shape.rank - reshape_kept_axes(user);
    return user->op == OP_VIEW && gathers && source == user->args[0] &&
           (source->op != OP_LOAD || !ir_takes_whole(source));
}

// A reduction or scan that is only stored can build its result in the destination.
static bool goes_straight_to_store(const Analysis *analysis, const Value *value) {
    const Facts *facts = &analysis->facts[value->id];
    const Value *store = facts->user;
    return facts->user_count == 1 && store->op == OP_STORE && store->block == value->block &&
           !store->args[0]->in_panels && !access_is_gather(store->access) &&
           analysis->info[store->id].position < facts->expires;
}

// Arithmetic on 16-bit floats widens each operand and narrows the result.
static int element_cost(const Value *value) {
    int cost = value->op == OP_LOAD ? 1 : op_table[value->op].cost;
    bool converts = op_is_map(value->op) && value->op != OP_CAST && type_bytes(value->type) == 2 &&
                    type_is(value->type, KIND_FLOAT);
    return cost + (converts ? op_table[value->op].arity + 1 : 0) * op_table[OP_CAST].cost;
}

static void pin_needed(Analysis *analysis, const Value *value) {
    Facts *facts = &analysis->facts[value->id];
    facts->cost = element_cost(value);
    facts->dense_axes = op_is_map(value->op) ? value->shape.rank : 0;
    if (value->op == OP_LOAD)
        facts->dense_axes = dense_axes_of_load(value);
    for (int i = 0; i < source_count(value); i++) {
        const Value *source = source_of(value, i);
        if (!source || ir_is_memory(source))
            continue;
        Pin *pin = &analysis->info[source->id].pin;
        if (needs_memory(analysis, source, value))
            *pin = PIN_NEEDED;
        Facts read = {.expires = INT_MAX, .cost = 1, .dense_axes = MAX_RANK};
        if (*pin == PIN_NONE)
            read = analysis->facts[source->id];
        facts->expires = MIN(facts->expires, read.expires);
        facts->cost = MIN(facts->cost + read.cost, NEVER_RECOMPUTED);
        facts->depth = MAX(facts->depth, read.depth + 1);
        facts->dense_axes = MIN(facts->dense_axes, read.dense_axes);
    }
    if (value->op == OP_MATMUL)
        analysis->info[value->id].pin = PIN_NEEDED;
    else if (value->axes ? !goes_straight_to_store(analysis, value)
                         : is_tile(value) && facts->depth > DEEPEST_EXPRESSION)
        analysis->info[value->id].pin = PIN_NEEDED;
}

// Runs backward, so all the value's users have been seen.
static void pin_costly(Analysis *analysis, const Value *value, bool recomputed) {
    const Facts *facts = &analysis->facts[value->id];
    Pin *pin = &analysis->info[value->id].pin;
    // Pinning a broadcast would spell out every copy; its source is the one to pin.
    if (*pin != PIN_NONE || !is_tile(value) || facts->cost < WORTH_PINNING || is_broadcast(value))
        return;
    if (facts->repeated || (facts->shared && facts->cost >= NEVER_RECOMPUTED))
        *pin = PIN_NEEDED;
    else if (facts->shared && !recomputed)
        *pin = PIN_SHARED;
}

static void inform_sources(Analysis *analysis, const Value *value) {
    const PinInfo *info = &analysis->info[value->id];
    const Facts *facts = &analysis->facts[value->id];
    bool is_root = info->pin != PIN_NONE || !is_tile(value);
    // Each view computes its source afresh, even within one statement.
    const Value *statement = is_root || value->op == OP_VIEW ? value : facts->statement;
    for (int i = 0; i < source_count(value); i++) {
        const Value *source = source_of(value, i);
        if (!source)
            continue;
        int *reach = &analysis->info[source->id].reach;
        *reach = MAX(*reach, is_root ? info->position : MAX(info->position, info->reach));
        Facts *read = &analysis->facts[source->id];
        read->shared |= read->statement && read->statement != statement;
        read->statement = statement;
        const Value *loop = loop_between(source, value);
        read->repeated |= loop ? !slides_with(value, loop) : is_broadcast(value);
    }
}

const PinInfo *choose_pins(Context *context, const Kernel *kernel, const bool *recomputed) {
    Arena *arena = &context->arena;
    Analysis analysis = {.arena = arena,
                         .info = ARENA_ARRAY(arena, PinInfo, (size_t)kernel->value_count),
                         .facts = ARENA_ARRAY(arena, Facts, (size_t)kernel->value_count)};
    number_block(&analysis, kernel->body);
    Value **order = analysis.order.items;
    for (int i = analysis.order.count - 1; i >= 0; i--)
        record_uses(&analysis, order[i]);
    for (int i = 0; i < analysis.order.count; i++)
        pin_needed(&analysis, order[i]);
    for (int i = analysis.order.count - 1; i >= 0; i--) {
        pin_costly(&analysis, order[i], recomputed[order[i]->id]);
        inform_sources(&analysis, order[i]);
    }
    return analysis.info;
}
