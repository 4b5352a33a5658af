// Goes through the graph in order. An anchor joins the newest stage or opens the next, so effects
// keep their order; everything else is left to whichever stage needs it.
#include "compiler/graph/launches/staging.h"

#include "compiler/ir/signature.h"

#include <limits.h>
#include <sys/param.h>

// Both keep a kernel's compile time, and so the graph's, linear.
enum {
    COSTLIEST_EXPRESSION = 256,
    LARGEST_STAGE = 24, // anchors
};

typedef struct {
    Staging *s;
    bool fuses;
    int glued_until; // a position; up to it, all goes to one stage
    const Value *glue;
    int checked_in; // the stage of the last assert, which may guard any later load
} Assigner;

static Placement *placement(const Assigner *a, const Value *value) {
    return &a->s->placements[value->id];
}

static int newest(const Assigner *a) {
    return a->s->stages.count - 1;
}

static bool stage_is(const Assigner *a, int stage, StageKind kind) {
    return stage != NO_STAGE && a->s->stages.items[stage].kind == kind;
}

static int open_stage(Assigner *a, StageKind kind, const Value *first) {
    LIST_PUSH(a->s->pipeline->arena, &a->s->stages, ((Stage){.kind = kind, .first = first}));
    return newest(a);
}

static bool same_source(const Value *x, const Value *y) {
    return x->span.source == y->span.source && x->span.begin == y->span.begin;
}

static bool can_join(const Assigner *a, int stage, StageKind kind, const Value *value) {
    return stage_is(a, stage, kind) && a->s->stages.items[stage].size < LARGEST_STAGE &&
           (a->fuses || value->op == OP_STORE ||
            same_source(a->s->stages.items[stage].first, value));
}

bool is_derived(const Staging *staging, const Value *value) {
    if (!is_tile(value))
        return value->op == OP_VIEW || op_is_map(value->op);
    if (!op_is_map(value->op))
        return value->op != OP_LOAD && (value->op == OP_VIEW || value->op == OP_RESHAPE ||
                                        staging->bits[value->id] < type_table[value->type].bits);
    // Between equals, the operand wins if others need it too.
    const Usage *usage = &staging->usages[value->id];
    bool is_shared = false;
    for (int i = 0; i < usage->operands.count; i++) {
        const Value *operand = usage->operands.items[i];
        is_shared |= staging->placements[operand->id].follows && is_tile(operand) &&
                     !repeats_elements(operand) && staging->usages[operand->id].users.count > 1;
    }
    return bits_to_compute(value, usage, staging->bits) < type_table[value->type].bits + is_shared;
}

static bool keeps_rows(const Value *value) {
    const Value *source = value->args[0];
    if (source->shape.rank == 0 || ir_is(source->shape.dims[0], 1))
        return true;
    if (value->shape.rank == 0 || value->shape.dims[0] != source->shape.dims[0])
        return false;
    return !value->access || (value->access->at[0].steps[0] && !access_is_gather(value->access));
}

static void depend(Placement *on, int home, bool follows, bool shuffled) {
    if (home > on->home)
        on->follows = on->shuffled = false;
    if (home >= on->home) {
        on->home = home;
        on->follows |= follows;
        on->shuffled |= shuffled;
    }
}

// Takes up what the operands have now. A load's own home stays.
static void inherit(Assigner *a, const Value *value) {
    Placement *own = placement(a, value);
    const Usage *usage = &a->s->usages[value->id];
    own->cost = is_tile(value) ? op_table[value->op].cost : 0;
    for (int i = 0; i < usage->operands.count; i++) {
        const Value *operand = usage->operands.items[i];
        const Placement *from = placement(a, operand);
        if (ir_is_memory(operand))
            continue;
        depend(own, from->home, from->follows, from->shuffled);
        own->cost += from->is_anchor || repeats_elements(operand) ? 0 : from->cost;
    }
    bool rearranges = value->op == OP_VIEW || value->op == OP_RESHAPE;
    if (rearranges && own->follows)
        own->shuffled |= stage_is(a, own->home, STAGE_PRODUCT)
                             ? value->shape.rank > value->args[0]->shape.rank ||
                                   value->shape.dims[MAX(value->shape.rank - 1, 0)] !=
                                       value->args[0]->shape.dims[value->args[0]->shape.rank - 1]
                             : !keeps_rows(value);
    if (is_tile(value))
        a->s->bits[value->id] =
            MIN(bits_to_compute(value, usage, a->s->bits), type_table[value->type].bits);
}

