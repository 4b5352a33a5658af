#include "compiler/graph/rewrites/each_value.h"

typedef struct {
    Table values;
    int *versions; // of each memory, by id: how often it has been written
} Seen;

typedef LIST(int64_t) Key;

// All that decides the value, with its operands as they are in the new graph.
static Key key_of(const Pass *pass, const Value *value) {
    Arena *arena = pass->pipeline->arena;
    const Seen *seen = pass->state;
    int64_t fields[] = {
        value->op,         value->type,
        value->rounding,   value->combine,
        value->axes,       value->slot,
        value->shape.rank, value->op == OP_LOAD ? seen->versions[value->args[0]->id] : 0};
    Key key = {0};
    for (int i = 0; i < COUNT_OF(fields); i++)
        LIST_PUSH(arena, &key, fields[i]);
    Operands operands;
    ir_operands(value, &operands);
    for (int i = 0; i < operands.count; i++)
        LIST_PUSH(arena, &key, rewrite_value(pass->rewriter, operands.items[i])->id);
    for (int axis = 0; value->access && axis < value->access->rank; axis++) {
        int64_t moves = 0;
        for (int along = 0; along < MAX_RANK; along++)
            moves |= (int64_t)(value->access->at[axis].steps[along] != NULL) << along;
        LIST_PUSH(arena, &key, moves);
    }
    return key;
}

static bool visit(Pass *pass, const Value *value) {
    Seen *seen = pass->state;
    const ValueList *written = &pass->usages[value->id].written;
    for (int i = 0; i < written->count; i++)
        seen->versions[written->items[i]->id]++;
    // The builder shares scalar maps. Equal splits stay apart, so that each has its own pieces.
    bool is_scalar_read =
        value->shape.rank == 0 && (value->axes || value->op == OP_LOAD || value->op == OP_VIEW);
    if ((!is_tile(value) && !is_scalar_read) || value->op == OP_SPLIT)
        return false;
    Key key = key_of(pass, value);
    size_t bytes = (size_t)key.count * sizeof(int64_t);
    Value *earlier = table_get(&seen->values, key.items, bytes);
    if (!earlier) {
        table_put(pass->pipeline->arena, &seen->values, key.items, bytes,
                  rewrite_copy(pass->rewriter, value));
        return true;
    }
    replace_value(pass, value, earlier);
    pass->pipeline->fired = true;
    if (value->name || value->axes || value->op == OP_MATMUL)
        note_fired(pass->pipeline, value->span, "%s has been computed already",
                   value_text(pass->pipeline, value));
    return true;
}

const Kernel *remove_duplicates(Pipeline *pipeline, const Kernel *graph) {
    Seen seen = {.versions = ARENA_ARRAY(pipeline->arena, int, (size_t)graph->value_count)};
    return rewrite_each_value(&(Pass){pipeline, visit, .state = &seen}, graph);
}
