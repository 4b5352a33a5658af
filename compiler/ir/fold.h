// The meaning of each map on single values, shared by constant folding and the `ref` interpreter.
#ifndef TILEC_IR_FOLD_H
#define TILEC_IR_FOLD_H

#include "compiler/ir/ir.h"

// `operand_type` is that of the last operand; `type` and `rounding` matter only to conversions.
Scalar fold_map(Op op, Type operand_type, Type type, Rounding rounding, const Scalar *args);
// A map from floats to a float, in double precision. One of a single operand ignores `b`.
double fold_reals(Op op, double a, double b);
// What a reduction of nothing gives.
Scalar fold_identity(Op combine, Type type);

#endif
