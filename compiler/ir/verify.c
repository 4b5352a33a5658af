#include "compiler/ir/verify.h"

#include "compiler/base/diagnostic.h"

#include <string.h>

// Each check returns what is wrong, or null.

typedef struct {
    const Kernel *kernel;
    const Value **defined; // by id, once its definition has been passed
    bool past_requirements;
} Verifier;

static bool is_scalar(const Value *value, Type type) {
    return value->type == type && value->shape.rank == 0 && !ir_is_memory(value);
}

static bool fits(const Value *operand, Type type, const Shape *shape) {
    return is_scalar(operand, type) ||
           (operand->type == type && !ir_is_memory(operand) && shape_equal(&operand->shape, shape));
}

static const char *check_indices(Value *const *values, int count) {
    for (int i = 0; i < count; i++)
        if (values[i] && !is_scalar(values[i], TYPE_I64))
            return "an index or extent is not an i64 scalar";
    return NULL;
}

static const char *check_operands(const Verifier *verifier, const Value *value) {
    if (value->arg_count > MAX_ARGS || value->shape.rank > MAX_RANK)
        return "too many operands or axes";
    Operands operands;
    ir_operands(value, &operands);
    for (int i = 0; i < operands.count; i++) {
        const Value *operand = operands.items[i];
        if (!operand || operand->id >= verifier->kernel->value_count ||
            verifier->defined[operand->id] != operand ||
            !block_contains(ir_scope(operand), value->block))
            return "an operand is not defined here";
    }
    return check_indices(value->shape.dims, value->shape.rank);
}

static const char *check_map(const Value *value) {
    const OpInfo *info = &op_table[value->op];
    if (value->arg_count != info->arity)
        return "wrong number of operands";
    Type type = value->args[info->arity - 1]->type;
    for (int i = 0; i < info->arity; i++)
        if (!fits(value->args[i], value->op == OP_SELECT && i == 0 ? TYPE_BOOL : type,
                  &value->shape))
            return "operands disagree in type or shape";
    if (!type_is(type, info->operand_kinds) ||
        (type_is(type, KIND_STORAGE) && !map_only_moves(value->op)))
        return "the operation does not take this type";
    if (value->op == OP_BITCAST && type_table[type].bits != type_table[value->type].bits)
        return "the widths differ";
    if (info->result != RESULT_GIVEN &&
        value->type != (info->result == RESULT_BOOL ? TYPE_BOOL : type))
        return "wrong result type";
    return NULL;
}

static const char *check_access(const Verifier *verifier, const Value *value) {
    const Value *source = value->args[0];
    if (ir_is_memory(source) != (value->op != OP_VIEW))
        return "memory and a tile are mixed up";
    if (value->access->rank != source->shape.rank)
        return "the access does not have one index for each axis";
    for (int axis = 0; axis < value->access->rank; axis++) {
        const Index *index = &value->access->at[axis];
        if (!fits(index->offset, TYPE_I64, &value->shape) || check_indices(index->steps, MAX_RANK))
            return "an offset or step has the wrong type or shape";
    }
    if (value->op != OP_STORE)
        return NULL;
    if (ir_is_read_only(verifier->kernel, source))
        return "the tensor is read-only";
    return fits(value->args[1], source->type, &value->shape)
               ? NULL
               : "the value has the wrong type or shape";
}

static const char *check_reduction(const Value *value) {
    const Value *tile = value->args[0];
    if (ir_is_memory(tile) || value->axes == 0 || value->axes >> tile->shape.rank)
        return "it does not run over axes of a tile";
    bool extreme = value->combine == OP_MIN || value->combine == OP_MAX;
    bool arithmetic = value->combine == OP_ADD || value->combine == OP_MUL;
    if (!extreme && (!arithmetic || value->op == OP_ARG_REDUCE || tile->type == TYPE_BOOL))
        return "it cannot combine elements that way";
    return NULL;
}

static const char *check_matmul(const Value *value) {
    int last = value->shape.rank - 1;
    Type type = value->args[0]->type;
    if (last < 1 || last + 2 > MAX_RANK || !matmul_takes(type))
        return "it cannot multiply this rank or type";
    Shape left = value->shape;
    Shape right = value->shape;
    left.dims[last] = right.dims[last - 1] = value->args[0]->shape.dims[last];
    return fits(value->args[0], type, &left) && fits(value->args[1], type, &right)
               ? NULL
               : "operands disagree in type or shape";
}

static const char *check_join(const Value *value) {
    int tiles = value->op == OP_CAT ? value->arg_count : 1;
    if (value->slot < 0 || value->slot >= value->shape.rank)
        return "it has no such axis";
    if (value->op == OP_PIECE && value->args[0]->op != OP_SPLIT)
        return "its operand is no split";
    for (int i = 0; i < tiles; i++) {
        Shape shape = value->shape;
        shape.dims[value->slot] = value->args[i]->shape.dims[value->slot];
        if (value->args[i]->shape.rank == 0 || !fits(value->args[i], value->type, &shape))
            return "operands disagree in type or shape";
    }
    return check_indices(value->args + tiles, value->arg_count - tiles);
}

static const char *check_jump(const Value *value) {
    for (const Value *owner = value->block->owner; owner; owner = owner->block->owner) {
        if (owner->parallel && (owner != value->target || value->op == OP_BREAK))
            return "it leaves a parallel loop";
        if (owner == value->target)
            return owner->op == OP_IF ? "its target is not a loop" : NULL;
    }
    return value->op == OP_RETURN ? NULL : "its target does not enclose it";
}

