// Walks a kernel, copying its scalars and control flow, and collects statements until something
// needs their results.
#include "compiler/fusion/expression.h"
#include "compiler/fusion/fusion.h"
#include "compiler/fusion/pins.h"
#include "compiler/fusion/products/products.h"
#include "compiler/fusion/statements/dependence.h"
#include "compiler/passes/passes.h"

#include <limits.h>
#include <string.h>

// Scheduling compares statements in pairs, so this keeps compile time linear.
enum {
    MOST_PENDING = 96,
    MOST_PLANS = 4
};

typedef struct {
    const ProductUnit *unit;
    const PinInfo *pins;
    bool *recomputed;
    Place **places;        // by old id
    StatementList pending; // not yet scheduled
    ValueList undeclared;  // locals and pinned values since the last flush
    ValueList waiting;     // scalars that depend on a pending statement
    int parallel_depth;
} Extractor;

static Arena *arena_of(const Rewriter *rewriter) {
    return &rewriter->builder.context->arena;
}

// Schedules what is pending ahead of the instruction at `position`.
static void flush(Rewriter *rewriter, int position) {
    Extractor *extractor = rewriter->state;
    Builder *b = &rewriter->builder;
    for (int i = 0; i < extractor->undeclared.count; i++) {
        const Value *value = extractor->undeclared.items[i];
        Place *place = extractor->places[value->id];
        if (extractor->pins[value->id].reach < position && value->shape.rank > 0)
            continue;
        place_declare(b, place);
        if (value->op == OP_LOCAL)
            rewriter->replacements[value->id] = place->memory;
    }
    schedule_with_products(b, extractor->unit, extractor->pending,
                           extractor->parallel_depth ? THREADS_NONE : THREADS_FREE);
    for (int i = 0; i < extractor->waiting.count; i++) {
        const Value *value = extractor->waiting.items[i];
        if (op_is_map(value->op))
            rewrite_copy(rewriter, value);
        else
            rewriter->replacements[value->id] =
                ir_load_whole(b, extractor->places[value->id]->memory);
    }
    extractor->pending.count = extractor->undeclared.count = extractor->waiting.count = 0;
}

static void add_pending(Rewriter *rewriter, Statement statement) {
    Extractor *extractor = rewriter->state;
    for (int i = 0; i < statement.ref_count; i++)
        if (statement.refs[i].place)
            statement.refs[i].place->uses++;
    LIST_PUSH(arena_of(rewriter), &extractor->pending, statement);
}

static Place *new_place(Rewriter *rewriter, const Value *value) {
    Shape shape = rewrite_shape(rewriter, &value->shape);
    return place_new(&rewriter->builder, value->name, value->type, &shape);
}

static void add_pin(Rewriter *rewriter, Value *value) {
    Extractor *extractor = rewriter->state;
    Place *place = new_place(rewriter, value);
    if (extractor->pins[value->id].pin == PIN_SHARED)
        place->recomputed = &extractor->recomputed[value->id];
    add_pending(rewriter, statement_for_pin(rewriter, extractor->places, value, place));
    extractor->places[value->id] = place;
    LIST_PUSH(arena_of(rewriter), &extractor->undeclared, value);
    if (value->shape.rank == 0)
        LIST_PUSH(arena_of(rewriter), &extractor->waiting, value);
}

static void add_store(Rewriter *rewriter, const Value *store) {
    const Extractor *extractor = rewriter->state;
    Builder *b = &rewriter->builder;
    if (store->args[0]->in_panels)
        flush(rewriter, extractor->pins[store->id].position);
    Statement statement = statement_for_store(rewriter, extractor->places, store);
    if (store->args[0]->in_panels) {
        schedule_packing(b, extractor->unit, &statement);
        return;
    }
    if (statement.domain.rank > 0 && statement_reads_own_output(b, &statement)) {
        Ref output = statement.refs[0];
        Ref staged = ref_whole(b, place_new(b, NULL, output.place->type, &statement.domain));
        add_pending(rewriter, statement_retarget(b, &statement, staged));
        statement = statement_copy(b, &statement.domain, output, staged);
    }
    add_pending(rewriter, statement);
}

static bool is_waiting(const Rewriter *rewriter, const Value *value) {
    return value->shape.rank == 0 && !ir_is_memory(value) && !rewrite_value(rewriter, value);
}

