// Constants and maps, with the folding, sharing and hoisting of scalars.
#include "compiler/ir/fold.h"
#include "compiler/ir/instruction.h"
#include "compiler/ir/linear.h"
#include "compiler/ir/prove.h"

enum {
    MAX_FACTORS = 2 * MAX_RANK
};

static Value *shared_scalar(Builder *b, Op op, Type type, Rounding rounding, Value *const *args,
                            Scalar constant) {
    int arity = args ? map_arity(op) : 0;
    int64_t key[3] = {op | type << 8 | rounding << 16, constant.i};
    Block *home = b->kernel->body;
    for (int i = 0; i < arity; i++) {
        key[1 + i / 2] |= (int64_t)args[i]->id << (32 * (i % 2));
        if (ir_scope(args[i])->depth > home->depth)
            home = (Block *)ir_scope(args[i]);
    }
    Value *value = table_get(&b->scalars, key, sizeof key);
    if (!value) {
        value = instruction_append(home, instruction_new(b, op, type, NULL, args, arity));
        value->rounding = rounding;
        value->constant = constant;
        table_put(&b->context->arena, &b->scalars, key, sizeof key, value);
    }
    return value;
}

Value *ir_const(Builder *b, Type type, Scalar constant) {
    return shared_scalar(b, OP_CONST, type, 0, NULL,
                         scalar_from_bits(type, scalar_to_bits(type, constant)));
}

Value *ir_int(Builder *b, int64_t number) {
    return ir_const(b, TYPE_I64, (Scalar){.i = number});
}

Value *ir_bool(Builder *b, bool truth) {
    return ir_const(b, TYPE_BOOL, (Scalar){.i = truth});
}

Value *ir_number(Builder *b, Type type, double number) {
    return ir_const(b, type, scalar_from_double(type, number));
}

static Value *raw_index(Builder *b, Op op, Value *x, Value *y) {
    return shared_scalar(b, op, TYPE_I64, 0, (Value *[]){x, y, y}, (Scalar){0});
}

static Value *build_linear(Builder *b, const Linear *form) {
    Value *sum = NULL;
    for (int i = 0; i < form->count; i++) {
        Term term = form->terms[i];
        bool subtracts = sum && term.factor < 0;
        int64_t factor = subtracts ? -term.factor : term.factor;
        Value *part = factor == 1 ? term.atom : raw_index(b, OP_MUL, term.atom, ir_int(b, factor));
        sum = sum ? raw_index(b, subtracts ? OP_SUB : OP_ADD, sum, part) : part;
    }
    if (!sum)
        return ir_int(b, form->constant);
    if (form->constant < 0)
        return raw_index(b, OP_SUB, sum, ir_int(b, -form->constant));
    return form->constant ? raw_index(b, OP_ADD, sum, ir_int(b, form->constant)) : sum;
}

// a_factor * a + b_factor * other in canonical form, or null if that does not fit a Linear.
static Value *combine(Builder *b, const Value *a, int64_t a_factor, const Value *other,
                      int64_t b_factor) {
    Linear sum = {0};
    Linear first = linear_of(a);
    Linear second = linear_of(other);
    return linear_add(&sum, &first, a_factor) && linear_add(&sum, &second, b_factor)
               ? build_linear(b, &sum)
               : NULL;
}

typedef struct {
    int64_t constant;
    int count;
    Value *factors[MAX_FACTORS]; // in the order of atoms
} Product;

static bool add_factors(Product *product, Value *value, int depth) {
    int64_t number;
    if (ir_is_int(value, &number))
        return !__builtin_mul_overflow(product->constant, number, &product->constant);
    if (depth > MAX_FACTORS || product->count == MAX_FACTORS)
        return false;
    if (value->op == OP_MUL)
        return add_factors(product, value->args[0], depth + 1) &&
               add_factors(product, value->args[1], depth + 1);
    int at = product->count++;
    for (; at > 0 && atom_precedes(value, product->factors[at - 1]); at--)
        product->factors[at] = product->factors[at - 1];
    product->factors[at] = value;
    return true;
}

