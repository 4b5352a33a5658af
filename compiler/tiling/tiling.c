// Walks a kernel, letting tile values wait and gathering the stores that can share their loops.
#include "compiler/base/diagnostic.h"
#include "compiler/passes/passes.h"
#include "compiler/tiling/tiler.h"

enum {
    MAX_FUSED_STORES = 12,
    MAX_BATCHED_LOOPS = 4,
    MAX_CHAIN = 2000, // later stages recurse along a chain
};

// The stores of a block that have not been emitted yet.
typedef struct {
    int count;
    Value *stores[MAX_FUSED_STORES];
} Pending;

// Fusing pays when one store's loops lie within the other's, and no reduction has to be repeated.
static bool fuses_well(const Group *g, const Plans *plans) {
    for (int i = 0; i < g->roots.count && !g->independent; i++)
        for (int k = 0; k < i; k++) {
            Axes a = g->roots.items[i]->axes;
            Axes b = g->roots.items[k]->axes;
            if ((a & ~b) && (b & ~a))
                return false;
        }
    return !repeats_work(g, &plans->items[plans->count - 1]);
}

static bool try_stores(Tiler *t, Value *const *stores, int count, bool choosy) {
    Statements statements = {.stores = stores, .store_count = count};
    Group group;
    Plans plans;
    if (count > 1 && (!plan_statements(t, &statements, &group, &plans) ||
                      (choosy && !fuses_well(&group, &plans))))
        return false;
    // What is kept is no longer computed in the group, so the plan is made afterwards.
    if (!keep_before_stores(t, &statements, false) ||
        !plan_statements(t, &statements, &group, &plans))
        return false;
    if (count == 1 && repeats_work(&group, &plans.items[plans.count - 1]) &&
        keep_a_reduction(&group))
        return try_stores(t, stores, count, choosy);
    emit_group(&group, &plans);
    return true;
}

// Emits as many of the first stores as can be fused, and returns how many.
static int emit_leading_stores(Tiler *t, Value *const *stores, int count) {
    for (int choosy = 1; choosy >= 0; choosy--)
        for (int fused = count; fused > 0 && !t->refused; fused--)
            if (try_stores(t, stores, fused, choosy))
                return fused;
    Statements first = {.stores = stores, .store_count = 1};
    if (!t->refused && keep_before_stores(t, &first, true) && keep_operands(t, stores[0]) &&
        !try_stores(t, stores, 1, false)) {
        diag_error(t->context, stores[0]->span,
                   "this statement runs along more than %d axes; store a part of it first",
                   MAX_AXES);
        t->refused = true;
    }
    return 1;
}

static void forget_values_dead_at(Tiler *t, const Value *old) {
    int live = 0;
    for (int i = 0; i < t->waiting.count; i++)
        if (t->lifetimes[t->waiting.items[i]->id].last_use >= t->lifetimes[old->id].position)
            t->waiting.items[live++] = t->waiting.items[i];
    t->waiting.count = live;
}

static void flush(Tiler *t, Pending *pending) {
    for (int done = 0; done < pending->count && !t->refused;) {
        forget_values_dead_at(t, pending->stores[done]);
        done += emit_leading_stores(t, pending->stores + done, pending->count - done);
    }
    pending->count = 0;
}

// The scalars that must be known before any element of `old` can be asked for.
static void layout_scalars(const Value *old, Operands *scalars) {
    scalars->count = 0;
    for (int i = 0; i < old->shape.rank; i++) {
        scalars->items[scalars->count++] = old->shape.dims[i];
        for (int k = 0; old->access && k < old->access->rank; k++)
            if (old->access->at[k].steps[i])
                scalars->items[scalars->count++] = old->access->at[k].steps[i];
    }
    if (old->op == OP_BOUND)
        scalars->items[scalars->count++] = old->args[1];
}

static bool all_computed(const Tiler *t, const Operands *operands) {
    for (int i = 0; i < operands->count; i++)
        if (!computed_value(t, operands->items[i]))
            return false;
    return true;
}

static void compute_now(Tiler *t, Pending *pending, const Operands *operands) {
    if (all_computed(t, operands))
        return;
    flush(t, pending);
    for (int i = 0; i < operands->count && !t->refused; i++)
        keep_value(t, operands->items[i]);
}

// Whether it is a scalar that needs no tile and none of the pending stores.
static bool is_ready_scalar(const Tiler *t, const Pending *pending, const Value *old) {
    Operands operands;
    ir_operands(old, &operands);
    for (int i = 0; i < operands.count; i++)
        if (operands.items[i]->shape.rank && !ir_is_memory(operands.items[i]))
            return false;
    for (int i = 0; old->op == OP_LOAD && i < pending->count; i++)
        if (accesses_overlap(t, old, pending->stores[i]))
            return false;
    if (old->op == OP_LOAD && old->args[0]->op == OP_LOCAL && old->args[0]->shape.rank > 2)
        return false;
    return !old->shape.rank && old->op != OP_RESHAPE && all_computed(t, &operands);
}

