#include "compiler/npu/machine/number.h"

#include <sys/param.h>

enum {
    MAX_MULTIPLE = 1 << 20
};

typedef struct {
    int64_t words[7];
} Key;

Number *variable(Machine *m, Type type) {
    Number *number = ARENA_NEW(m->arena, Number);
    *number = (Number){.is_float = type_is(type, KIND_FLOAT),
                       .low = INT64_MIN,
                       .high = INT64_MAX,
                       .multiple = 1,
                       .home = m->at};
    return number;
}

Number *typed_constant(Machine *m, Type type, Scalar value) {
    bool is_float = type_is(type, KIND_FLOAT);
    int64_t key[2] = {is_float, is_float ? (int64_t)scalar_to_bits(TYPE_F32, value) : value.i};
    Number *number = table_get(&m->numbers, key, sizeof key);
    if (number)
        return number;
    number = variable(m, type);
    number->is_constant = true;
    number->constant = value;
    number->home = NULL;
    if (!is_float) {
        number->low = number->high = value.i;
        number->multiple = (int64_t)1 << __builtin_ctzll(value.i | MAX_MULTIPLE);
    }
    table_put(m->arena, &m->numbers, key, sizeof key, number);
    return number;
}

Number *constant(Machine *m, int64_t value) {
    return typed_constant(m, TYPE_I64, (Scalar){.i = value});
}

void assign(Machine *m, Type type, Number *target, Number *value) {
    emit_npu(m, npu_opcode(NPU_MOVE, type), (Operand[]){{.number = target}, {.number = value}}, 2);
}

Number *snapshot(Machine *m, Type type, Number *source) {
    Number *copy = variable(m, type);
    assign(m, type, copy, source);
    return copy;
}

Number *compute(Machine *m, NpuOpcode opcode, Number *a, Number *b, Number *c) {
    Key key = {{opcode.op, opcode.type, opcode.source, opcode.rounding, (intptr_t)a, (intptr_t)b,
                (intptr_t)c}};
    Number *result = table_get(&m->numbers, &key, sizeof key);
    if (result && result->home->open)
        return result;
    result = variable(m, npu_operand_type(opcode, npu_operand_info(opcode.op, 0)));
    Operand operands[] = {{.number = result}, {.number = a}, {.number = b}, {.number = c}};
    int count = 1;
    result->is_computed = true;
    result->home = &m->code;
    for (; count < COUNT_OF(operands) && operands[count].number; count++) {
        NodeSequence *home = operands[count].number->home;
        if (home && home->depth > result->home->depth)
            result->home = home;
    }
    node_insert(result->home, NULL, node_instruction(m, m->span, opcode, operands, count));
    table_put(m->arena, &m->numbers, &key, sizeof key, result);
    return result;
}

Number *compute2(Machine *m, NpuOp op, Type type, Number *a, Number *b) {
    return compute(m, npu_opcode(op, type), a, b, NULL);
}

Number *ask(Machine *m, NpuOp op, const char *name, int most) {
    Number *answer = compute(m, npu_opcode(op, TYPE_NONE), NULL, NULL, NULL);
    answer->name = name;
    answer->low = 0;
    answer->high = most;
    return answer;
}

Number *converted(Machine *m, Type to, Type from, Number *a) {
    if (to == from)
        return a;
    if (a->is_constant)
        return typed_constant(m, to, scalar_convert(to, from, a->constant, ROUND_TRUNC));
    return compute(m, npu_conversion(NPU_CONVERT, to, from, NPU_ROUND_PLAIN), a, NULL, NULL);
}

static int64_t saturate(__int128 value) {
    return (int64_t)MAX(MIN(value, INT64_MAX), INT64_MIN);
}

// The result of `op`, of which this much is known.
static Number *indexed(Machine *m, NpuOp op, Number *a, Number *b, __int128 low, __int128 high,
                       int64_t multiple) {
    if (low == high)
        return constant(m, (int64_t)low);
    Number *result = compute2(m, op, TYPE_I64, a, b);
    result->low = MAX(result->low, saturate(low));
    result->high = MIN(result->high, saturate(high));
    result->multiple = MAX(result->multiple, MIN(multiple, MAX_MULTIPLE));
    return result;
}

Number *plus(Machine *m, Number *a, Number *b) {
    if (number_is(a, 0) || number_is(b, 0))
        return number_is(a, 0) ? b : a;
    return indexed(m, NPU_ADD, a, b, (__int128)a->low + b->low, (__int128)a->high + b->high,
                   MIN(a->multiple, b->multiple));
}

Number *minus(Machine *m, Number *a, Number *b) {
    if (a == b || number_is(b, 0))
        return a == b ? constant(m, 0) : a;
    return indexed(m, NPU_SUB, a, b, (__int128)a->low - b->high, (__int128)a->high - b->low,
                   MIN(a->multiple, b->multiple));
}

