#include "compiler/graph/freeze.h"
#include "compiler/graph/launches.h"
#include "compiler/graph/rewrites.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/passes.h"

enum {
    MOST_ROUNDS = 8
};

const char *const graph_pass_names[PASS_COUNT] = {
#define PASS(id, name, summary) name,
#include "compiler/graph/passes.def"
#undef PASS
};

typedef const Kernel *(*Rewrite)(Pipeline *pipeline, const Kernel *graph);

// Whether the pass changed the graph.
static bool run_pass(Pipeline *pipeline, GraphPass pass, Rewrite rewrite, const Kernel **graph) {
    if (!pass_is_on(pipeline, pass))
        return false;
    pipeline->pass = pass;
    pipeline->fired = false;
    const Kernel *next = rewrite(pipeline, *graph);
    if (!pipeline->fired ||
        !ir_verify(pipeline->context, next,
                   arena_printf(pipeline->arena, "the pass %s", graph_pass_names[pass])))
        return false;
    // Passes count a value's users, and must not find those that an earlier one replaced.
    *graph = remove_dead_code(pipeline->context, next);
    return true;
}

static const Kernel *rewrite_graph(Pipeline *pipeline, const Kernel *graph) {
    graph = hoist_requirements(pipeline, graph);
    run_pass(pipeline, PASS_DEAD_WORK, remove_dead_work, &graph);
    // A `var` in a loop's body would keep it from being raised.
    run_pass(pipeline, PASS_FORWARD_STORES, forward_stores, &graph);
    for (int round = 0; round < MOST_ROUNDS; round++)
        if (!run_pass(pipeline, PASS_RAISE_LOOPS, raise_loops, &graph))
            break;
    run_pass(pipeline, PASS_FORWARD_STORES, forward_stores, &graph);
    bool changed = true;
    for (int round = 0; round < MOST_ROUNDS && changed; round++) {
        run_pass(pipeline, PASS_DUPLICATES, remove_duplicates, &graph);
        changed = run_pass(pipeline, PASS_MERGE_LINEARS, merge_linears, &graph);
        changed |= run_pass(pipeline, PASS_COLLAPSE, collapse_joins, &graph);
        changed |= run_pass(pipeline, PASS_CANCEL, cancel_joins, &graph);
        changed |= run_pass(pipeline, PASS_SINK_SPLIT, sink_splits, &graph);
    }
    run_pass(pipeline, PASS_DIRECT_WRITES, write_directly, &graph);
    return graph;
}

const Graph *graph_compile(Context *context, const Kernel *checked, const GraphOptions *options) {
    Arena *arena = &context->arena;
    int errors = context->error_count;
    Graph *graph = ARENA_NEW(arena, Graph);
    Pipeline pipeline = {.context = context, .arena = arena, .options = options, .graph = graph};
    graph->written = checked;
    graph->rewritten = rewrite_graph(&pipeline, checked);
    Kernel *lowered = arena_copy(arena, graph->rewritten, 1, sizeof(Kernel));
    lowered->sequence = plan_launches(&pipeline, freeze_weights(&pipeline, graph->rewritten));
    graph->lowered = lowered;
    return context->error_count == errors ? graph : NULL;
}

bool graph_has_calls(const Kernel *checked) {
    FOR_EACH_VALUE (value, checked->body) {
        if (value->op == OP_CALL)
            return true;
    }
    return false;
}