static const char *check_assertion(const Verifier *verifier, const Value *value) {
    if (value->op == OP_REQUIRE && (verifier->past_requirements || value->block->owner))
        return "it follows other work";
    int places = 0;
    for (const char *at = strchr(value->text, '%'); at; at = strchr(at + 2, '%')) {
        if (at[1] != 'd' && at[1] != '%')
            return "its message has a stray percent sign";
        places += at[1] == 'd';
    }
    if (value->op == OP_BOUND)
        return places <= 2 && fits(value->args[0], TYPE_I64, &value->shape)
                   ? check_indices(value->args + 1, 1)
                   : "its indices or message are wrong";
    if (!is_scalar(value->args[0], TYPE_BOOL) || places > value->arg_count - 1)
        return "its condition or message is wrong";
    return check_indices(value->args + 1, value->arg_count - 1);
}

static const char *check_print(const Value *value) {
    for (int i = 0; i < value->arg_count; i++) {
        const Value *item = value->args[i];
        bool printable =
            item->type == TYPE_BOOL || item->type == TYPE_I64 || item->type == TYPE_F32;
        if (item->op != OP_TEXT && (item->op != OP_LOCAL || !printable))
            return "an item is not text or a local of bool, i64 or f32";
    }
    return NULL;
}

static const char *check_intrinsic(const Intrinsic *intrinsic) {
    if (!npu_is_legal(intrinsic->opcode))
        return "the A2 has no such instruction";
    for (const NpuOperandInfo *operand = npu_op_table[intrinsic->opcode.op].operands;
         operand->kind != NPU_OPERAND_END; operand++) {
        bool is_site = operand->kind == NPU_OPERAND_UB || operand->kind == NPU_OPERAND_GM;
        const Value *memory = is_site ? intrinsic->sites[operand->role].memory : NULL;
        const Value *number = intrinsic->numbers[operand->role];
        if (memory && memory->op != (operand->kind == NPU_OPERAND_UB ? OP_BUFFER : OP_TENSOR))
            return "an address is in the wrong memory";
        if (!is_site && operand->role != NPU_ROLE_NONE &&
            (!number || !is_scalar(number, npu_operand_type(intrinsic->opcode, operand))))
            return "an operand is missing, or of the wrong type";
    }
    return NULL;
}

static const char *check_instruction(const Verifier *verifier, const Value *value) {
    switch (value->op) {
    CASE_MAP:
        return check_map(value);
    case OP_VIEW:
    case OP_LOAD:
    case OP_STORE:
        return check_access(verifier, value);
    case OP_REDUCE:
    case OP_ARG_REDUCE:
    case OP_SCAN:
        return check_reduction(value);
    case OP_MATMUL:
        return check_matmul(value);
    case OP_CAT:
    case OP_SPLIT:
    case OP_PIECE:
        return check_join(value);
    case OP_CALL:
        return value->block->owner ? "it is within a loop or branch" : NULL;
    case OP_RESHAPE:
        return ir_is_memory(value->args[0]) ? "its operand is memory" : NULL;
    case OP_QUEUE:
        return value->args[0]->op == OP_BUFFER ? NULL : "its operand is no buffer";
    case OP_INTRINSIC:
        return check_intrinsic(value->intrinsic);
    case OP_BUFFER:
    case OP_BLOCK_IDX:
    case OP_FOR:
    case OP_TILE_SHAPE:
        return check_indices(value->args, value->arg_count);
    case OP_IF:
        return is_scalar(value->args[0], TYPE_BOOL) ? NULL : "its condition is not a bool scalar";
    case OP_BREAK:
    case OP_CONTINUE:
    case OP_RETURN:
        return check_jump(value);
    case OP_BOUND:
    case OP_REQUIRE:
    case OP_ASSERT:
        return check_assertion(verifier, value);
    case OP_PRINT:
        return check_print(value);
    case OP_CONST:
    case OP_SCALAR:
    case OP_DIM:
    case OP_THREADS:
    case OP_BLOCK_NUM:
    case OP_TENSOR:
    case OP_LOCAL:
    case OP_TEXT:
    case OP_IOTA:
    case OP_LOOP:
    case OP_FUSED:
    case OP_GEMM:
        return NULL;
    }
    return "unknown operation";
}

static const char *check_block(Verifier *verifier, const Block *block, const Value **culprit) {
    FOR_EACH_VALUE (value, block) {
        *culprit = value;
        const char *fault = check_operands(verifier, value);
        if (!fault)
            fault = check_instruction(verifier, value);
        verifier->defined[value->id] = value;
        if (value->op != OP_REQUIRE && op_table[value->op].effect == EFFECT_EFFECT)
            verifier->past_requirements = true;
        if (!fault && value->body)
            fault = check_block(verifier, value->body, culprit);
        if (!fault && value->otherwise)
            fault = check_block(verifier, value->otherwise, culprit);
        if (fault)
            return fault;
    }
    return NULL;
}

bool ir_verify(Context *context, const Kernel *kernel, const char *stage) {
    Verifier verifier = {
        kernel, ARENA_ARRAY(&context->arena, const Value *, (size_t)kernel->value_count), false};
    const Value *culprit = NULL;
    const char *fault = check_block(&verifier, kernel->body, &culprit);
    if (fault)
        diag_error(context, culprit->span, "internal error: %s made a bad '%s': %s", stage,
                   op_table[culprit->op].name, fault);
    return !fault;
}
