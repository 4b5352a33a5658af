// Builds a kernel from what each stage needs. Whatever it shares with others is a parameter.
#include "compiler/graph/launches/staging.h"

#include "compiler/ir/verify.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/passes.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Staging *s;
    Sequence *sequence;
    int64_t *operands; // by id: of the buffer that holds a local or a kept value, or 0
    Value **tensors;   // by id: the stage's parameter for a kept value
    Rewriter rewriter;
    Launch launch;
    Table names;       // of the graph's dimensions, parameters and buffers
    Table param_names; // of the stage's, which may take one buffer twice
} Outliner;

static int by_position(const void *x, const void *y, void *usages) {
    const Usage *all = usages;
    return all[((const Need *)x)->value->id].position - all[((const Need *)y)->value->id].position;
}

static const char *unique_name(Arena *arena, Table *names, const char *wanted) {
    int *uses = table_get(names, wanted, strlen(wanted));
    const char *name = wanted;
    while (table_get(names, name, strlen(name)))
        name = arena_printf(arena, "%s_%d", wanted, ++*uses);
    table_put(arena, names, name, strlen(name), arena_copy(arena, &(int){1}, 1, sizeof(int)));
    return name;
}

static int64_t operand_of(Outliner *o, const Value *value) {
    Pipeline *pipeline = o->s->pipeline;
    if (op_table[value->op].effect == EFFECT_DECLARES)
        return value->slot;
    if (!o->operands[value->id]) {
        Value *memory = arena_copy(pipeline->arena, value, 1, sizeof *value);
        int number = o->sequence->buffers.count - o->sequence->plan_regions;
        memory->name =
            unique_name(pipeline->arena, &o->names,
                        memory->name ? memory->name : arena_printf(pipeline->arena, "t%d", number));
        LIST_PUSH(pipeline->arena, &o->sequence->buffers, ((SequenceBuffer){memory, 0}));
        o->operands[value->id] = o->sequence->buffers.count;
    }
    return pipeline->graph->written->params.count + o->operands[value->id] - 1;
}

static Value *add_param(Outliner *o, const Value *value, const Shape *shape) {
    Builder *b = &o->rewriter.builder;
    int64_t operand = operand_of(o, value);
    int64_t buffer = operand - o->s->pipeline->graph->written->params.count;
    const char *name =
        unique_name(o->s->pipeline->arena, &o->param_names,
                    buffer < 0 ? value->name : o->sequence->buffers.items[buffer].memory->name);
    LIST_PUSH(o->s->pipeline->arena, &o->launch.operands, operand);
    b->span = value->span;
    if (value->op == OP_SCALAR)
        return ir_scalar_param(b, name, value->type, NULL);
    Value *tensor = ir_tensor_param(b, name, value->type, shape, TILE_PARAM_INOUT);
    tensor->in_panels = value->in_panels;
    return tensor;
}

static bool is_parameter(const Outliner *o, const Value *value) {
    return value->op == OP_SCALAR ||
           (ir_is_memory(value) && !o->s->placements[value->id].is_private);
}

static void declare(Outliner *o, const Need *need, int stage) {
    Rewriter *rewriter = &o->rewriter;
    const Value *value = need->value;
    bool is_kept = need->source == value || o->s->placements[value->id].kept_in == stage;
    // A queue-level kernel declares its own tensors.
    if (ir_is_memory(value) && o->s->stages.items[stage].kind == STAGE_CALL)
        return;
    if (is_parameter(o, value) || is_kept) {
        Shape shape = rewrite_shape(rewriter, &value->shape);
        (is_kept ? o->tensors : rewriter->replacements)[value->id] = add_param(o, value, &shape);
    } else if (o->s->usages[value->id].is_plain_scalar && value->op != OP_DIM) {
        rewrite_copy(rewriter, value);
    }
}

static void copy_callee(Outliner *o, const Value *call) {
    Pipeline *pipeline = o->s->pipeline;
    const Kernel *callee = lower_joins(pipeline->context, call->callee);
    Rewriter inner = {o->rewriter.builder, callee,
                      ARENA_ARRAY(pipeline->arena, Value *, (size_t)callee->value_count),
                      rewrite_all, NULL};
    Kernel *kernel = inner.builder.kernel;
    kernel->storages = callee->storages;
    kernel->per_block = callee->per_block;
    kernel->manual_sync = callee->manual_sync;
    FOR_EACH_VALUE (value, callee->body) {
        bool is_param = (value->op == OP_TENSOR || value->op == OP_SCALAR) &&
                        callee->params.items[value->slot].value == value;
        int slot = value->slot + (value->op == OP_DIM ? callee->params.count : 0);
        if (is_param && value->op == OP_TENSOR) {
            Shape shape = rewrite_shape(&inner, &value->shape);
            o->rewriter.builder = inner.builder;
            Value *tensor = inner.replacements[value->id] = add_param(o, call->args[slot], &shape);
            kernel->params.items[tensor->slot].role = callee->params.items[slot].role;
        } else if (is_param || value->op == OP_DIM) {
            inner.replacements[value->id] = rewrite_value(&o->rewriter, call->args[slot]);
        } else {
            rewrite_copy(&inner, value);
        }
    }
}

