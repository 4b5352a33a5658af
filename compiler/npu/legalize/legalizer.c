#include "compiler/npu/legalize/legalizer.h"

#include "compiler/npu/legalize/legalize.h"

enum {
    MAX_ARITY = 3
};

Type integer_type(TypeKind kind, int bits) {
    Type type = 0;
    while (type < TYPE_NONE && (type_table[type].kind != kind || type_table[type].bits != bits))
        type++;
    return type;
}

Type exact_float_type(Type type) {
    if (type == TYPE_F16 || type_bytes(type) == 1)
        return TYPE_F16;
    return type_bytes(type) == 2 ? TYPE_F32 : type;
}

Value *flip_unsigned(Legalizer *l, Value *x) {
    Value *flipped = legal_with(l, OP_ADD, legal_bitcast(l, x, TYPE_I32), INT32_MIN);
    return x->type == TYPE_U32 ? flipped : legal_bitcast(l, flipped, TYPE_U32);
}

Value *native_map(Legalizer *l, Op op, Type type, Rounding rounding, Value *const *args) {
    Builder *b = l->builder;
    int key[3 + MAX_ARITY] = {op, type, rounding};
    for (int i = 0; i < MAX_ARITY && i < op_table[op].arity; i++)
        key[3 + i] = args[i]->id;
    Value *value = table_get(&l->tiles, key, sizeof key);
    if (!value || !block_contains(ir_scope(value), b->block)) {
        value = ir_map(b, op, type, rounding, args);
        table_put(&b->context->arena, &l->tiles, key, sizeof key, value);
    }
    return value;
}

Value *native_unary(Legalizer *l, Op op, Value *x) {
    return native_map(l, op, x->type, ROUND_TRUNC, (Value *[]){x, x, x});
}

Value *native_binary(Legalizer *l, Op op, Value *x, Value *y) {
    Type type = op_table[op].result == RESULT_BOOL ? TYPE_BOOL : x->type;
    return native_map(l, op, type, ROUND_TRUNC, (Value *[]){x, y, y});
}

static Value *lower(Legalizer *l, Op op, Type type, Rounding rounding, Value *const *args) {
    Value *x = args[0];
    Value *y = args[op_table[op].arity > 1];
    if (op_is_maths(op))
        return lower_maths(l, op, x, y);
    switch (op) {
    case OP_AND ... OP_NOT:
        return lower_logic(l, op, x, y);
    case OP_SHL:
    case OP_SHR:
        return lower_shift(l, op, x, y);
    case OP_EQ ... OP_GE:
        return lower_comparison(l, op, x, y);
    case OP_SELECT:
        return lower_select(l, x, y, args[2]);
    case OP_CAST:
        return lower_cast(l, x, type, rounding);
    case OP_BITCAST:
        return native_map(l, op, type, rounding, x->op == OP_BITCAST ? x->args : args);
    default:
        return lower_arithmetic(l, op, x, y);
    }
}

// Whether it reads all of its source, and more than once.
static bool is_broadcast(const Value *value) {
    if (value->op != OP_VIEW)
        return false;
    const Shape *source = &value->args[0]->shape;
    int stretched = value->shape.rank;
    for (int axis = 0; axis < source->rank; axis++) {
        const Index *index = &value->access->at[axis];
        int steps = 0;
        for (int along = 0; along < value->shape.rank; along++) {
            if (!index->steps[along])
                continue;
            if (!ir_is(index->steps[along], 1) || value->shape.dims[along] != source->dims[axis])
                return false;
            steps++;
        }
        if (!ir_is(index->offset, 0) || steps != !ir_is(source->dims[axis], 1))
            return false;
        stretched -= steps;
    }
    return stretched > 0;
}

// Works on a row or column before it is broadcast, if every tile operand is one; else gives null.
// Bools are packed bits, which cost more to broadcast than to compute.
static Value *map_before_broadcast(Legalizer *l, Op op, Type type, Rounding rounding,
                                   Value *const *args) {
    const Value *view = NULL;
    Value *sources[MAX_ARITY] = {args[0], args[1], args[2]};
    for (int i = 0; i < MAX_ARITY && i < op_table[op].arity; i++) {
        if (args[i]->shape.rank == 0)
            continue;
        view = view ? view : args[i];
        if (!is_broadcast(args[i]) || !access_equal(args[i]->access, view->access) ||
            !shape_equal(&args[i]->args[0]->shape, &view->args[0]->shape))
            return NULL;
        sources[i] = args[i]->args[0];
    }
    if (!view || type == TYPE_BOOL)
        return NULL;
    return ir_view(l->builder, legal_map(l, op, type, rounding, sources), &view->shape,
                   view->access);
}

Value *legal_map(Legalizer *l, Op op, Type type, Rounding rounding, Value *const *args) {
    Value *operands[MAX_ARITY] = {args[0], args[0], args[0]};
    const Shape *shape = &args[0]->shape;
    bool varies = false;
    bool constant = true;
    for (int i = 0; i < MAX_ARITY && i < op_table[op].arity; i++) {
        if (args[i]->shape.rank > 0)
            shape = &args[i]->shape;
        operands[i] = ir_without_splat(args[i]);
        varies |= operands[i]->shape.rank > 0;
        constant &= operands[i]->op == OP_CONST;
    }
    if (constant || (!varies && !op_is_maths(op)))
        return ir_map(l->builder, op, type, rounding, args);
    Value *result = map_before_broadcast(l, op, type, rounding, operands);
    return ir_broadcast(l->builder, result ? result : lower(l, op, type, rounding, operands),
                        shape);
}

Value *legal_unary(Legalizer *l, Op op, Value *x) {
    return legal_map(l, op, x->type, ROUND_TRUNC, (Value *[]){x, x, x});
}

Value *legal_binary(Legalizer *l, Op op, Value *x, Value *y) {
    Type type = op_table[op].result == RESULT_BOOL ? TYPE_BOOL : x->type;
    return legal_map(l, op, type, ROUND_TRUNC, (Value *[]){x, y, y});
}

Value *legal_select(Legalizer *l, Value *condition, Value *if_true, Value *if_false) {
    return legal_map(l, OP_SELECT, if_true->type, ROUND_TRUNC,
                     (Value *[]){condition, if_true, if_false});
}

Value *legal_round(Legalizer *l, Value *x, Type type, Rounding rounding) {
    return x->type == type ? x : legal_map(l, OP_CAST, type, rounding, (Value *[]){x, x, x});
}

Value *legal_cast(Legalizer *l, Value *x, Type type) {
    return legal_round(l, x, type, ROUND_TRUNC);
}

Value *legal_bitcast(Legalizer *l, Value *x, Type type) {
    return x->type == type ? x : legal_map(l, OP_BITCAST, type, ROUND_TRUNC, (Value *[]){x, x, x});
}

Value *legal_number_like(Legalizer *l, const Value *x, double number) {
    return ir_number(l->builder, x->type, number);
}

Value *legal_with(Legalizer *l, Op op, Value *x, double number) {
    return legal_binary(l, op, x, legal_number_like(l, x, number));
}