static void anchor(Assigner *a, const Value *value, int stage) {
    Placement *own = placement(a, value);
    own->home = stage;
    own->is_anchor = own->follows = true;
    own->shuffled = value->axes & 1 && value->shape.rank > 0 && value->op != OP_SCAN;
    a->s->bits[value->id] = value->type == TYPE_NONE ? 0 : type_table[value->type].bits;
    a->s->stages.items[stage].size++;
}

// Where a product has just been computed, its results are still in cache.
static bool is_epilogue(const Assigner *a, const Value *value) {
    const Placement *own = placement(a, value);
    return own->follows && !own->shuffled && can_join(a, own->home, STAGE_PRODUCT, value);
}

static int plain_stage(Assigner *a, const Value *value) {
    const Placement *own = placement(a, value);
    if (!can_join(a, newest(a), STAGE_PLAIN, value) || (own->home == newest(a) && own->shuffled))
        return open_stage(a, STAGE_PLAIN, value);
    const Shape *loop = a->s->stages.items[newest(a)].overwritten;
    return !loop || shape_equal(loop, &(value->axes ? value->args[0] : value)->shape)
               ? newest(a)
               : open_stage(a, STAGE_PLAIN, value);
}

// Has a value computed once, at its narrowest, rather than by each part of what reads it.
static void settle(Assigner *a, const Value *value, bool always) {
    const Placement *own = placement(a, value);
    if (!is_tile(value) || own->is_anchor || value->op == OP_LOAD || value->op == OP_IOTA)
        return;
    bool is_view = value->op == OP_VIEW || value->op == OP_RESHAPE;
    if (always ? !is_view : !is_derived(a->s, value)) {
        if (always || own->cost >= CHEAP_COST)
            anchor(a, value, is_epilogue(a, value) ? own->home : plain_stage(a, value));
        return;
    }
    if (!always && own->cost < CHEAP_COST)
        return;
    const ValueList *operands = &a->s->usages[value->id].operands;
    for (int i = 0; i < operands->count; i++)
        if (always || !repeats_elements(operands->items[i]))
            settle(a, operands->items[i], always);
    inherit(a, value);
}

static void settle_operands(Assigner *a, const Value *value) {
    const ValueList *operands = &a->s->usages[value->id].operands;
    bool reads_often = value->op == OP_MATMUL || value->body;
    for (int i = 0; i < operands->count; i++) {
        const Value *operand = operands->items[i];
        bool is_apart = !a->fuses && !same_source(value, operand);
        if (is_apart || reads_often)
            settle(a, operand, is_apart);
    }
    inherit(a, value);
}

// An output that nothing has read may be written by the product that it comes from.
static int store_stage(Assigner *a, const Value *store) {
    const Placement *memory = placement(a, store->args[0]);
    int home = placement(a, store)->home;
    bool is_free = !memory->is_read && a->checked_in <= home &&
                   (!memory->last_writer || placement(a, memory->last_writer)->home <= home);
    if (memory->last_writer && placement(a, memory->last_writer)->home == newest(a) &&
        a->s->stages.items[newest(a)].overwritten)
        return open_stage(a, STAGE_PLAIN, store); // one loop cannot hold three states of it
    return is_epilogue(a, store) && (home == newest(a) || is_free) ? home : plain_stage(a, store);
}

static int choose_stage(Assigner *a, const Value *value) {
    if (value->op == OP_STORE)
        return store_stage(a, value);
    if (value->op == OP_CALL) {
        // It computes nothing itself, so what it overwrites is saved by the stage before.
        open_stage(a, STAGE_PLAIN, value);
        return open_stage(a, STAGE_CALL, value);
    }
    if (value->body || value->op == OP_PRINT)
        return open_stage(a, STAGE_WRITTEN, value);
    if (value->op != OP_MATMUL)
        return plain_stage(a, value);
    bool shares_blocks = can_join(a, newest(a), STAGE_PRODUCT, value) &&
                         placement(a, value)->home < newest(a) &&
                         a->s->stages.items[newest(a)].first->args[0] == value->args[0] &&
                         shape_equal(&a->s->stages.items[newest(a)].first->shape, &value->shape);
    return shares_blocks ? newest(a) : open_stage(a, STAGE_PRODUCT, value);
}

