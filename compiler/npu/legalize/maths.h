// The parts of the maths functions that their files share. Operands are f32 tiles or scalars.
#ifndef TILEC_NPU_LEGALIZE_MATHS_H
#define TILEC_NPU_LEGALIZE_MATHS_H

#include "compiler/npu/legalize/legalizer.h"

// Coefficients run from the constant term up.
Value *legal_polynomial(Legalizer *l, Value *x, const double *coefficients, int count);

Value *legal_power(Legalizer *l, Value *x, Value *y);

// 1 + tanh(x) or 1 + erf(x), which is far cheaper than the function itself: no accuracy has to be
// kept for small x.
Value *legal_one_plus(Legalizer *l, Op op, Value *x);

// The angle within pi / 2 of zero whose sine is sin(x) or cos(x).
Value *legal_reduced_angle(Legalizer *l, Op op, Value *x);

#endif
