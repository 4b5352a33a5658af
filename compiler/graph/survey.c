#include "compiler/graph/survey.h"

#include "compiler/ir/sequence.h"
#include "compiler/ir/signature.h"
#include "compiler/ir/walk.h"

#include <limits.h>
#include <sys/param.h>

typedef struct {
    Context *context;
    const Kernel *graph;
    Usage *usages;
    const Value **last_writer; // by id
} Survey;

static void add_write(Survey *survey, const Value *statement, Value *memory) {
    if (memory->block->owner || survey->last_writer[memory->id] == statement)
        return;
    survey->last_writer[memory->id] = statement;
    LIST_PUSH(&survey->context->arena, &survey->usages[statement->id].written, memory);
}

static void add_uses(Survey *survey, Value *statement, const Value *value) {
    Arena *arena = &survey->context->arena;
    Operands operands;
    ir_operands(value, &operands);
    for (int i = 0; i < operands.count; i++) {
        Value *operand = operands.items[i];
        ValueList *users = &survey->usages[operand->id].users;
        if (operand->block->owner || operand == statement ||
            (users->count && users->items[users->count - 1] == statement))
            continue;
        LIST_PUSH(arena, users, statement);
        LIST_PUSH(arena, &survey->usages[statement->id].operands, operand);
    }
    survey->usages[statement->id].prints |= value->op == OP_PRINT;
    for (int i = 0; value->op == OP_PRINT && i < value->arg_count; i++)
        survey->usages[value->args[i]->id].prints |= value->args[i]->op == OP_LOCAL;
    if (value->op == OP_STORE)
        add_write(survey, statement, value->args[0]);
    for (int i = 0; value->callee && i < value->callee->params.count; i++)
        if (value->callee->params.items[i].role == TILE_PARAM_OUT ||
            value->callee->params.items[i].role == TILE_PARAM_INOUT)
            add_write(survey, statement, value->args[i]);
}

// A scalar that comes from data may be an index, which an assert guards.
static void classify(const Survey *survey, const Value *value) {
    Usage *usage = &survey->usages[value->id];
    bool is_scalar = value->shape.rank == 0 && !ir_is_memory(value);
    usage->is_plain_scalar = is_scalar && (value->op == OP_CONST || op_is_map(value->op) ||
                                           op_table[value->op].effect == EFFECT_DECLARES);
    usage->is_movable = is_tile(value) || (is_scalar && type_is(value->type, KIND_FLOAT) &&
                                           op_table[value->op].effect == EFFECT_PURE);
    for (int i = 0; i < usage->operands.count; i++) {
        const Usage *operand = &survey->usages[usage->operands.items[i]->id];
        usage->is_plain_scalar &= operand->is_plain_scalar;
        usage->is_movable &= operand->is_movable;
    }
    usage->is_movable |= usage->is_plain_scalar || ir_is_read_only(survey->graph, value);
}

static void mark_known(Usage *usages, const Value *extent) {
    usages[extent->id].varies = false;
    for (int i = 0; i < extent->arg_count; i++)
        mark_known(usages, extent->args[i]);
}

static void find_varying_inputs(const Survey *survey) {
    const Kernel *graph = survey->graph;
    bool has_weights = kernel_has_weights(graph);
    FOR_EACH_VALUE (value, graph->body) {
        Usage *usage = &survey->usages[value->id];
        usage->varies = !has_weights || usage->prints ||
                        op_table[value->op].effect == EFFECT_DECLARES ||
                        !signature_takes_shape(survey->context, &value->shape);
    }
    for (int i = 0; i < graph->params.count; i++) {
        const Value *param = graph->params.items[i].value;
        if (!graph->params.items[i].is_weight)
            continue;
        survey->usages[param->id].varies = false;
        for (int axis = 0; axis < param->shape.rank; axis++)
            mark_known(survey->usages, param->shape.dims[axis]);
    }
}

// A local is frozen in its last state, so it varies if what varies reads an earlier one.
static bool spread_varying(const Survey *survey, bool *is_read) {
    bool goes_back = false;
    FOR_EACH_VALUE (value, survey->graph->body) {
        Usage *usage = &survey->usages[value->id];
        is_read[value->id] = false;
        for (int i = 0; i < usage->operands.count; i++)
            usage->varies |= survey->usages[usage->operands.items[i]->id].varies;
        for (int i = 0; i < usage->written.count; i++) {
            int id = usage->written.items[i]->id;
            bool varies = usage->varies || is_read[id];
            goes_back |= varies && !survey->usages[id].varies;
            survey->usages[id].varies |= varies;
        }
        for (int i = 0; i < usage->operands.count && usage->varies; i++)
            is_read[usage->operands.items[i]->id] = true;
    }
    return goes_back;
}

const Usage *survey_graph(Context *context, const Kernel *graph) {
    size_t count = (size_t)graph->value_count;
    Survey survey = {context, graph, ARENA_ARRAY(&context->arena, Usage, count),
                     ARENA_ARRAY(&context->arena, const Value *, count)};
    int position = 0;
    FOR_EACH_VALUE (value, graph->body) {
        survey.usages[value->id].position = position++;
        FOR_EACH_INNER (inner, value)
            add_uses(&survey, value, inner);
        classify(&survey, value);
    }
    find_varying_inputs(&survey);
    bool *is_read = ARENA_ARRAY(&context->arena, bool, count);
    while (spread_varying(&survey, is_read)) {
    }
    return survey.usages;
}

static bool counts_groups(const Value *indices) {
    while (indices->op == OP_VIEW || indices->op == OP_BOUND)
        indices = indices->args[0];
    return indices->shape.rank > 0 && (indices->op == OP_DIV || indices->op == OP_SHR);
}

bool repeats_elements(const Value *value) {
    if (!value->access)
        return false;
    for (int axis = 0; axis < value->access->rank; axis++)
        if (counts_groups(value->access->at[axis].offset))
            return true;
    return !access_is_gather(value->access) && ir_stands_still(value);
}

int bits_to_compute(const Value *value, const Usage *usage, const int *bits) {
    if (value->op == OP_IOTA || repeats_elements(value))
        return 0;
    bool is_cheap = op_is_map(value->op)
                        ? op_table[value->op].cost <= op_table[OP_DIV].cost
                        : value->op == OP_VIEW || value->op == OP_RESHAPE || value->op == OP_BOUND;
    if (!is_cheap)
        return INT_MAX;
    int total = 0;
    for (int i = 0; i < usage->operands.count; i++)
        total += is_tile(usage->operands.items[i]) ? bits[usage->operands.items[i]->id] : 0;
    return total;
}

const int *weight_widths(Arena *arena, const Kernel *graph, const Usage *usages) {
    int *bits = ARENA_ARRAY(arena, int, (size_t)graph->value_count);
    FOR_EACH_VALUE (value, graph->body) {
        if (!is_tile(value))
            continue;
        int from = value->op == OP_SPLIT || value->op == OP_PIECE
                       ? bits[value->args[0]->id]
                       : bits_to_compute(value, &usages[value->id], bits);
        // A vector is too small for its width to matter.
        bool is_small = value->shape.rank == 1 && op_is_map(value->op) && value->type != TYPE_I64;
        bits[value->id] =
            is_small ? type_table[value->type].bits : MIN(from, type_table[value->type].bits);
    }
    return bits;
}
