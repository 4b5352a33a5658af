// What each vector instruction computes in one lane, as the hardware's manuals have it.
#include "compiler/queue/lowering.h"

Type unsigned_like(Type type) {
    int bytes = type_bytes(type);
    return bytes == 1 ? TYPE_U8 : bytes == 2 ? TYPE_U16 : bytes == 4 ? TYPE_U32 : TYPE_I64;
}

bool reads_destination(NpuOp op) {
    return op == NPU_VMLA || op == NPU_VMADD || op == NPU_VAXPY;
}

// `nearest` is `exact` rounded to a float type. Neighbouring floats are one apart in their bits, so
// any other rounding is a step from it.
static Value *round_float(Builder *b, Value *exact, Value *nearest, NpuRounding rounding) {
    Type type = nearest->type;
    Type bits = unsigned_like(type);
    Type wide = type_is(exact->type, KIND_FLOAT) ? TYPE_F32 : TYPE_I64;
    exact = ir_cast(b, exact, wide, ROUND_TRUNC);
    Value *back = ir_cast(b, nearest, wide, ROUND_TRUNC);
    Value *is_negative = ir_with(b, OP_LT, exact, 0);
    Value *went_out = ir_select(b, is_negative, ir_binary(b, OP_LT, back, exact),
                                ir_binary(b, OP_GT, back, exact));
    Value *inner = ir_sub(b, ir_bitcast(b, nearest, bits), ir_cast(b, went_out, bits, ROUND_TRUNC));
    Value *outer = ir_with(b, OP_ADD, inner, 1);
    Value *chosen = rounding == NPU_ROUND_ODD ? ir_with(b, OP_OR, inner, 1) : inner;
    if (rounding == NPU_ROUND_FLOOR || rounding == NPU_ROUND_CEIL)
        chosen = ir_select(b, is_negative, rounding == NPU_ROUND_FLOOR ? outer : inner,
                           rounding == NPU_ROUND_FLOOR ? inner : outer);
    if (rounding == NPU_ROUND_AWAY) {
        Value *beyond = ir_cast(b, ir_bitcast(b, outer, type), wide, ROUND_TRUNC);
        Value *is_tie = ir_binary(b, OP_EQ, ir_sub(b, beyond, exact), ir_sub(b, exact, back));
        chosen = ir_select(b, is_tie, outer, ir_bitcast(b, nearest, bits));
    }
    Value *is_inexact =
        ir_binary(b, OP_OR, ir_binary(b, OP_LT, back, exact), ir_binary(b, OP_GT, back, exact));
    return ir_select(b, is_inexact, ir_bitcast(b, chosen, type), nearest);
}

static Value *make_whole(Builder *b, Value *x, NpuRounding rounding) {
    static const Op ops[] = {[NPU_ROUND_TRUNC] = OP_TRUNC,
                             [NPU_ROUND_RINT] = OP_RINT,
                             [NPU_ROUND_FLOOR] = OP_FLOOR,
                             [NPU_ROUND_CEIL] = OP_CEIL};
    if (rounding != NPU_ROUND_AWAY)
        return ir_unary(b, ops[rounding], x);
    const double below_half = 0x1.fffffep-2;
    return ir_unary(b, OP_TRUNC,
                    ir_select(b, ir_with(b, OP_LT, x, 0), ir_with(b, OP_SUB, x, below_half),
                              ir_with(b, OP_ADD, x, below_half)));
}

static Value *convert(Builder *b, NpuOpcode opcode, Value *x) {
    Type type = opcode.type;
    NpuRounding rounding = opcode.rounding == NPU_ROUND_PLAIN ? NPU_ROUND_RINT : opcode.rounding;
    if (type == x->type) // adding 0 turns -0 into +0, as the hardware does
        return ir_with(b, OP_ADD, make_whole(b, x, rounding), 0);
    if (type_is(type, KIND_FLOAT)) {
        Value *nearest = ir_cast(b, x, type, ROUND_RINT);
        return rounding == NPU_ROUND_RINT ? nearest : round_float(b, x, nearest, rounding);
    }
    if (type_is(x->type, KIND_INTEGER) && type_bytes(type) < type_bytes(x->type))
        x = ir_with(b, OP_MIN, ir_with(b, OP_MAX, x, (double)type_min(type)),
                    (double)type_max(type));
    return ir_cast(b, x, type, (Rounding)rounding);
}

