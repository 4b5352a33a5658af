// Computes waiting values and keeps them on chip, or explains why they do not fit.
#include "compiler/base/diagnostic.h"
#include "compiler/ir/print.h"
#include "compiler/ir/prove.h"
#include "compiler/tiling/tiler.h"

int64_t size_bound(const Tiler *t, const Value *old) {
    return prove_size_bound(t->rewriter->old, &old->shape);
}

bool is_bounded(const Tiler *t, const Value *old) {
    for (int i = 0; i < old->shape.rank; i++)
        if (prove_upper_bound(t->rewriter->old, old->shape.dims[i]) == UNBOUNDED)
            return false;
    return size_bound(t, old) != UNBOUNDED;
}

bool fits_one_tile(const Tiler *t, const Value *old) {
    return old->shape.rank <= 2 && is_bounded(t, old) &&
           size_bound(t, old) <= t->options->tile_elements;
}

// The bounds that would let `old` fit one tile, as a user would state them.
static const char *remedy(const Tiler *t, const Value *old, const char *otherwise) {
    Arena *arena = &t->context->arena;
    const char *clauses = NULL;
    const char *extent = NULL;
    int64_t room = 4096;
    int unbounded = 0;
    for (int i = 0; i < old->shape.rank; i++) {
        int64_t bound = prove_upper_bound(t->rewriter->old, old->shape.dims[i]);
        if (bound == UNBOUNDED)
            unbounded++;
        else if (bound > 0)
            room /= bound;
    }
    if (!unbounded)
        return arena_printf(arena, "it is too large; %s",
                            otherwise ? otherwise : "work on it in `tiles(...)`");
    long long size = room ? 1LL << (63 - __builtin_clzll((uint64_t)room)) / unbounded : 1;
    for (int i = 0; i < old->shape.rank; i++) {
        if (prove_upper_bound(t->rewriter->old, old->shape.dims[i]) != UNBOUNDED)
            continue;
        extent = ir_requirable_text(t->context, old->shape.dims[i]);
        if (!extent)
            return arena_printf(arena,
                                "its size has no bound; limit what the size is computed from, with "
                                "`minimum` or `maximum`, or %s",
                                otherwise ? otherwise : "work in `tiles(...)`");
        bool said = false;
        for (int earlier = 0; earlier < i; earlier++)
            said |= old->shape.dims[earlier] == old->shape.dims[i];
        if (!said)
            clauses = clauses ? arena_printf(arena, "%s && %s <= %lld", clauses, extent, size)
                              : arena_printf(arena, "%s <= %lld", extent, size);
    }
    if (!otherwise)
        otherwise = arena_printf(arena, "work in `tiles(%s, %lld)`", extent, size);
    return arena_printf(arena, "its size has no bound; add `requires %s`, or %s", clauses,
                        otherwise);
}

bool refuse(Tiler *t, Span span, const Value *old, const char *why, const char *otherwise) {
    diag_error(t->context, span, "%s, so %s must stay on chip, but %s", why,
               ir_type_text(t->context, old->type, &old->shape), remedy(t, old, otherwise));
    t->refused = true;
    return false;
}

Value *declare_local(Tiler *t, const Value *old, const char *why) {
    if (!is_bounded(t, old)) {
        refuse(t, old->span, old, why, NULL);
        return NULL;
    }
    Shape shape = rewrite_shape(t->rewriter, &old->shape);
    if (shape.rank > 2) {
        Shape leading = old->shape;
        leading.rank--;
        int64_t rows = prove_size_bound(t->rewriter->old, &leading);
        shape = (Shape){2, {ir_int(t->builder, rows), shape.dims[leading.rank]}};
    }
    t->builder->span = old->span;
    return ir_local(t->builder, old->name, old->type, &shape);
}

// A kept tile cannot be put together from axes that a reshape has split.
static bool keeps_its_axes(const Group *g) {
    const Position *position = g->roots.items[0]->position;
    for (int i = 0; i < position->rank; i++)
        if (__builtin_popcount(subscript_axes(&position->at[i])) > 1)
            return false;
    return true;
}

bool keep_value(Tiler *t, const Value *old) {
    if (computed_value(t, old))
        return true;
    Statements statements = {.kept = old};
    Group group;
    Plans plans;
    if (fits_one_tile(t, old) && plan_statements(t, &statements, &group, &plans) &&
        keeps_its_axes(&group)) {
        t->rewriter->replacements[old->id] = emit_group(&group, &plans);
        return true;
    }
    statements.local = declare_local(t, old, "this value is needed later");
    if (!statements.local)
        return false;
    if (!plan_statements(t, &statements, &group, &plans)) {
        diag_error(t->context, old->span,
                   "this expression runs along more than %d axes; store a part of it first",
                   MAX_AXES);
        t->refused = true;
        return false;
    }
    emit_group(&group, &plans);
    t->rewriter->replacements[old->id] =
        old->shape.rank ? statements.local : ir_load_whole(t->builder, statements.local);
    return true;
}

bool keep_a_reduction(const Group *g) {
    for (int i = 0; i < g->nodes.count; i++) {
        const Value *old = g->nodes.items[i]->origin;
        if (g->nodes.items[i]->inner && old->op != OP_SCAN && fits_one_tile(g->tiler, old))
            return keep_value(g->tiler, old);
    }
    return false;
}

static bool is_invariant(const Tiler *t, const Value *old, const bool *invariant) {
    if (!old->shape.rank || !fits_one_tile(t, old))
        return false;
    if (old->op == OP_LOAD) // a part of a tensor may be out of range until the loop runs
        return ir_is_read_only(t->rewriter->old, old->args[0]) && ir_takes_whole(old);
    for (int i = 0; i < old->arg_count; i++)
        if (!invariant[old->args[i]->id] && !computed_value(t, old->args[i]))
            return false;
    return op_is_map(old->op);
}

static void keep_invariants_of(Tiler *t, const Block *block, bool *invariant) {
    FOR_EACH_VALUE (old, block) {
        invariant[old->id] = is_invariant(t, old, invariant);
        for (int i = 0; i < old->arg_count && !invariant[old->id]; i++)
            if (invariant[old->args[i]->id])
                keep_value(t, old->args[i]);
        if (old->body)
            keep_invariants_of(t, old->body, invariant);
        if (old->otherwise)
            keep_invariants_of(t, old->otherwise, invariant);
    }
}

void keep_invariants(Tiler *t, const Value *loop) {
    keep_invariants_of(t, loop->body,
                       ARENA_ARRAY(&t->context->arena, bool, t->rewriter->old->value_count));
}
