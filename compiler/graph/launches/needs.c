// Works back from each effect. A value is computed by the stage that needs it, unless an earlier
// one has to, or has done so at some cost; that one then keeps it in a buffer.
#include "compiler/graph/launches/staging.h"

typedef struct {
    const Value *value;
    int64_t stage;
} Request;

typedef struct {
    Staging *s;
    LIST(Request) pending;
    Table seen;
} Search;

static void request(Search *search, const Value *value, int stage) {
    Request key = {value, stage};
    if (table_get(&search->seen, &key, sizeof key))
        return;
    table_put(search->s->pipeline->arena, &search->seen, &key, sizeof key, search);
    LIST_PUSH(search->s->pipeline->arena, &search->pending, key);
}

// The memory that holds the value for good by the time the stage runs, if there is one.
static const Value *stored_copy(const Staging *s, const Value *value, int stage) {
    const Value *store = s->placements[value->id].store;
    const Value *memory = store ? store->args[0] : NULL;
    return store && s->placements[store->id].home < stage && !memory->in_panels &&
                   s->placements[memory->id].last_writer == store &&
                   !s->placements[memory->id].is_private
               ? memory
               : NULL;
}

// `stage` itself, or an earlier one.
static int computing_stage(const Staging *s, const Value *value, int stage) {
    const Placement *own = &s->placements[value->id];
    if (own->kept_in != NO_STAGE && own->kept_in < stage)
        return own->kept_in;
    int earlier = stage;
    if (own->is_anchor)
        earlier = own->home;
    else if (value->op == OP_LOAD)
        earlier = own->overwritten_in;
    else if (!is_tile(value) || is_derived(s, value) || !pass_is_on(s->pipeline, PASS_FUSE))
        earlier = stage;
    else if (own->follows && !own->shuffled)
        earlier = own->home;
    else if (own->cost >= CHEAP_COST && own->first_computed != NO_STAGE)
        earlier = own->first_computed;
    return earlier < stage ? earlier : stage;
}

static void serve(Search *search, const Value *value, int stage) {
    Staging *s = search->s;
    Placement *own = &s->placements[value->id];
    Need need = {value, NULL};
    int from = computing_stage(s, value, stage);
    if (from < stage || (op_is_map(value->op) && !is_derived(s, value)))
        need.source = stored_copy(s, value, stage);
    if (need.source) {
        request(search, need.source, stage);
    } else if (from < stage) {
        need.source = value;
        own->kept_in = own->kept_in == NO_STAGE || from < own->kept_in ? from : own->kept_in;
        request(search, value, from);
    } else if (own->first_computed == NO_STAGE) {
        own->first_computed = stage;
    }
    LIST_PUSH(s->pipeline->arena, &s->stages.items[stage].needs, need);
    const ValueList *operands = &s->usages[value->id].operands;
    for (int i = 0; i < operands->count && !need.source; i++)
        request(search, operands->items[i], stage);
    for (int axis = 0; axis < value->shape.rank; axis++)
        request(search, value->shape.dims[axis], stage);
}

static void serve_all(Search *search) {
    while (search->pending.count > 0) {
        Request next = search->pending.items[--search->pending.count];
        serve(search, next.value, (int)next.stage);
    }
}

void find_needs(Staging *staging) {
    Search search = {.s = staging};
    FOR_EACH_VALUE (value, staging->graph->body) {
        const Placement *own = &staging->placements[value->id];
        if (own->is_anchor && op_table[value->op].effect == EFFECT_EFFECT)
            request(&search, value, own->home);
        serve_all(&search);
    }
    // The first launch is also where a call's requirements are checked, so there is always one.
    bool has_work = search.seen.count > 0;
    if (!has_work)
        LIST_PUSH(staging->pipeline->arena, &staging->stages, (Stage){0});
    const Kernel *graph = staging->graph;
    for (int stage = 0; stage < staging->stages.count; stage++) {
        Stage *own = &staging->stages.items[stage];
        own->is_launched =
            own->needs.count > 0 || (!has_work && stage + 1 == staging->stages.count);
        for (int i = 0; own->is_launched && i < graph->requirements.count; i++)
            request(&search, graph->requirements.items[i], stage);
        serve_all(&search);
    }
}