static bool chain_is_short(Tiler *t, const Value *old) {
    Operands operands;
    ir_operands(old, &operands);
    int *chain = &t->lifetimes[old->id].chain;
    for (int i = 0; i < operands.count; i++)
        if (t->lifetimes[operands.items[i]->id].chain >= *chain)
            *chain = t->lifetimes[operands.items[i]->id].chain + 1;
    return *chain <= MAX_CHAIN;
}

// Whether a parallel loop holds only values and stores, or values and one such loop. Its trips can
// then be batched as one more axis of the stores.
static bool gather_loop(Tiler *t, Value *loop, Statements *statements, Pending *body) {
    if (loop->op != OP_FOR || !loop->parallel || !ir_is(loop->args[2], 1) ||
        !computed_value(t, loop->args[0]) || !computed_value(t, loop->args[1]) ||
        statements->loops.count == MAX_BATCHED_LOOPS)
        return false;
    LIST_PUSH(&t->context->arena, &statements->loops, loop);
    bool loads_written = false;
    FOR_EACH_VALUE (old, loop->body) {
        Operands scalars;
        layout_scalars(old, &scalars);
        if (!all_computed(t, &scalars) || old->op == OP_LOCAL || !chain_is_short(t, old))
            return false;
        // The inner loop's promise of independence does not cover what is read outside it.
        loads_written |= old->op == OP_LOAD && !ir_is_read_only(t->rewriter->old, old->args[0]);
        if (old->op == OP_STORE && body->count < MAX_FUSED_STORES)
            body->stores[body->count++] = old;
        else if (op_table[old->op].effect != EFFECT_PURE)
            return !old->next && !body->count && !loads_written &&
                   gather_loop(t, old, statements, body);
    }
    return body->count > 0;
}

static bool batch_loop(Tiler *t, Value *loop) {
    Pending body = {0};
    Statements statements = {.stores = body.stores};
    if (!gather_loop(t, loop, &statements, &body))
        return false;
    statements.store_count = body.count;
    Group group;
    Plans plans;
    if (!plan_statements(t, &statements, &group, &plans))
        return false;
    emit_group(&group, &plans);
    return true;
}

static void tile_effect(Tiler *t, Pending *pending, Value *old) {
    // A check may come before the stores that precede it, as a failed launch promises no results.
    if (old->op != OP_ASSERT && op_table[old->op].effect == EFFECT_EFFECT)
        flush(t, pending);
    if (old->op == OP_TILE_SHAPE) {
        t->tile_shape = old;
        return;
    }
    Operands operands;
    ir_operands(old, &operands);
    compute_now(t, pending, &operands);
    if ((old->body || is_device_step(old)) && !t->refused) {
        forget_values_dead_at(t, old);
        keep_before_block(t, old);
    }
    if (t->refused || batch_loop(t, old))
        return;
    if (old->op == OP_FOR || old->op == OP_LOOP)
        keep_invariants(t, old);
    rewrite_copy(t->rewriter, old);
}

static void tile_value(Tiler *t, Pending *pending, Value *old) {
    Operands scalars;
    layout_scalars(old, &scalars);
    compute_now(t, pending, &scalars);
    if (t->refused)
        return;
    if (old->op == OP_STORE) {
        pending->stores[pending->count++] = old;
        if (pending->count == MAX_FUSED_STORES)
            flush(t, pending);
    } else if (old->op == OP_LOCAL) {
        const char *why = old->name
                              ? arena_printf(&t->context->arena, "'%s' is a variable", old->name)
                              : "this value is built in steps";
        t->rewriter->replacements[old->id] = declare_local(t, old, why);
    } else if (is_ready_scalar(t, pending, old)) {
        rewrite_copy(t->rewriter, old);
    } else if (chain_is_short(t, old)) {
        LIST_PUSH(&t->context->arena, &t->waiting, old);
    } else {
        diag_error(t->context, old->span,
                   "this ends a chain of more than %d operations on tiles; store an intermediate "
                   "result, or use a loop",
                   MAX_CHAIN);
        t->refused = true;
    }
}

static void tile_block(Rewriter *rewriter, const Block *block) {
    Tiler *t = rewriter->state;
    t->rewriter = rewriter;
    t->builder = &rewriter->builder;
    const Value *outer_tile_shape = t->tile_shape;
    Pending pending = {0};
    for (Value *old = block->first; old && !t->refused; old = old->next) {
        if (old->op == OP_STORE || op_table[old->op].effect == EFFECT_PURE)
            tile_value(t, &pending, old);
        else
            tile_effect(t, &pending, old);
    }
    flush(t, &pending);
    t->tile_shape = outer_tile_shape;
}

Kernel *cut_into_tiles(Context *context, const Kernel *kernel, const TilingOptions *options) {
    kernel = remove_dead_code(context, forward_variables(context, kernel));
    Tiler tiler = {.context = context, .options = options};
    trace_lifetimes(&tiler, kernel);
    Kernel *tiled = rewrite_kernel(context, kernel, tile_block, &tiler);
    return tiler.refused ? NULL : remove_dead_code(context, tiled);
}
