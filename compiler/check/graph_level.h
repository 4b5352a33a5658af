// What differs in a graph: a kernel's outputs come back as results, and short loops are unrolled.
#ifndef TILEC_CHECK_GRAPH_LEVEL_H
#define TILEC_CHECK_GRAPH_LEVEL_H

#include "compiler/check/checker.h"

static inline bool in_graph(const Checker *c) {
    return c->frame->symbol->decl->kind == DECL_GRAPH;
}

// graph/launches.c: a kernel with a queue level cannot be inlined, so it is compiled by itself.
bool routine_has_queue_level(Checker *c, const Symbol *routine);
// Comes in place of the body of the frame's kernel, once its parameters are bound.
bool launch_routine(Checker *c, Span call);

// graph/unroll.c: false if the loop has to stay one.
bool unroll_loop(Checker *c, const Stmt *stmt);

#endif
