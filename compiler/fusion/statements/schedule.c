// The first statement picks a loop, and those after it join while they can. A later one that
// cannot, but is independent of all that have, runs ahead of the loop.
#include "compiler/fusion/statements/schedule.h"

#include "compiler/fusion/statements/dependence.h"
#include "compiler/fusion/statements/layout.h"
#include "compiler/ir/prove.h"

enum {
    STRIP_ELEMENTS = 4096,
    SMALL_WORK = 1 << 15, // elements times cost, below which a second thread cannot help
};

typedef enum {
    LOOP_NONE, // scalar work
    LOOP_VECTOR,
    LOOP_OUTER,
    LOOP_SCATTER,
    LOOP_REDUCTION,
    LOOP_SCAN,
    LOOP_TRANSPOSE,
} LoopKind;

typedef struct {
    LoopKind kind;
    StatementList statements;
    LIST(int) axes; // along which each statement runs
} Run;

static LoopKind loop_kind(Builder *b, const Statement *statement) {
    if (statement->domain.rank < 2)
        return statement->domain.rank ? LOOP_VECTOR : LOOP_NONE;
    if (ref_gathers(&statement->refs[0]))
        return LOOP_SCATTER;
    if (statement_transposes(b, statement))
        return LOOP_TRANSPOSE;
    if (layout_outer_axis(b, statement) >= 0)
        return LOOP_OUTER;
    return statement->scanned ? LOOP_SCAN : LOOP_REDUCTION;
}

static bool aligns_with_run(Builder *b, const Run *run, const Statement *statement, int axis) {
    if (statement->domain.dims[axis] != run->statements.items[0].domain.dims[run->axes.items[0]])
        return false;
    for (int i = 0; i < run->statements.count; i++)
        if (!statements_align(b, &run->statements.items[i], run->axes.items[i], statement, axis))
            return false;
    return true;
}

static bool is_independent(Builder *b, const Run *run, const Statement *statement) {
    for (int i = 0; i < run->statements.count; i++)
        if (!statements_independent(b, &run->statements.items[i], statement))
            return false;
    return true;
}

// The axis along which a statement can join the run, or -1.
static int joining_axis(Builder *b, const Run *run, const Statement *statement) {
    const Statement *first = &run->statements.items[0];
    LoopKind kind = loop_kind(b, statement);
    if (run->kind == LOOP_VECTOR && kind == LOOP_VECTOR)
        return aligns_with_run(b, run, statement, 0) ? 0 : -1;
    if (run->kind == LOOP_REDUCTION && kind == LOOP_REDUCTION)
        return shape_equal(&first->domain, &statement->domain) &&
                       first->reduced == statement->reduced && is_independent(b, run, statement)
                   ? 0
                   : -1;
    if (run->kind != LOOP_OUTER || (kind != LOOP_OUTER && kind != LOOP_VECTOR) ||
        ref_gathers(&statement->refs[0]))
        return -1;
    for (int axis = 0; axis < statement->domain.rank - (kind == LOOP_OUTER); axis++)
        if (!((statement->reduced | statement->scanned) >> axis & 1) &&
            aligns_with_run(b, run, statement, axis))
            return axis;
    return -1;
}

static void join(Builder *b, Run *run, const Statement *statement, int axis) {
    LIST_PUSH(&b->context->arena, &run->statements, *statement);
    LIST_PUSH(&b->context->arena, &run->axes, axis);
}

// Takes statements from `*next` on.
static Run take_run(Builder *b, StatementList statements, int *next, StatementList *ahead) {
    const Statement *first = &statements.items[(*next)++];
    Run run = {.kind = loop_kind(b, first)};
    join(b, &run, first, run.kind == LOOP_OUTER ? layout_outer_axis(b, first) : 0);
    int ahead_count = 0;
    for (int i = *next; run.kind != LOOP_NONE && i < statements.count; i++) {
        const Statement *statement = &statements.items[i];
        int axis = joining_axis(b, &run, statement);
        if (axis >= 0) {
            join(b, &run, statement, axis);
            *next = i + 1;
            ahead_count = ahead->count;
        } else if (is_independent(b, &run, statement)) {
            LIST_PUSH(&b->context->arena, ahead, *statement);
        } else {
            break;
        }
    }
    ahead->count = ahead_count; // those after the last to join can stay where they are
    return run;
}

