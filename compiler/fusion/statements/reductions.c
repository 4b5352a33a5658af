// Reductions and scans down the outer axis: rows are combined into a running row, so memory is
// still read in order. For threads, the rows are cut into chunks by the sizes alone, which keeps
// the order of the sums, and so the result, the same on any number of threads.
#include "compiler/fusion/statements/schedule.h"
#include "compiler/ir/fold.h"
#include "compiler/ir/prove.h"

enum {
    CHUNK_ELEMENTS = 1 << 14, // at least
    CHUNK_ROWS = 64,          // at least, so that the partial rows stay a small part of the input
    MOST_CHUNKS = 256,
    STRIP_COLUMNS = 4096, // a running row that stays in the first cache
    NARROW_COLUMNS = 64,  // below this, several rows are folded side by side into a wide one
    FOLDED_ELEMENTS = 512,
    SCAN_COLUMNS = 512,
};

static Value *identity_of(Builder *b, const Statement *statement) {
    Type type = statement->refs[0].place->type;
    return ir_const(b, type, fold_identity(statement->combine, type));
}

static void clear_destination(Builder *b, const Statement *statement) {
    Statement fill =
        statement_fill(b, &statement->domain, statement->refs[0], identity_of(b, statement));
    for (int axis = statement->domain.rank - 1; axis >= 0; axis--)
        if (statement->reduced >> axis & 1)
            fill = statement_fix(b, &fill, axis, ir_int(b, 0));
    schedule_one(b, fill, THREADS_NONE);
}

static void accumulate_rows(Builder *b, StatementList run) {
    for (int i = 0; i < run.count; i++)
        if (!run.items[i].accumulates)
            clear_destination(b, &run.items[i]);
    Value *row = ir_begin_for(b, ir_int(b, 0), run.items[0].domain.dims[0], ir_int(b, 1), false);
    StatementList rows = {0};
    for (int i = 0; i < run.count; i++) {
        Statement statement = statement_fix(b, &run.items[i], 0, row);
        statement.accumulates = true;
        LIST_PUSH(&b->context->arena, &rows, statement);
    }
    schedule(b, rows, THREADS_NONE);
    ir_end(b);
}

// How a run's first axis is cut, and the partial results: `folds` rows of them for each chunk.
typedef struct {
    Value *columns; // null if all axes are reduced
    Value *rows_each;
    Value *folds;
    bool is_narrow;
    Place **partials; // for each statement; null if it does not reduce
} Chunks;

// The partial results from row `first` on, from a domain whose last axis is the columns.
static Ref partial_ref(Builder *b, const Chunks *chunks, int statement, Value *first, int rank) {
    Ref ref = {.place = chunks->partials[statement], .access = {1, {{.offset = first}}}};
    if (chunks->columns) {
        ref.access.at[ref.access.rank++].offset = ir_int(b, 0);
        ref.access.at[1].steps[rank - 1] = ir_int(b, 1);
    }
    return ref;
}

// Row n of a chunk goes into partial row n % folds, which makes a block of rows one long vector.
static void fold_rows(Builder *b, StatementList run, const Chunks *chunks) {
    for (int i = 0; i < run.count; i++) {
        Statement *statement = &run.items[i];
        statement->refs[0].access.at[0].steps[0] = ir_int(b, 1);
        statement->reduced = 0;
        statement->accumulates = true;
        schedule_one(b,
                     statement_fill(b, &(Shape){2, {chunks->folds, chunks->columns}},
                                    statement->refs[0], identity_of(b, statement)),
                     THREADS_NONE);
    }
    Strip block = begin_strips(b, ir_int(b, 0), run.items[0].domain.dims[0], chunks->folds, false);
    StatementList blocks = strip_all(b, run, 0, block);
    for (int i = 0; i < run.count; i++)
        blocks.items[i].refs[0] = run.items[i].refs[0];
    schedule(b, blocks, THREADS_NONE);
    ir_end(b);
}

static void reduce_chunk(Builder *b, StatementList run, const Chunks *chunks, Value *chunk) {
    const Shape *domain = &run.items[0].domain;
    Value *begin = ir_mul(b, chunk, chunks->rows_each);
    Strip rows = {begin,
                  ir_binary(b, OP_MIN, chunks->rows_each, ir_sub(b, domain->dims[0], begin))};
    StatementList parts = strip_all(b, run, 0, rows);
    for (int i = 0; i < run.count; i++) {
        if (!chunks->partials[i])
            continue;
        parts.items[i].refs[0] =
            partial_ref(b, chunks, i, ir_mul(b, chunk, chunks->folds), domain->rank);
        parts.items[i].accumulates = false;
    }
    if (chunks->is_narrow) {
        fold_rows(b, parts, chunks);
    } else if (chunks->columns) {
        Strip strip =
            begin_strips(b, ir_int(b, 0), chunks->columns, ir_int(b, STRIP_COLUMNS), true);
        accumulate_rows(b, strip_all(b, parts, domain->rank - 1, strip));
        ir_end(b);
    } else if (domain->rank == 1) {
        output_fused(b, parts);
    } else {
        accumulate_rows(b, parts);
    }
}

