// Gives statements their loops.
#ifndef TILEC_FUSION_STATEMENTS_SCHEDULE_H
#define TILEC_FUSION_STATEMENTS_SCHEDULE_H

#include "compiler/fusion/statements/statement.h"

typedef enum {
    THREADS_NONE,
    THREADS_NESTED, // one loop may join the parallel loop that is being opened around it
    THREADS_FREE,
} Threads;

// Appends IR with the effect of running the statements in order.
void schedule(Builder *b, StatementList statements, Threads threads);
void schedule_one(Builder *b, Statement statement, Threads threads);

// A loop over [begin, end) in strips, to be closed with ir_end.
typedef struct {
    Value *begin;
    Value *size;
} Strip;

Strip begin_strips(Builder *b, Value *begin, Value *end, Value *size, bool parallel);
StatementList strip_all(Builder *b, StatementList run, int axis, Strip strip);

// The ways to run statements that share a loop.

// Of rank 0, or of rank 1 and one extent, or one transposing copy (output.c).
void output_fused(Builder *b, StatementList run);
// Of one domain, reducing its first axis and all others but perhaps the last (reductions.c).
void schedule_reductions(Builder *b, StatementList run, Threads threads);
// Of rank 2, scanning its first axis (reductions.c).
void schedule_column_scan(Builder *b, const Statement *statement, Threads threads);
// Of rank 2, reading some memory down its columns (transposes.c).
bool statement_transposes(Builder *b, const Statement *statement);
void schedule_transposing(Builder *b, const Statement *statement, Threads threads);

#endif