static Value *canonical_product(Builder *b, Value *x, Value *y) {
    Product product = {.constant = 1};
    if (!add_factors(&product, x, 0) || !add_factors(&product, y, 0) || product.count == 0)
        return NULL;
    Value *result = product.factors[0];
    for (int i = 1; i < product.count; i++)
        result = raw_index(b, OP_MUL, result, product.factors[i]);
    return combine(b, result, product.constant, NULL, 0);
}

// (2 * H) / 2 is H only while the product cannot have wrapped, so this is kept to extents.
static Value *exact_quotient(Builder *b, const Value *x, const Value *y) {
    int64_t divisor;
    Linear form = linear_of(x);
    if (!ir_is_int(y, &divisor) || divisor <= 0)
        return NULL;
    // A remainder is simply dropped where no part is negative: (2 * H + 1) / 2 is H.
    bool has_remainder = form.constant % divisor != 0;
    if (has_remainder && form.constant < 0)
        return NULL;
    form.constant /= divisor;
    for (int i = 0; i < form.count; i++) {
        Term *term = &form.terms[i];
        if (term->atom->op != OP_DIM || term->factor % divisor != 0 || term->factor > INT32_MAX ||
            term->factor < (has_remainder ? 0 : INT32_MIN))
            return NULL;
        term->factor /= divisor;
    }
    return build_linear(b, &form);
}

static Value *canonical_index(Builder *b, Op op, Value *const *args) {
    if (op == OP_ADD || op == OP_SUB)
        return combine(b, args[0], 1, args[1], op == OP_ADD ? 1 : -1);
    if (op == OP_NEG)
        return combine(b, args[0], -1, NULL, 0);
    if (op == OP_MUL)
        return canonical_product(b, args[0], args[1]);
    return op == OP_DIV ? exact_quotient(b, args[0], args[1]) : NULL;
}

// The operand that a map leaves as it is, if there is one.
static Value *unchanged_operand(Op op, Type type, Value *const *args) {
    if (op == OP_CAST || op == OP_BITCAST)
        return args[0]->type == type ? args[0] : NULL;
    if (op == OP_SELECT)
        return ir_is_int(args[0], NULL) ? args[args[0]->constant.i ? 1 : 2] : NULL;
    if ((op == OP_MIN || op == OP_MAX) && args[0] == args[1])
        return args[0];
    bool truth = type == TYPE_BOOL;
    bool commutes = op == OP_ADD || op == OP_MUL || op == OP_OR || (op == OP_AND && truth);
    if (!commutes && op != OP_SUB && op != OP_DIV)
        return NULL;
    int64_t neutral = op == OP_MUL || op == OP_DIV || op == OP_AND;
    if (ir_is(args[1], neutral))
        return args[0];
    return commutes && ir_is(args[0], neutral) ? args[1] : NULL;
}

static Value *scalar_map(Builder *b, Op op, Type type, Rounding rounding, Value *const *args) {
    int arity = map_arity(op);
    Scalar constants[3] = {0};
    int constant_count = 0;
    for (int i = 0; i < arity; i++) {
        constants[i] = args[i]->constant;
        constant_count += args[i]->op == OP_CONST;
    }
    if (constant_count == arity)
        return ir_const(b, type, fold_map(op, args[arity - 1]->type, type, rounding, constants));
    Value *canonical = type == TYPE_I64 ? canonical_index(b, op, args) : NULL;
    return canonical ? canonical : shared_scalar(b, op, type, rounding, args, (Scalar){0});
}

// Whether `x` is a storage type converted exactly, so that converting on to `type` may skip it.
static bool is_needless_step(const Value *x, Type type) {
    if (x->op != OP_CAST || !type_is(x->args[0]->type, KIND_STORAGE) ||
        type_is(x->type, KIND_STORAGE) || type_is(type, KIND_STORAGE))
        return false;
    Type from = x->args[0]->type;
    if (from == TYPE_I4) // from a float it would saturate, not wrap
        return type_is(x->type, KIND_SIGNED) ||
               (type_is(x->type, KIND_FLOAT) && type_is(type, KIND_FLOAT));
    return type_is(x->type, KIND_FLOAT) && (from != TYPE_F8E8M0 || x->type != TYPE_F16);
}