static void compute(Outliner *o, const Need *need, int stage) {
    Rewriter *rewriter = &o->rewriter;
    Builder *b = &rewriter->builder;
    const Value *value = need->value;
    b->span = value->span;
    if (need->source) {
        Value *memory =
            need->source == value ? o->tensors[value->id] : rewrite_value(rewriter, need->source);
        rewriter->replacements[value->id] = ir_load_whole(b, memory);
    } else if (value->op == OP_CALL) {
        copy_callee(o, value);
    } else if (!is_parameter(o, value) && !o->s->usages[value->id].is_plain_scalar) {
        rewrite_copy(rewriter, value);
    }
    if (o->s->placements[value->id].kept_in == stage)
        ir_store_whole(b, o->tensors[value->id], rewrite_value(rewriter, value));
}

static void set_roles(Arena *arena, Kernel *kernel) {
    bool *is_read = ARENA_ARRAY(arena, bool, (size_t)kernel->params.count);
    bool *is_written = ARENA_ARRAY(arena, bool, (size_t)kernel->params.count);
    FOR_ALL_VALUES (value, kernel) {
        if (accesses_tensor(value, OP_LOAD))
            is_read[value->args[0]->slot] = true;
        if (accesses_tensor(value, OP_STORE))
            is_written[value->args[0]->slot] = true;
    }
    for (int i = 0; i < kernel->params.count; i++)
        if (kernel->params.items[i].role != TILE_PARAM_SCALAR)
            kernel->params.items[i].role = !is_written[i] ? TILE_PARAM_IN
                                           : is_read[i]   ? TILE_PARAM_INOUT
                                                          : TILE_PARAM_OUT;
}

static void explain_stage(Outliner *o, const Stage *stage, const Kernel *kernel) {
    static const char *const cores[] = {[STAGE_PLAIN] = "",
                                        [STAGE_PRODUCT] = " with a product",
                                        [STAGE_WRITTEN] = " with a loop",
                                        [STAGE_CALL] = ""};
    Pipeline *pipeline = o->s->pipeline;
    int maps = 0;
    int reductions = 0;
    for (int i = 0; i < stage->needs.count; i++) {
        const Need *need = &stage->needs.items[i];
        maps += !need->source && is_tile(need->value) && op_is_map(need->value->op);
        reductions += !need->source && need->value->axes;
    }
    if (stage->kind == STAGE_CALL)
        note_declined(pipeline, kernel->span, "a kernel with a queue level is launched by itself");
    else if (maps + reductions > (stage->kind == STAGE_PLAIN) && pass_is_on(pipeline, PASS_FUSE))
        note_fired(pipeline, kernel->span, "%s runs %d element-wise and %d reducing operations%s",
                   kernel->name, maps, reductions, cores[stage->kind]);
}

static void outline(Outliner *o, int index, const char *name) {
    Pipeline *pipeline = o->s->pipeline;
    const Kernel *graph = o->s->graph;
    Stage *stage = &o->s->stages.items[index];
    o->rewriter.builder =
        ir_builder(pipeline->context, name, stage->first ? stage->first->span : graph->span);
    Kernel *kernel = o->rewriter.builder.kernel;
    kernel->is_step = true;
    o->launch = (Launch){.kernel = kernel};
    o->param_names = (Table){0};
    for (int i = 0; i < graph->dims.count; i++)
        rewrite_copy(&o->rewriter, graph->dims.items[i])->name =
            unique_name(pipeline->arena, &o->param_names, graph->dims.items[i]->name);
    if (stage->needs.count > 0)
        qsort_r(stage->needs.items, (size_t)stage->needs.count, sizeof(Need), by_position,
                (void *)o->s->usages);
    for (int i = 0; i < stage->needs.count; i++)
        declare(o, &stage->needs.items[i], index);
    for (int i = 0; i < stage->needs.count; i++)
        compute(o, &stage->needs.items[i], index);
    if (stage->kind != STAGE_CALL)
        set_roles(pipeline->arena, kernel);
    ir_verify(pipeline->context, kernel, "the cut into launches");
    explain_stage(o, stage, kernel);
    LIST_PUSH(pipeline->arena, &o->sequence->launches, o->launch);
}

void outline_stages(Staging *staging, Sequence *sequence, bool is_prepare) {
    Arena *arena = staging->pipeline->arena;
    const Kernel *graph = staging->graph;
    size_t count = (size_t)graph->value_count;
    // Each stage sets every replacement that it reads, so they all share one table.
    Outliner outliner = {.s = staging,
                         .sequence = sequence,
                         .operands = ARENA_ARRAY(arena, int64_t, count),
                         .tensors = ARENA_ARRAY(arena, Value *, count),
                         .rewriter = {.old = graph,
                                      .replacements = ARENA_ARRAY(arena, Value *, count),
                                      .rewrite_block = rewrite_all}};
    FOR_EACH_VALUE (value, graph->body) {
        if (op_table[value->op].effect == EFFECT_DECLARES)
            unique_name(arena, &outliner.names, value->name);
    }
    for (int i = sequence->plan_regions; i < sequence->buffers.count; i++)
        unique_name(arena, &outliner.names, sequence->buffers.items[i].memory->name);
    for (int i = 0, number = 1; i < staging->stages.count; i++)
        if (staging->stages.items[i].is_launched)
            outline(
                &outliner, i,
                arena_printf(arena, "%s.%s%d", graph->name, is_prepare ? "prepare" : "", number++));
}
