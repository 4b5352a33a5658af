// Working back from what varies, each value that the weights decide is either stored in the plan
// or, if that would make it larger, computed again from operands that are.
#include "compiler/graph/freeze.h"

#include "compiler/passes/passes.h"

typedef struct {
    bool needed; // by a call
    bool frozen;
    bool packed;    // a second form of it, for products
    bool is_factor; // a product reads it in whatever order it has
    Value *panels;
} Fate;

typedef struct {
    Pipeline *pipeline;
    const Usage *usages;
    Fate *fates;
    const int *bits;
    bool in_prepare;
    LIST(Value *) copies; // for the end of the prepare step: each memory, then its snapshot
} Freezer;

static bool is_wider(const Freezer *freezer, const Value *value) {
    return freezer->bits[value->id] < type_table[value->type].bits;
}

static bool varies(const Freezer *freezer, const Value *value) {
    if (freezer->usages[value->id].varies)
        return true;
    return !pass_is_on(freezer->pipeline, PASS_FREEZE) && value->op != OP_TENSOR &&
           !freezer->usages[value->id].is_plain_scalar;
}

// The matrix that every product of a batch shares, if that is how it reads its right operand.
static Value *shared_matrix(const Value *product) {
    Value *right = product->args[1];
    int batch = right->shape.rank - 2;
    if (batch == 0)
        return right;
    Value *matrix = right->op == OP_VIEW ? right->args[0] : right;
    for (int axis = 0; axis < 2 && matrix->shape.rank == 2; axis++) {
        const Index *index = &right->access->at[axis];
        if (!ir_is(index->offset, 0) || !index_steps_only_along(index, batch + axis) ||
            matrix->shape.dims[axis] != right->shape.dims[batch + axis])
            return NULL;
    }
    return matrix->shape.rank == 2 ? matrix : NULL;
}

static bool packs(Freezer *freezer, const Value *product) {
    Pipeline *pipeline = freezer->pipeline;
    const Value *matrix = shared_matrix(product);
    if (!matrix || varies(freezer, matrix) || !pipeline->options->panel_columns ||
        !pass_is_on(pipeline, PASS_PACK))
        return false;
    int64_t columns;
    const char *reason = NULL;
    if (is_wider(freezer, matrix))
        reason = "panels would be larger than the weights";
    else if (!(pipeline->options->panel_types >> matrix->type & 1))
        reason = "the CPU has no dot product for its type";
    else if (ir_is_int(matrix->shape.dims[1], &columns) &&
             columns < pipeline->options->panel_columns / 4)
        reason = "it has too few columns to fill a panel";
    pipeline->pass = PASS_PACK;
    if (reason)
        note_declined(pipeline, product->span, "%s is read as it is, since %s",
                      value_text(pipeline, matrix), reason);
    else
        note_fired(pipeline, product->span, "%s is packed once", value_text(pipeline, matrix));
    pipeline->pass = PASS_FREEZE;
    freezer->fates[matrix->id].packed |= !reason;
    return !reason;
}

static bool is_computed_again(Freezer *freezer, const Value *value) {
    bool reads_weight = value->op == OP_LOAD && value->args[0]->op == OP_TENSOR;
    bool is_view = value->op == OP_VIEW || reads_weight;
    if (ir_is_memory(value) || (value->op == OP_LOAD && !reads_weight))
        return false;
    if (freezer->usages[value->id].is_plain_scalar || value->op == OP_SPLIT ||
        value->op == OP_TEXT || (reads_weight && ir_takes_whole(value)) ||
        (is_view && freezer->fates[value->id].is_factor && access_transposes(value->access)))
        return true;
    if (!is_tile(value) || !is_wider(freezer, value))
        return false;
    if (op_is_map(value->op) && freezer->bits[value->id] > 0)
        note_declined(freezer->pipeline, value->span,
                      "weights are decoded in each call, which reads fewer bytes");
    return true;
}

static void decide(Freezer *freezer, const Value *value) {
    Fate *fate = &freezer->fates[value->id];
    bool is_call_work = varies(freezer, value) || value->op == OP_REQUIRE;
    if (!is_call_work && !fate->needed)
        return;
    fate->needed = true;
    if (!is_call_work && !is_computed_again(freezer, value)) {
        fate->frozen = true;
        if (value->op != OP_TENSOR && value->op != OP_LOAD)
            note_fired(freezer->pipeline, value->span, "%s is computed once",
                       value_text(freezer->pipeline, value));
        return;
    }
    fate->packed = is_call_work ? value->op == OP_MATMUL && packs(freezer, value) : fate->packed;
    const ValueList *operands = &freezer->usages[value->id].operands;
    for (int i = 0; i < operands->count; i++) {
        const Value *operand = operands->items[i];
        if (is_call_work && fate->packed && operand == value->args[1])
            continue;
        freezer->fates[operand->id].needed = true;
        freezer->fates[operand->id].is_factor |=
            value->op == OP_MATMUL ||
            (fate->is_factor && (value->op == OP_CAST || value->op == OP_VIEW));
    }
}