Value *ir_map(Builder *b, Op op, Type type, Rounding rounding, Value *const *args) {
    int arity = map_arity(op);
    Value *operands[3] = {args[0], args[0], args[0]};
    Shape shape = {0};
    bool varies = false;
    for (int i = 0; i < arity; i++) {
        if (args[i]->shape.rank > 0)
            shape = args[i]->shape;
        operands[i] = ir_without_splat(args[i]);
        varies |= operands[i]->shape.rank > 0;
    }
    if (op == OP_CAST && type != operands[0]->type && is_needless_step(operands[0], type))
        operands[0] = operands[0]->args[0];
    if (op != OP_CAST || !type_is(operands[0]->type, KIND_FLOAT) || !type_is(type, KIND_INTEGER))
        rounding = ROUND_TRUNC;
    Value *result = unchanged_operand(op, type, operands);
    if (!result && !varies)
        result = scalar_map(b, op, type, rounding, operands);
    if (result)
        return ir_broadcast(b, result, &shape);
    result = instruction_new(b, op, type, &shape, operands, arity);
    result->rounding = rounding;
    return instruction_append(b->block, result);
}

Value *ir_unary(Builder *b, Op op, Value *x) {
    return ir_map(b, op, x->type, 0, (Value *[]){x, x, x});
}

Value *ir_binary(Builder *b, Op op, Value *x, Value *y) {
    Type type = op_table[op].result == RESULT_BOOL ? TYPE_BOOL : x->type;
    return ir_map(b, op, type, 0, (Value *[]){x, y, y});
}

Value *ir_with(Builder *b, Op op, Value *x, double number) {
    return ir_binary(b, op, x, ir_number(b, x->type, number));
}

Value *ir_select(Builder *b, Value *condition, Value *if_true, Value *if_false) {
    return ir_map(b, OP_SELECT, if_true->type, 0, (Value *[]){condition, if_true, if_false});
}

Value *ir_cast(Builder *b, Value *x, Type type, Rounding rounding) {
    return ir_map(b, OP_CAST, type, rounding, (Value *[]){x, x, x});
}

Value *ir_bitcast(Builder *b, Value *x, Type type) {
    return ir_map(b, OP_BITCAST, type, 0, (Value *[]){x, x, x});
}

Value *ir_add(Builder *b, Value *x, Value *y) {
    return ir_binary(b, OP_ADD, x, y);
}

Value *ir_sub(Builder *b, Value *x, Value *y) {
    return ir_binary(b, OP_SUB, x, y);
}

Value *ir_mul(Builder *b, Value *x, Value *y) {
    return ir_binary(b, OP_MUL, x, y);
}

static Value *extreme(Builder *b, Op op, Value *x, Value *y) {
    if (x->shape.rank == 0 && y->shape.rank == 0) {
        if (prove_le(b->kernel, x, y))
            return op == OP_MIN ? x : y;
        if (prove_le(b->kernel, y, x))
            return op == OP_MIN ? y : x;
    }
    return ir_binary(b, op, x, y);
}

Value *ir_min(Builder *b, Value *x, Value *y) {
    return extreme(b, OP_MIN, x, y);
}

Value *ir_max(Builder *b, Value *x, Value *y) {
    return extreme(b, OP_MAX, x, y);
}

Value *ir_ceil_div(Builder *b, Value *x, Value *y) {
    return ir_binary(b, OP_DIV, ir_add(b, x, ir_sub(b, y, ir_int(b, 1))), y);
}

Value *ir_round_up(Builder *b, Value *x, int64_t multiple) {
    return ir_mul(b, ir_ceil_div(b, x, ir_int(b, multiple)), ir_int(b, multiple));
}

Value *ir_element_count(Builder *b, const Shape *shape) {
    Value *count = ir_int(b, 1);
    for (int axis = 0; axis < shape->rank; axis++)
        count = ir_mul(b, count, shape->dims[axis]);
    return count;
}