Number *times(Machine *m, Number *a, Number *b) {
    if (number_is(a, 1) || number_is(b, 1))
        return number_is(a, 1) ? b : a;
    __int128 corners[] = {(__int128)a->low * b->low, (__int128)a->low * b->high,
                          (__int128)a->high * b->low, (__int128)a->high * b->high};
    return indexed(m, NPU_MUL, a, b, MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3])),
                   MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3])),
                   a->multiple * b->multiple);
}

Number *scaled(Machine *m, Number *a, int64_t factor) {
    return times(m, a, constant(m, factor));
}

Number *least(Machine *m, Number *a, Number *b) {
    if (a->high <= b->low || b->high <= a->low)
        return a->high <= b->low ? a : b;
    return indexed(m, NPU_MIN, a, b, MIN(a->low, b->low), MIN(a->high, b->high),
                   MIN(a->multiple, b->multiple));
}

Number *greatest(Machine *m, Number *a, Number *b) {
    if (a->high <= b->low || b->high <= a->low)
        return a->high <= b->low ? b : a;
    return indexed(m, NPU_MAX, a, b, MAX(a->low, b->low), MAX(a->high, b->high),
                   MIN(a->multiple, b->multiple));
}

Number *is_less(Machine *m, Number *a, Number *b) {
    return indexed(m, NPU_LT, a, b, a->high < b->low, a->low < b->high, 1);
}

Number *is_positive(Machine *m, Number *a) {
    return is_less(m, constant(m, 0), a);
}

Number *is_multiple(Machine *m, Number *a, int64_t power_of_two) {
    if (a->is_constant || a->multiple >= power_of_two)
        return constant(m, a->multiple >= power_of_two);
    Number *rest = compute2(m, NPU_AND, TYPE_I64, a, constant(m, power_of_two - 1));
    return indexed(m, NPU_EQ, rest, constant(m, 0), 0, 1, 1);
}

Number *both_hold(Machine *m, Number *a, Number *b) {
    if (a->is_constant)
        return a->constant.i ? b : a;
    if (b->is_constant)
        return b->constant.i ? a : b;
    return indexed(m, NPU_AND, a, b, 0, 1, 1);
}

Number *either_holds(Machine *m, Number *a, Number *b) {
    return is_positive(m, plus(m, a, b));
}

Number *divided(Machine *m, Number *a, int64_t divisor) {
    if (divisor == 1)
        return a;
    return indexed(m, NPU_DIV, a, constant(m, divisor), MAX(a->low, 0) / divisor, a->high / divisor,
                   a->multiple % divisor == 0 ? a->multiple / divisor : 1);
}

Number *divided_up(Machine *m, Number *a, int64_t divisor) {
    if (a->multiple % divisor == 0)
        return divided(m, a, divisor);
    return divided(m, plus(m, a, constant(m, divisor - 1)), divisor);
}

Number *rounded_up(Machine *m, Number *a, int64_t multiple) {
    return a->multiple % multiple == 0 ? a : scaled(m, divided_up(m, a, multiple), multiple);
}

Number *begin_counting(Machine *m, Number *begin, Number *step) {
    Number *index = snapshot(m, TYPE_I64, begin);
    begin_repeating(m);
    index->home = m->at;
    index->low = begin->low;
    index->multiple = MIN(begin->multiple, step->multiple);
    return index;
}

static Pieces begin_pieces(Machine *m, Number *count, Number *step, Number *wanted) {
    Number *zero = constant(m, 0);
    if (count->high <= step->low) {
        begin_if(m, wanted);
        return (Pieces){.begin = zero, .size = count};
    }
    Number *index = begin_counting(m, zero, step);
    break_unless(m, compute2(m, NPU_LT, TYPE_I64, index, count), m->at->owner);
    Number *size = step;
    if (!step->is_constant || count->multiple % step->constant.i != 0) {
        size = least(m, compute2(m, NPU_SUB, TYPE_I64, count, index), step);
        size->low = 1;
    }
    return (Pieces){.begin = index, .size = size, .step = step, .is_loop = true};
}

Pieces begin_each(Machine *m, Number *count, int64_t step) {
    return begin_pieces(m, count, constant(m, step), is_positive(m, count));
}

Pieces begin_batches(Machine *m, Number *count, Number *step) {
    return begin_pieces(m, count, step, constant(m, 1));
}

void end_pieces(Machine *m, const Pieces *pieces) {
    if (pieces->is_loop) {
        Operand index = {.number = pieces->begin};
        emit_npu(m, npu_opcode(NPU_ADD, TYPE_I64),
                 (Operand[]){index, index, {.number = pieces->step}}, 3);
    }
    end_construct(m);
}
