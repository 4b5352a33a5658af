// A builder that takes any map and appends only those that legalize.h lists. The recipes call one
// another, so each says only how its operation differs from a simpler one.
#ifndef TILEC_NPU_LEGALIZE_LEGALIZER_H
#define TILEC_NPU_LEGALIZE_LEGALIZER_H

#include "compiler/ir/build.h"

enum {
    F32_FRACTION_BITS = 23,
    F32_BIAS = 127,
};

typedef struct {
    Builder *builder;
    Table tiles; // the maps appended so far, so that each is made once
} Legalizer;

// These mirror ir_map and its kin.
Value *legal_map(Legalizer *l, Op op, Type type, Rounding rounding, Value *const *args);
Value *legal_unary(Legalizer *l, Op op, Value *x);
Value *legal_binary(Legalizer *l, Op op, Value *x, Value *y);
Value *legal_select(Legalizer *l, Value *condition, Value *if_true, Value *if_false);
Value *legal_round(Legalizer *l, Value *x, Type type, Rounding rounding);
Value *legal_cast(Legalizer *l, Value *x, Type type);
Value *legal_bitcast(Legalizer *l, Value *x, Type type);
// A binary map whose second operand is a constant of the first one's type.
Value *legal_with(Legalizer *l, Op op, Value *x, double number);
Value *legal_number_like(Legalizer *l, const Value *x, double number);

// Append a map as it is: one that is legal, or is left for the scalar unit.
Value *native_map(Legalizer *l, Op op, Type type, Rounding rounding, Value *const *args);
Value *native_unary(Legalizer *l, Op op, Value *x);
Value *native_binary(Legalizer *l, Op op, Value *x, Value *y);

// The recipes. Some operand is a tile, except in the maths functions. A unary one ignores `y`.
Value *lower_arithmetic(Legalizer *l, Op op, Value *x, Value *y);
Value *lower_logic(Legalizer *l, Op op, Value *x, Value *y);
Value *lower_shift(Legalizer *l, Op op, Value *x, Value *count);
Value *lower_comparison(Legalizer *l, Op op, Value *x, Value *y);
Value *lower_select(Legalizer *l, Value *condition, Value *if_true, Value *if_false);
Value *lower_cast(Legalizer *l, Value *x, Type type, Rounding rounding);
Value *lower_maths(Legalizer *l, Op op, Value *x, Value *y);

Type integer_type(TypeKind kind, int bits);
// The float type of the vector unit that holds every value of `type`, or else `type`.
Type exact_float_type(Type type);
// Maps u32 to i32 keeping the order, and back.
Value *flip_unsigned(Legalizer *l, Value *x);

#endif