Strip begin_strips(Builder *b, Value *begin, Value *end, Value *size, bool parallel) {
    Value *index = ir_begin_for(b, begin, end, size, parallel);
    return (Strip){index, ir_min(b, size, ir_sub(b, end, index))};
}

StatementList strip_all(Builder *b, StatementList run, int axis, Strip strip) {
    StatementList strips = {0};
    for (int i = 0; i < run.count; i++)
        LIST_PUSH(&b->context->arena, &strips,
                  statement_strip(b, &run.items[i], axis, strip.begin, strip.size));
    return strips;
}

static void declare_places(Builder *b, StatementList run) {
    for (int i = 0; i < run.count; i++)
        for (int r = 0; r < run.items[i].ref_count; r++)
            if (run.items[i].refs[r].place)
                place_declare(b, run.items[i].refs[r].place);
}

// Whether all uses of a place are in the run, and each is like its first there: on `axis`, or on
// all axes if that is -1. Then no iteration sees what another leaves in it.
static bool is_private(const Run *run, const Place *place, int axis) {
    const Ref *first = NULL;
    int uses = 0;
    for (int i = 0; i < run->statements.count; i++) {
        const Statement *statement = &run->statements.items[i];
        for (int r = 0; r < statement->ref_count; r++) {
            const Ref *ref = &statement->refs[r];
            if (ref->place != place)
                continue;
            first = first ? first : ref;
            bool alike = axis < 0 ? refs_coincide(first, ref) && !(r == 0 && statement->reduced)
                                  : ref_follows(ref, axis, run->axes.items[i]) &&
                                        ir_is(ref->access.at[axis].offset, 0) &&
                                        ir_is(ref->access.at[axis].steps[run->axes.items[i]], 1);
            uses += alike;
        }
    }
    return uses == place->uses;
}

// Makes the refs to `place` point to a new one without `axis`.
static void contract(Builder *b, StatementList rows, const Place *place, int axis) {
    Place *smaller = arena_copy(&b->context->arena, place, 1, sizeof(Place));
    smaller->shape.rank--;
    for (int later = axis; later < smaller->shape.rank; later++)
        smaller->shape.dims[later] = place->shape.dims[later + 1];
    for (int i = 0; i < rows.count; i++) {
        for (int r = 0; r < rows.items[i].ref_count; r++) {
            Ref *ref = &rows.items[i].refs[r];
            if (ref->place != place)
                continue;
            ref->place = smaller;
            ref->access.rank--;
            for (int later = axis; later < ref->access.rank; later++) {
                ref->access.at[later] = ref->access.at[later + 1];
                ref->gathers[later] = ref->gathers[later + 1];
            }
            unsigned earlier = (1U << axis) - 1;
            ref->spills = (ref->spills & earlier) | (ref->spills >> 1 & ~earlier);
        }
    }
}

typedef struct {
    Place *place;
    int axis; // that an iteration needs one index of; -1 if it needs no memory at all
} Contraction;

typedef LIST(Contraction) Contractions;

// Declares the places that outlive an iteration of the run's loop, and lists the others.
static Contractions find_contractions(Builder *b, const Run *run) {
    Contractions found = {0};
    for (int i = 0; i < run->statements.count; i++) {
        Contraction output = {run->statements.items[i].refs[0].place, -1};
        if (output.place->memory)
            continue;
        bool is_own = run->kind == LOOP_VECTOR && is_private(run, output.place, -1);
        while (run->kind == LOOP_OUTER && !is_own && ++output.axis < output.place->shape.rank)
            is_own = is_private(run, output.place, output.axis);
        if (is_own)
            LIST_PUSH(&b->context->arena, &found, output);
        else
            place_declare(b, output.place);
    }
    return found;
}

