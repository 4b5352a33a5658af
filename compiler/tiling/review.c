// Decides which waiting values are computed ahead of their users and kept on chip: those whose
// memory is about to change, and small ones that would otherwise be computed again.
#include "compiler/base/diagnostic.h"
#include "compiler/tiling/tiler.h"

#include <stdlib.h>

// What one review has learnt of an old value.
typedef struct Visit {
    int review;
    bool traced;
    bool considered;
    bool kept;
    const Value *needed_by; // the last kept value or store that was found to be made from it
    bool shared;            // the stores under review need it too
    bool premature;         // it reads what one of them writes, so cannot be computed before them
    const Value *spoiler;   // the one that overwrites what it reads
} Visit;

// A look at the waiting values before some stores run.
typedef struct {
    Tiler *tiler;
    Value *const *stores;
    int store_count;
    bool all_shared;
    ValueList keeps;
    const Value *spoiler; // the store that overwrites `lost`
    const Value *lost;    // must be kept, and cannot be
} Review;

// The operands that a waiting value may itself be waiting for.
typedef struct {
    int count;
    Value *items[MAX_RANK + 3];
} Sources;

static Sources sources_of(const Tiler *t, const Value *old) {
    Sources sources = {0};
    for (int i = 0; i < old->arg_count; i++)
        if (!computed_value(t, old->args[i]))
            sources.items[sources.count++] = old->args[i];
    for (int i = 0; old->access && i < old->access->rank; i++)
        if (!computed_value(t, old->access->at[i].offset))
            sources.items[sources.count++] = old->access->at[i].offset;
    return sources;
}

static Visit *visit(const Review *review, const Value *old) {
    Tiler *t = review->tiler;
    Visit *visit = &t->visits[old->id];
    if (visit->review != t->visit_count)
        *visit = (Visit){.review = t->visit_count, .shared = review->all_shared};
    return visit;
}

static void mark_shared(const Review *review, const Value *old) {
    Sources sources = sources_of(review->tiler, old);
    for (int i = 0; i < sources.count; i++) {
        Visit *source = visit(review, sources.items[i]);
        if (!source->shared) {
            source->shared = true;
            mark_shared(review, sources.items[i]);
        }
    }
}

static const Visit *trace_loads(const Review *review, const Value *old) {
    const Tiler *t = review->tiler;
    Visit *found = visit(review, old);
    if (found->traced)
        return found;
    found->traced = true;
    for (int i = 0; old->op == OP_LOAD && i < review->store_count; i++) {
        const Value *store = review->stores[i];
        if (!accesses_overlap(t, old, store))
            continue;
        if (t->lifetimes[store->id].position < t->lifetimes[old->id].position)
            found->premature = true;
        else
            found->spoiler = store;
    }
    Sources sources = sources_of(t, old);
    for (int i = 0; i < sources.count; i++) {
        const Visit *source = trace_loads(review, sources.items[i]);
        found->premature |= source->premature;
        if (!found->spoiler)
            found->spoiler = source->spoiler;
    }
    return found;
}

static bool worth_keeping(const Tiler *t, const Value *old) {
    if (old->op == OP_VIEW || old->op == OP_RESHAPE || old->op == OP_IOTA)
        return false;
    return fits_one_tile(t, old) && (old->op != OP_LOAD || t->lifetimes[old->id].used_whole);
}

static void add_keep(Review *review, Value *old) {
    visit(review, old)->kept = true;
    LIST_PUSH(&review->tiler->context->arena, &review->keeps, old);
}

// Each kept value is computed by itself, so what it shares with another, or with the stores, is
// kept as well.
static void keep_common_sources(Review *review, const Value *old, const Value *kept) {
    Sources sources = sources_of(review->tiler, old);
    for (int i = 0; i < sources.count; i++) {
        Value *source = sources.items[i];
        Visit *found = visit(review, source);
        if (found->kept || found->needed_by == kept)
            continue;
        if (found->needed_by && worth_keeping(review->tiler, source)) {
            add_keep(review, source);
            continue;
        }
        found->needed_by = kept;
        keep_common_sources(review, source, kept);
    }
}

// Keeps a value that is needed after the stores or, where that is better, what it is made from.
static void consider(Review *review, Value *old) {
    const Tiler *t = review->tiler;
    Visit *found = visit(review, old);
    if (found->considered)
        return;
    found->considered = true;
    trace_loads(review, old);
    bool stretches = (old->op == OP_VIEW || old->op == OP_RESHAPE) &&
                     size_bound(t, old->args[0]) <= size_bound(t, old);
    bool keep =
        found->spoiler ? is_bounded(t, old) && !stretches : found->shared && worth_keeping(t, old);
    if (keep && !found->premature) {
        add_keep(review, old);
        return;
    }
    for (int i = 0; old->op == OP_LOAD && found->spoiler && i < review->store_count; i++)
        if (accesses_overlap(t, old, review->stores[i])) {
            review->lost = old;
            review->spoiler = found->spoiler;
        }
    Sources sources = sources_of(t, old);
    for (int i = 0; i < sources.count; i++)
        consider(review, sources.items[i]);
}

