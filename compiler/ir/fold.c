#include "compiler/ir/fold.h"

#include <math.h>

static int64_t fold_integers(Op op, int bits, int64_t a, int64_t b) {
    uint64_t x = (uint64_t)a;
    uint64_t y = (uint64_t)b;
    bool shifts_out = y >= (uint64_t)bits;
    switch (op) {
    case OP_ADD:
        return (int64_t)(x + y);
    case OP_SUB:
        return (int64_t)(x - y);
    case OP_MUL:
        return (int64_t)(x * y);
    case OP_DIV:
        if (b == -1)
            return (int64_t)-x;
        return b == 0 ? 0 : a / b;
    case OP_MOD:
        return b == 0 || b == -1 ? 0 : a % b;
    case OP_NEG:
        return (int64_t)-x;
    case OP_ABS:
        return a < 0 ? (int64_t)-x : a;
    case OP_MIN:
        return a < b ? a : b;
    case OP_MAX:
        return a > b ? a : b;
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_SHL:
        return shifts_out ? 0 : (int64_t)(x << y);
    case OP_SHR:
        return a >> (shifts_out ? 63 : b);
    default:
        return ~a;
    }
}

// With the sign of `b`, as in NumPy.
static double float_remainder(double a, double b) {
    double remainder = fmod(a, b);
    if (remainder == 0)
        return copysign(0, b);
    return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

static double float_maximum(double a, double b) {
    if (isnan(a) || isnan(b))
        return NAN;
    return a > b || (a == b && !signbit(a)) ? a : b;
}

static double reciprocal_root(double x) {
    return 1 / sqrt(x);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

// A double has more than twice the digits of an f32, so rounding its result once more is exact
// for the arithmetic operations.
double fold_reals(Op op, double a, double b) {
    static double (*const functions[OP_COUNT])(double) = {
        [OP_ABS] = fabs,        [OP_FLOOR] = floor,
        [OP_CEIL] = ceil,       [OP_RINT] = rint,
        [OP_TRUNC] = trunc,     [OP_SQRT] = sqrt,
        [OP_EXP] = exp,         [OP_LOG] = log,
        [OP_TANH] = tanh,       [OP_ERF] = erf,
        [OP_SIN] = sin,         [OP_COS] = cos,
        [OP_SIGMOID] = sigmoid, [OP_RSQRT] = reciprocal_root,
    };
    switch (op) {
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_DIV:
        return a / b;
    case OP_MOD:
        return float_remainder(a, b);
    case OP_NEG:
        return -a;
    case OP_MIN:
        return -float_maximum(-a, -b);
    case OP_MAX:
        return float_maximum(a, b);
    case OP_POW:
        return pow(a, b);
    default:
        return functions[op](a);
    }
}

static bool fold_comparison(Op op, Type type, Scalar a, Scalar b) {
    bool is_float = type_is(type, KIND_FLOAT);
    bool less = is_float ? a.f < b.f : a.i < b.i;
    bool greater = is_float ? a.f > b.f : a.i > b.i;
    bool equal = is_float ? a.f == b.f : a.i == b.i;
    if (op == OP_NE)
        return !equal;
    return (less && (op == OP_LT || op == OP_LE)) || (greater && (op == OP_GT || op == OP_GE)) ||
           (equal && (op == OP_EQ || op == OP_LE || op == OP_GE));
}

Scalar fold_map(Op op, Type operand_type, Type type, Rounding rounding, const Scalar *args) {
    Scalar a = args[0];
    Scalar b = args[op_table[op].arity > 1];
    if (op == OP_SELECT)
        return a.i ? b : args[2];
    if (op == OP_CAST)
        return scalar_convert(type, operand_type, a, rounding);
    if (op == OP_BITCAST)
        return scalar_from_bits(type, scalar_to_bits(operand_type, a));
    if (op_table[op].result == RESULT_BOOL)
        return (Scalar){.i = fold_comparison(op, operand_type, a, b)};
    if (type_is(operand_type, KIND_FLOAT))
        return scalar_from_double(operand_type, fold_reals(op, a.f, b.f));
    int64_t result = fold_integers(op, type_table[operand_type].bits, a.i, b.i);
    return scalar_from_int(operand_type, operand_type == TYPE_BOOL ? result & 1 : result);
}

Scalar fold_identity(Op combine, Type type) {
    if (combine == OP_ADD || combine == OP_MUL)
        return scalar_from_double(type, combine == OP_MUL);
    if (type == TYPE_BOOL)
        return (Scalar){.i = combine == OP_MIN};
    return scalar_from_double(type, combine == OP_MIN ? INFINITY : -INFINITY);
}
