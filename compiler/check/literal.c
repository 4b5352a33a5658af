// Arithmetic on literals, which stay literals: integers exactly, and reals in double precision.
#include "compiler/check/literal.h"

#include "compiler/ir/fold.h"

#include <math.h>

static double real_of(Item number) {
    return number.kind == ITEM_INT ? (double)number.integer : number.real;
}

static bool compare_reals(Op op, double x, double y) {
    if (isunordered(x, y))
        return op == OP_NE;
    Scalar ranks[] = {{.i = x > y}, {.i = x < y}};
    return fold_map(op, TYPE_I64, TYPE_BOOL, ROUND_TRUNC, ranks).i;
}

static bool overflows(Op op, int64_t x, int64_t y) {
    int64_t result = 0;
    switch (op) {
    case OP_ADD:
        return __builtin_add_overflow(x, y, &result);
    case OP_SUB:
        return __builtin_sub_overflow(x, y, &result);
    case OP_MUL:
        return __builtin_mul_overflow(x, y, &result);
    default:
        return false;
    }
}

Item fold_literals(Checker *c, Span span, Op op, const Item *args) {
    const OpInfo *info = &op_table[op];
    Item x = args[0];
    Item y = args[info->arity - 1];
    if (x.kind == ITEM_REAL || y.kind == ITEM_REAL || !(info->operand_kinds & KIND_SIGNED)) {
        if (info->result == RESULT_BOOL)
            return tile_item(ir_bool(c->b, compare_reals(op, real_of(x), real_of(y))));
        return real_item(fold_reals(op, real_of(x), real_of(y)));
    }
    if (overflows(op, x.integer, y.integer))
        return fail(c, span, "the result does not fit i64");
    Scalar operands[] = {{.i = x.integer}, {.i = y.integer}};
    int64_t number = fold_map(op, TYPE_I64, TYPE_I64, ROUND_TRUNC, operands).i;
    if (info->result == RESULT_BOOL)
        return tile_item(ir_bool(c->b, number));
    Item result = int_item(number);
    result.truncated = op == OP_DIV && number == 0 && x.integer != 0;
    return result;
}