static Value *shift(Builder *b, const Intrinsic *intrinsic, Value *x) {
    Type type = x->type;
    Value *distance = ir_cast(b, intrinsic->numbers[NPU_ROLE_SCALAR], type, ROUND_TRUNC);
    bool left = intrinsic->opcode.op == NPU_VSHL;
    Value *moved = ir_binary(b, left ? OP_SHL : OP_SHR, x, distance);
    if (!type_is(type, KIND_SIGNED))
        return moved;
    if (left)
        return ir_binary(b, OP_OR, ir_with(b, OP_AND, moved, (double)type_max(type)),
                         ir_with(b, OP_AND, x, (double)type_min(type)));
    Value *rounds = ir_binary(b, OP_MIN, distance,
                              ir_cast(b, intrinsic->numbers[NPU_ROLE_MODE], type, ROUND_TRUNC));
    Value *lost = ir_binary(b, OP_SHR, x, ir_with(b, OP_SUB, distance, 1));
    return ir_add(b, moved, ir_binary(b, OP_AND, lost, rounds));
}

Value *lane_results(Builder *b, const Intrinsic *intrinsic, Value *a, Value *second, Value *old) {
    static const Op maps[NPU_OP_COUNT] = {
        [NPU_VADD] = OP_ADD,     [NPU_VADDS] = OP_ADD,    [NPU_VSUB] = OP_SUB,
        [NPU_VMUL] = OP_MUL,     [NPU_VMULS] = OP_MUL,    [NPU_VDIV] = OP_DIV,
        [NPU_VMAX] = OP_MAX,     [NPU_VMAXS] = OP_MAX,    [NPU_VMIN] = OP_MIN,
        [NPU_VMINS] = OP_MIN,    [NPU_VAND] = OP_AND,     [NPU_VOR] = OP_OR,
        [NPU_VEXP] = OP_EXP,     [NPU_VLN] = OP_LOG,      [NPU_VABS] = OP_ABS,
        [NPU_VSQRT] = OP_SQRT,   [NPU_VRSQRT] = OP_RSQRT, [NPU_VNOT] = OP_NOT,
        [NPU_VCMPV_EQ] = OP_EQ,  [NPU_VCMPVS_EQ] = OP_EQ, [NPU_VCMPV_LT] = OP_LT,
        [NPU_VCMPVS_LT] = OP_LT, [NPU_VCMPV_LE] = OP_LE,  [NPU_VCMPVS_LE] = OP_LE,
        [NPU_VCMPV_GT] = OP_GT,  [NPU_VCMPVS_GT] = OP_GT, [NPU_VCMPV_GE] = OP_GE,
        [NPU_VCMPVS_GE] = OP_GE,
    };
    NpuOp op = intrinsic->opcode.op;
    second = second ? second : intrinsic->numbers[NPU_ROLE_SCALAR];
    switch (op) {
    case NPU_VCOPY:
        return a;
    case NPU_VECTOR_DUP:
        return second;
    case NPU_VCONV:
        return convert(b, intrinsic->opcode, a);
    case NPU_VSHL:
    case NPU_VSHR:
        return shift(b, intrinsic, a);
    case NPU_VMLA:
    case NPU_VAXPY:
        return ir_add(b, ir_mul(b, a, second), old);
    case NPU_VMADD:
        return ir_add(b, ir_mul(b, a, old), second);
    case NPU_VRELU:
        return ir_with(b, OP_MAX, a, 0);
    case NPU_VLRELU:
        return ir_select(b, ir_with(b, OP_LT, a, 0), ir_mul(b, a, second), a);
    case NPU_VREC:
        return ir_binary(b, OP_DIV, ir_number(b, a->type, 1), a);
    case NPU_VCMPV_NE: // false for NaN
    case NPU_VCMPVS_NE:
        return ir_binary(b, OP_OR, ir_binary(b, OP_LT, a, second), ir_binary(b, OP_GT, a, second));
    default:
        return second ? ir_binary(b, maps[op], a, second) : ir_unary(b, maps[op], a);
    }
}