static Review begin_review(Tiler *t, Value *const *stores, int store_count, bool all_shared) {
    if (!t->visits)
        t->visits = ARENA_ARRAY(&t->context->arena, Visit, t->rewriter->old->value_count);
    t->visit_count++;
    return (Review){t, stores, store_count, .all_shared = all_shared};
}

// Considers the values made before position `made` that are used after position `used`.
static void consider_waiting(Review *review, int made, int used) {
    Tiler *t = review->tiler;
    for (int i = 0; i < t->waiting.count; i++) {
        Value *old = t->waiting.items[i];
        const Lifetime *lifetime = &t->lifetimes[old->id];
        if (lifetime->position < made && lifetime->last_use > used && !computed_value(t, old))
            consider(review, old);
    }
}

static int compare_positions(const void *a, const void *b, void *tiler) {
    const Lifetime *lifetimes = ((const Tiler *)tiler)->lifetimes;
    return lifetimes[(*(Value *const *)a)->id].position -
           lifetimes[(*(Value *const *)b)->id].position;
}

// `y[ids] += x` reads every element before it writes one, which a loop need not.
static void suggest_a_loop(const Review *review) {
    if (review->spoiler->op == OP_STORE && access_is_gather(review->spoiler->access) &&
        access_equal(review->spoiler->access, review->lost->access))
        diag_note(review->tiler->context, review->spoiler->span,
                  "a loop such as `for i in 0..N { y[ids[i]] += x[i]; }` needs no bound, and "
                  "updates a repeated index each time");
}

static bool end_review(Review *review, const char *why) {
    Tiler *t = review->tiler;
    if (review->lost) {
        const char *name = review->lost->args[0]->name;
        refuse(t, review->spoiler->span, review->lost,
               arena_printf(&t->context->arena, "this overwrites elements of '%s' %s",
                            name ? name : "a variable", why),
               "copy them to another tensor first");
        diag_note(t->context, review->lost->span, "they are read here");
        suggest_a_loop(review);
        return false;
    }
    if (review->keeps.count)
        qsort_r(review->keeps.items, review->keeps.count, sizeof(Value *), compare_positions, t);
    for (int i = 0; i < review->keeps.count; i++)
        if (!keep_value(t, review->keeps.items[i]))
            return false;
    return true;
}

static int stores_before(const Tiler *t, int position) {
    int low = 0;
    for (int high = t->stores.count; low < high;) {
        int middle = low + (high - low) / 2;
        if (t->lifetimes[t->stores.items[middle]->id].position < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool keep_before_block(Tiler *t, const Value *owner) {
    Lifetime span = t->lifetimes[owner->id];
    int first = stores_before(t, span.position);
    int end = stores_before(t, span.end + 1);
    bool repeats = owner->op == OP_FOR || owner->op == OP_LOOP;
    Review review = begin_review(t, end ? t->stores.items + first : NULL, end - first, repeats);
    // A branch looks after the values that die inside it.
    consider_waiting(&review, span.position, repeats ? span.position : span.end);
    return end_review(&review, "that are needed later");
}

bool keep_before_stores(Tiler *t, const Statements *statements, bool insist) {
    Review review = begin_review(t, statements->stores, statements->store_count, false);
    for (int i = 0; i < statements->store_count; i++)
        mark_shared(&review, statements->stores[i]);
    int last = t->lifetimes[statements->stores[statements->store_count - 1]->id].position;
    consider_waiting(&review, last, last);
    for (int i = review.keeps.count - 1; i >= 0; i--)
        keep_common_sources(&review, review.keeps.items[i], review.keeps.items[i]);
    for (int i = 0; i < statements->store_count; i++)
        keep_common_sources(&review, statements->stores[i], statements->stores[0]);
    return (insist || !review.lost) && end_review(&review, "that are needed later");
}

bool keep_operands(Tiler *t, const Value *store) {
    Value *stores[] = {(Value *)store};
    Review review = begin_review(t, stores, 1, false);
    Sources sources = sources_of(t, store);
    for (int i = 0; i < sources.count; i++)
        consider(&review, sources.items[i]);
    return end_review(&review, "while it still needs them");
}