static void record_memory_uses(Assigner *a, const Value *value) {
    const Usage *usage = &a->s->usages[value->id];
    int stage = placement(a, value)->home - (value->op == OP_CALL);
    for (int i = 0; i < usage->operands.count; i++)
        if (value->op != OP_STORE || usage->operands.items[i] != value->args[0])
            placement(a, usage->operands.items[i])->is_read = true;
    for (int i = 0; i < usage->written.count; i++) {
        Placement *memory = placement(a, usage->written.items[i]);
        for (int load = 0; load < memory->loads.count; load++)
            placement(a, memory->loads.items[load])->overwritten_in = stage;
        if (memory->loads.count > 0)
            a->s->stages.items[stage].overwritten = &value->shape;
        memory->loads.count = 0;
        memory->last_writer = value;
    }
    if (value->op == OP_STORE && ir_takes_whole(value) && value->args[1]->shape.rank > 0)
        placement(a, value->args[1])->store = value;
    if (value->op == OP_ASSERT || value->body)
        a->checked_in = stage;
}

// What has no size until the data is read, or is a kernel's own variable, cannot be in a buffer.
static bool cannot_be_kept(const Assigner *a, const Value *value) {
    if (value->op == OP_LOCAL && !value->of_graph)
        return true;
    return (is_tile(value) || value->op == OP_LOCAL) &&
           !signature_takes_shape(a->s->pipeline->context, &value->shape);
}

static bool glue(Assigner *a, const Value *value) {
    const Usage *usage = &a->s->usages[value->id];
    if (!cannot_be_kept(a, value) || usage->users.count == 0)
        return false;
    if (a->glued_until < usage->position)
        open_stage(a, STAGE_WRITTEN, value);
    int last = a->s->usages[usage->users.items[usage->users.count - 1]->id].position;
    a->glue = last > a->glued_until ? value : a->glue;
    a->glued_until = MAX(a->glued_until, last);
    return placement(a, value)->is_private = true;
}

static bool is_anchor(const Assigner *a, const Value *value) {
    const ValueList *operands = &a->s->usages[value->id].operands;
    bool found =
        op_table[value->op].effect == EFFECT_EFFECT || value->axes || value->op == OP_MATMUL;
    for (int i = 0; i < operands->count; i++)
        found |= placement(a, operands->items[i])->is_private;
    return found;
}

static void assign(Assigner *a, Value *value) {
    Placement *own = placement(a, value);
    *own = (Placement){.home = NO_STAGE,
                       .overwritten_in = INT_MAX,
                       .first_computed = NO_STAGE,
                       .kept_in = NO_STAGE};
    bool is_private = glue(a, value);
    if (ir_is_memory(value) || value->op == OP_REQUIRE || value->op == OP_TILE_SHAPE)
        return;
    if (value->op == OP_LOAD) {
        Placement *memory = placement(a, value->args[0]);
        own->home = MAX(memory->last_writer ? placement(a, memory->last_writer)->home : NO_STAGE,
                        a->checked_in);
        LIST_PUSH(a->s->pipeline->arena, &memory->loads, value);
    }
    bool is_glued = a->s->usages[value->id].position <= a->glued_until;
    if (is_glued)
        inherit(a, value);
    else
        settle_operands(a, value);
    if (is_glued && value->op == OP_CALL) {
        diag_error(a->s->pipeline->context, value->span,
                   "%s is needed after this launch, but its size does not follow from the graph's "
                   "dimensions",
                   value_text(a->s->pipeline, a->glue));
    } else if (is_private || is_anchor(a, value) ||
               (is_glued && own->cost > COSTLIEST_EXPRESSION)) {
        anchor(a, value, is_glued ? newest(a) : choose_stage(a, value));
    } else if (own->cost > COSTLIEST_EXPRESSION) {
        anchor(a, value, plain_stage(a, value));
        own->shuffled = true;
    }
    record_memory_uses(a, value);
}

void assign_stages(Staging *staging) {
    Assigner assigner = {.s = staging,
                         .fuses = pass_is_on(staging->pipeline, PASS_FUSE),
                         .glued_until = -1,
                         .checked_in = NO_STAGE};
    FOR_EACH_VALUE (value, staging->graph->body)
        assign(&assigner, value);
}