static void combine_partials(Builder *b, const Statement *statement, const Chunks *chunks,
                             int index) {
    Statement rows = *statement;
    while (rows.domain.rank > chunks->partials[index]->shape.rank)
        rows = statement_fix(b, &rows, 0, ir_int(b, 0));
    Statement total = statement_copy(b, &chunks->partials[index]->shape, rows.refs[0],
                                     ref_whole(b, chunks->partials[index]));
    total.combine = statement->combine;
    total.accumulates = statement->accumulates;
    total.reduced = 1;
    schedule_one(b, total, THREADS_NONE);
}

static void reduce_in_chunks(Builder *b, StatementList run, Value *columns, bool is_narrow) {
    Shape row = run.items[0].domain;
    Value *rows = row.dims[0];
    Value *one = ir_int(b, 1);
    row.dims[0] = one;
    Value *row_elements = ir_max(b, ir_element_count(b, &row), one);
    Chunks chunks = {columns, ir_ceil_div(b, ir_int(b, CHUNK_ELEMENTS), row_elements), one,
                     is_narrow, ARENA_ARRAY(&b->context->arena, Place *, (size_t)run.count)};
    if (is_narrow)
        chunks.folds = ir_ceil_div(b, ir_int(b, FOLDED_ELEMENTS), row_elements);
    if (columns)
        chunks.rows_each =
            ir_max(b, ir_mul(b, chunks.folds, ir_int(b, CHUNK_ROWS)),
                   ir_max(b, chunks.rows_each, ir_ceil_div(b, rows, ir_int(b, MOST_CHUNKS))));
    Value *count = ir_ceil_div(b, rows, chunks.rows_each);
    Shape partial = {columns ? 2 : 1, {ir_mul(b, count, chunks.folds), columns}};
    for (int i = 0; i < run.count; i++) {
        if (!run.items[i].reduced)
            continue;
        chunks.partials[i] = place_new(b, "partial", run.items[i].refs[0].place->type, &partial);
        place_declare(b, chunks.partials[i]);
    }
    reduce_chunk(b, run, &chunks, ir_begin_for(b, ir_int(b, 0), count, one, true));
    ir_end(b);
    for (int i = 0; i < run.count; i++)
        if (chunks.partials[i])
            combine_partials(b, &run.items[i], &chunks, i);
}

void schedule_reductions(Builder *b, StatementList run, Threads threads) {
    const Statement *first = &run.items[0];
    int last = first->domain.rank - 1;
    Value *columns = last > 0 && !(first->reduced >> last) ? first->domain.dims[last] : NULL;
    Value *narrow = ir_int(b, NARROW_COLUMNS);
    if (threads == THREADS_NONE) {
        accumulate_rows(b, run);
    } else if (!columns || last > 1 || prove_le(b->kernel, narrow, columns)) {
        reduce_in_chunks(b, run, columns, false);
    } else if (prove_lt(b->kernel, columns, narrow)) {
        reduce_in_chunks(b, run, columns, true);
    } else {
        ir_begin_if(b, ir_binary(b, OP_LT, columns, narrow));
        reduce_in_chunks(b, run, columns, true);
        ir_else(b);
        reduce_in_chunks(b, run, columns, false);
        ir_end(b);
    }
}

void schedule_column_scan(Builder *b, const Statement *statement, Threads threads) {
    Strip strip = begin_strips(b, ir_int(b, 0), statement->domain.dims[1], ir_int(b, SCAN_COLUMNS),
                               threads != THREADS_NONE);
    Statement columns = statement_strip(b, statement, 1, strip.begin, strip.size);
    Shape shape = {1, {strip.size}};
    Ref running = ref_whole(b, place_new(b, "running", statement->refs[0].place->type, &shape));
    place_declare(b, running.place);
    schedule_one(b, statement_fill(b, &shape, running, identity_of(b, statement)), THREADS_NONE);

    Value *index = ir_begin_for(b, ir_int(b, 0), columns.domain.dims[0], ir_int(b, 1), false);
    Statement row = statement_fix(b, &columns, 0, index);
    Statement steps[] = {statement_retarget(b, &row, running),
                         statement_copy(b, &shape, row.refs[0], running)};
    steps[0].accumulates = true;
    schedule(b, (StatementList){steps, 2, 2}, THREADS_NONE);
    ir_end(b);
    ir_end(b);
}