// Whether a waiting scalar is among the operands from the `first` on.
static bool reads_waiting(const Rewriter *rewriter, const Value *value, int first) {
    Operands operands;
    ir_operands(value, &operands);
    for (int i = first; i < operands.count; i++)
        if (is_waiting(rewriter, operands.items[i]))
            return true;
    return false;
}

static bool is_pending_output(const Extractor *extractor, const Value *memory) {
    for (int i = 0; i < extractor->pending.count; i++)
        if (extractor->pending.items[i].refs[0].place == extractor->places[memory->id])
            return true;
    return false;
}

// An instruction that is neither a tile nor a store runs now. Checks may overtake pending
// statements: nothing is promised of the outputs of a kernel that fails.
static void copy_eagerly(Rewriter *rewriter, Value *value) {
    Extractor *extractor = rewriter->state;
    bool is_check = value->op == OP_ASSERT || value->op == OP_REQUIRE;
    bool must_wait = op_table[value->op].effect == EFFECT_EFFECT && !is_check;
    if (value->op == OP_LOAD)
        must_wait = is_pending_output(extractor, value->args[0]) ||
                    !rewrite_value(rewriter, value->args[0]);
    if (must_wait || reads_waiting(rewriter, value, 0))
        flush(rewriter, extractor->pins[value->id].position);
    extractor->parallel_depth += value->parallel;
    Value *copy = rewrite_copy(rewriter, value);
    extractor->parallel_depth -= value->parallel;
    if (value->op == OP_TENSOR) {
        extractor->places[value->id] = new_place(rewriter, value);
        extractor->places[value->id]->memory = copy;
    }
}

static void extract_value(Rewriter *rewriter, Value *value) {
    Extractor *extractor = rewriter->state;
    const PinInfo *info = &extractor->pins[value->id];
    bool is_deferred = value->op == OP_STORE || value->op == OP_LOCAL || value->op == OP_VIEW ||
                       value->axes || (value->shape.rank > 0 && value->op != OP_TENSOR);
    if (!is_deferred) {
        if (op_is_map(value->op) && reads_waiting(rewriter, value, 0))
            LIST_PUSH(arena_of(rewriter), &extractor->waiting, value);
        else if (value->op != OP_TILE_SHAPE) // vector loops need no cut
            copy_eagerly(rewriter, value);
        return;
    }
    if (reads_waiting(rewriter, value, value->arg_count))
        flush(rewriter, info->position);
    rewriter->builder.span = value->span;
    if (value->op == OP_STORE) {
        add_store(rewriter, value);
    } else if (value->op == OP_LOCAL) {
        extractor->places[value->id] = new_place(rewriter, value);
        LIST_PUSH(arena_of(rewriter), &extractor->undeclared, value);
    } else if (info->pin != PIN_NONE || value->shape.rank == 0) {
        add_pin(rewriter, value);
    }
}

static void extract_block(Rewriter *rewriter, const Block *block) {
    const Extractor *extractor = rewriter->state;
    FOR_EACH_VALUE (value, block) {
        if (extractor->pending.count + extractor->waiting.count >= MOST_PENDING)
            flush(rewriter, extractor->pins[value->id].position);
        extract_value(rewriter, value);
    }
    flush(rewriter, INT_MAX);
}

// A plan may find that a value pinned for sharing would be as large as a tensor. The next plan
// computes it again instead.
Kernel *fuse_kernel(Context *context, const Kernel *kernel, const ProductUnit *unit) {
    Arena *arena = &context->arena;
    kernel = shrink_to_rows(context, kernel);
    kernel = expand_arg_reductions(context, hoist_invariant_reductions(context, kernel));
    kernel = merge_groups(context, unroll_short_reductions(context, kernel));
    kernel = remove_dead_code(context, kernel);
    kernel = find_parallel_loops(context, kernel);
    size_t count = (size_t)kernel->value_count;
    bool *recomputed = ARENA_ARRAY(arena, bool, count);
    for (int plan = 1;; plan++) {
        Extractor extractor = {.unit = unit,
                               .pins = choose_pins(context, kernel, recomputed),
                               .recomputed = arena_copy(arena, recomputed, count, sizeof(bool)),
                               .places = ARENA_ARRAY(arena, Place *, count)};
        const Kernel *fused = rewrite_kernel(context, kernel, extract_block, &extractor);
        if (plan == MOST_PLANS || memcmp(recomputed, extractor.recomputed, count) == 0)
            return remove_dead_code(context, fused);
        recomputed = extractor.recomputed;
    }
}
