// Within one block, a read of memory that was stored whole is a view of the stored value.
#include "compiler/graph/rewrites.h"
#include "compiler/ir/walk.h"

typedef struct {
    const Value *store; // the last, if it was whole
    Value *copy;        // of that store, while nothing has read what it wrote
} Contents;

typedef struct {
    Pipeline *pipeline;
    const Usage *usages;
    Contents *contents; // by the id of a memory
} Forwarding;

// Whatever an instruction and its body touch has to be in memory.
static void expose(Forwarding *forwarding, const Value *outer) {
    FOR_EACH_INNER (value, outer) {
        for (int i = 0; i < value->arg_count; i++) {
            Contents *contents = &forwarding->contents[value->args[i]->id];
            contents->copy = NULL;
            if (value->op == OP_STORE || value->op == OP_CALL)
                contents->store = NULL;
        }
    }
}

// An author stores a transpose to have it turned once. Freezing does that for weights.
static bool is_stored_on_purpose(const Forwarding *forwarding, const Value *store) {
    const Value *value = store->args[1];
    return value->access && access_transposes(value->access) && !store->args[0]->of_graph &&
           (value->block->owner || forwarding->usages[value->id].varies);
}

static bool forward_load(Rewriter *rewriter, const Value *load) {
    Forwarding *forwarding = rewriter->state;
    const Value *memory = load->args[0];
    const Value *store = forwarding->contents[memory->id].store;
    if (!store || store->block != load->block || is_stored_on_purpose(forwarding, store))
        return false;
    Builder *b = &rewriter->builder;
    b->span = load->span;
    Shape whole = rewrite_shape(rewriter, &memory->shape);
    Shape shape = rewrite_shape(rewriter, &load->shape);
    Access access = rewrite_access(rewriter, load->access);
    Value *stored = ir_broadcast(b, rewrite_value(rewriter, store->args[1]), &whole);
    Value *read = rewriter->replacements[load->id] = ir_view(b, stored, &shape, &access);
    if (is_tile(read) && !read->name)
        read->name = load->name;
    forwarding->pipeline->fired = true;
    if (memory->of_graph)
        note_fired(forwarding->pipeline, memory->span, "%s needs no memory of its own",
                   value_text(forwarding->pipeline, memory));
    return true;
}

static void forward_block(Rewriter *rewriter, const Block *block) {
    Forwarding *forwarding = rewriter->state;
    FOR_EACH_VALUE (value, block) {
        if (value->op == OP_LOAD && forward_load(rewriter, value))
            continue;
        if (value->op != OP_STORE || !ir_takes_whole(value)) {
            expose(forwarding, value);
            rewrite_copy(rewriter, value);
            continue;
        }
        // In a loop, a jump may come between the two stores.
        Contents *contents = &forwarding->contents[value->args[0]->id];
        if (contents->copy && !block->owner && contents->store->block == block) {
            ir_unlink(contents->copy);
            forwarding->pipeline->fired = true;
        }
        *contents = (Contents){value, rewrite_copy(rewriter, value)};
    }
}

const Kernel *forward_stores(Pipeline *pipeline, const Kernel *graph) {
    Forwarding forwarding = {pipeline, survey_graph(pipeline->context, graph),
                             ARENA_ARRAY(pipeline->arena, Contents, (size_t)graph->value_count)};
    return rewrite_kernel(pipeline->context, graph, forward_block, &forwarding);
}
