#include "compiler/graph/rewrites.h"

#include "compiler/passes/passes.h"

static void mark_spans(Arena *arena, Table *spans, const Kernel *graph) {
    FOR_EACH_VALUE (value, graph->body) {
        const int64_t key[] = {(intptr_t)value->span.source, value->span.begin, value->op};
        table_put(arena, spans, key, sizeof key, value);
    }
}

const Kernel *remove_dead_work(Pipeline *pipeline, const Kernel *graph) {
    const Kernel *live = remove_dead_code(pipeline->context, graph);
    const Usage *usages = survey_graph(pipeline->context, graph);
    Table spans = {0};
    mark_spans(pipeline->arena, &spans, live);
    // The checker leaves unused values of its own, but those have no name.
    FOR_EACH_VALUE (value, graph->body) {
        const int64_t key[] = {(intptr_t)value->span.source, value->span.begin, value->op};
        bool is_work = op_is_map(value->op) || value->axes || value->op == OP_MATMUL;
        if (is_work && is_tile(value) && value->name && usages[value->id].users.count == 0 &&
            !table_get(&spans, key, sizeof key))
            note_fired(pipeline, value->span, "nothing uses %s", value_text(pipeline, value));
    }
    pipeline->fired = true;
    return live;
}