static void schedule_outer(Builder *b, const Run *run, Threads threads) {
    Contractions contractions = find_contractions(b, run);
    Value *extent = run->statements.items[0].domain.dims[run->axes.items[0]];
    bool parallel = threads != THREADS_NONE && run->kind == LOOP_OUTER;
    Value *index = ir_begin_for(b, ir_int(b, 0), extent, ir_int(b, 1), parallel);
    StatementList rows = {0};
    for (int i = 0; i < run->statements.count; i++)
        LIST_PUSH(&b->context->arena, &rows,
                  statement_fix(b, &run->statements.items[i], run->axes.items[i], index));
    for (int i = 0; i < contractions.count; i++)
        contract(b, rows, contractions.items[i].place, contractions.items[i].axis);
    schedule(b, rows, parallel ? THREADS_NESTED : THREADS_NONE);
    ir_end(b);
}

// Rows that follow each other in every memory are one long row, however short each is.
static bool schedule_merged(Builder *b, const Run *run, Threads threads) {
    StatementList merged = {0};
    const Statement *first = &run->statements.items[0];
    for (int i = 0; i < run->statements.count; i++) {
        Statement statement = run->statements.items[i];
        if (!shape_equal(&statement.domain, &first->domain) ||
            !statement_merge_last(b, &statement, &statement))
            return false;
        int last = statement.domain.rank - 1;
        for (int earlier = 0; earlier < i; earlier++)
            if (!statements_align(b, &merged.items[earlier], last, &statement, last))
                return false;
        LIST_PUSH(&b->context->arena, &merged, statement);
    }
    schedule(b, merged, threads);
    return true;
}

static void schedule_vector(Builder *b, const Run *run, Threads threads) {
    StatementList statements = run->statements;
    Value *extent = statements.items[0].domain.dims[0];
    bool in_order = false;
    bool reduces = false;
    for (int i = 0; i < statements.count; i++) {
        in_order |= statements.items[i].scanned || ref_gathers(&statements.items[i].refs[0]);
        reduces |= statements.items[i].reduced != 0;
    }
    find_contractions(b, run);
    if (threads == THREADS_NONE || in_order || (reduces && threads != THREADS_FREE) ||
        prove_upper_bound(b->kernel, extent) <= STRIP_ELEMENTS) {
        output_fused(b, statements);
    } else if (reduces) {
        schedule_reductions(b, statements, threads);
    } else {
        Strip strip = begin_strips(b, ir_int(b, 0), extent, ir_int(b, STRIP_ELEMENTS), true);
        output_fused(b, strip_all(b, statements, 0, strip));
        ir_end(b);
    }
}

static bool is_small(const Builder *b, StatementList statements) {
    double work = 0;
    for (int i = 0; i < statements.count; i++)
        work += (double)prove_size_bound(b->kernel, &statements.items[i].domain) *
                statement_cost(&statements.items[i]);
    return work < SMALL_WORK;
}

static void schedule_run(Builder *b, const Run *run, Threads threads) {
    const Statement *first = &run->statements.items[0];
    b->span = first->span;
    if (threads != THREADS_NONE && is_small(b, run->statements))
        threads = THREADS_NONE;
    if (run->kind != LOOP_VECTOR && run->kind != LOOP_OUTER)
        declare_places(b, run->statements);
    switch (run->kind) {
    case LOOP_NONE:
        output_fused(b, run->statements);
        break;
    case LOOP_VECTOR:
        schedule_vector(b, run, threads);
        break;
    case LOOP_OUTER:
    case LOOP_SCATTER:
        if (!schedule_merged(b, run, threads))
            schedule_outer(b, run, threads);
        break;
    case LOOP_REDUCTION:
        schedule_reductions(b, run->statements, threads == THREADS_FREE ? threads : THREADS_NONE);
        break;
    case LOOP_SCAN:
        schedule_column_scan(b, first, threads);
        break;
    case LOOP_TRANSPOSE:
        schedule_transposing(b, first, threads);
        break;
    }
}

void schedule(Builder *b, StatementList statements, Threads threads) {
    for (int i = 0; i < statements.count; i++)
        statements.items[i] = layout_normalize(b, &statements.items[i]);
    for (int next = 0; next < statements.count;) {
        StatementList ahead = {0};
        Run run = take_run(b, statements, &next, &ahead);
        if (threads == THREADS_NESTED && run.statements.count < statements.count)
            threads = THREADS_NONE;
        schedule(b, ahead, threads);
        schedule_run(b, &run, threads);
    }
}

void schedule_one(Builder *b, Statement statement, Threads threads) {
    schedule(b, (StatementList){&statement, 1, 1}, threads);
}