static Value *plan_tensor(Rewriter *rewriter, const Value *value, const Shape *shape) {
    const Freezer *freezer = rewriter->state;
    Builder *b = &rewriter->builder;
    const char *name = arena_printf(freezer->pipeline->arena, "plan%d",
                                    b->kernel->params.count - rewriter->old->params.count);
    return ir_tensor_param(b, name, value->type, shape,
                           freezer->in_prepare ? TILE_PARAM_OUT : TILE_PARAM_IN);
}

static void freeze_value(Rewriter *rewriter, const Value *value) {
    Freezer *freezer = rewriter->state;
    Builder *b = &rewriter->builder;
    Fate *fate = &freezer->fates[value->id];
    Value *copy = rewrite_value(rewriter, value);
    Shape shape = rewrite_shape(rewriter, &value->shape);
    if (fate->packed) {
        Shape room =
            ir_panel_room(b, value->type, &shape, freezer->pipeline->options->panel_columns);
        Access whole = ir_whole(b, &shape);
        Value *panels = plan_tensor(rewriter, value, &room);
        panels->in_panels = true;
        fate->panels = freezer->in_prepare ? ir_store(b, panels, &shape, &whole, copy)
                                           : ir_load(b, panels, &shape, &whole);
    }
    Value *tensor = fate->frozen ? plan_tensor(rewriter, value, &shape) : NULL;
    if (tensor && !freezer->in_prepare) {
        rewriter->replacements[value->id] = ir_is_memory(value) ? tensor : ir_load_whole(b, tensor);
    } else if (tensor && ir_is_memory(value)) {
        LIST_PUSH(freezer->pipeline->arena, &freezer->copies, copy);
        LIST_PUSH(freezer->pipeline->arena, &freezer->copies, tensor);
    } else if (tensor) {
        ir_store_whole(b, tensor, copy);
    }
}

static void copy_into_half(Rewriter *rewriter, const Value *value) {
    const Freezer *freezer = rewriter->state;
    const Fate *fate = &freezer->fates[value->id];
    Builder *b = &rewriter->builder;
    b->span = value->span;
    bool is_everywhere =
        op_table[value->op].effect == EFFECT_DECLARES || freezer->usages[value->id].is_plain_scalar;
    if (!freezer->in_prepare && fate->packed && varies(freezer, value)) {
        Shape shape = rewrite_shape(rewriter, &value->args[1]->shape);
        Value *panels = ir_broadcast(b, freezer->fates[shared_matrix(value)->id].panels, &shape);
        rewriter->replacements[value->id] =
            ir_matmul(b, rewrite_value(rewriter, value->args[0]), panels);
        rewriter->replacements[value->id]->name = value->name;
    } else if (is_everywhere ||
               (freezer->in_prepare ? !varies(freezer, value) : fate->needed && !fate->frozen)) {
        rewrite_copy(rewriter, value);
    }
}

static void copy_half(Rewriter *rewriter, const Block *block) {
    Freezer *freezer = rewriter->state;
    const Kernel *old = rewriter->old;
    if (block->owner) {
        rewrite_all(rewriter, block);
        return;
    }
    const Value *last_param = old->params.items[old->params.count - 1].value;
    FOR_EACH_VALUE (value, block) {
        copy_into_half(rewriter, value);
        if (value->op != OP_TENSOR && !varies(freezer, value))
            freeze_value(rewriter, value);
        for (int i = 0; value == last_param && i < old->params.count; i++)
            if (old->params.items[i].value->op == OP_TENSOR)
                freeze_value(rewriter, old->params.items[i].value);
    }
    for (int i = 0; freezer->in_prepare && i < freezer->copies.count; i += 2) {
        Builder *b = &rewriter->builder;
        b->span = freezer->copies.items[i]->span;
        ir_store_whole(b, freezer->copies.items[i + 1], ir_load_whole(b, freezer->copies.items[i]));
    }
}

Halves freeze_weights(Pipeline *pipeline, const Kernel *graph) {
    if (!kernel_has_weights(graph))
        return (Halves){NULL, graph};
    Context *context = pipeline->context;
    size_t count = (size_t)graph->value_count;
    Freezer freezer = {.pipeline = pipeline,
                       .usages = survey_graph(context, graph),
                       .fates = ARENA_ARRAY(pipeline->arena, Fate, count)};
    pipeline->pass = PASS_FREEZE;
    freezer.bits = weight_widths(pipeline->arena, graph, freezer.usages);
    FOR_EACH_VALUE_BACKWARD (value, graph->body)
        decide(&freezer, value);
    const Kernel *call = rewrite_kernel(context, graph, copy_half, &freezer);
    freezer.in_prepare = true;
    const Kernel *prepare = rewrite_kernel(context, graph, copy_half, &freezer);
    return (Halves){remove_dead_code(context, prepare), remove_dead_code(context, call)};
}
