// Rewrites maps and reductions into the operations and types that the A2 has.
#ifndef TILEC_NPU_LEGALIZE_H
#define TILEC_NPU_LEGALIZE_H

#include "compiler/ir/ir.h"

// Returns a kernel with the same results and no dead code. The maths functions stay within the
// errors stated in docs/numerics.md; all else is exact. New tiles have the shape of the one they
// serve, or of the row or column that it broadcasts. Only sin and cos add loops, loads and stores:
// a rarely taken branch mends the elements of a local one by one. Maps on tiles come out as:
//
//   + * minimum maximum     f16 f32 i16 i32   a scalar operand comes second
//   -                       f16 f32 i16 i32   both operands are tiles
//   /                       f16 f32           either operand may be a scalar
//   abs sqrt exp log        f16 f32
//   floor ceil rint trunc   f32               the sign of a zero result does not matter
//   & | ~                   bool, and integers of 16 and 32 bits; a scalar operand comes second
//   <<                      u16 u32           by a scalar from 0 to the width
//   >>                      i16 u16 i32 u32   likewise
//   == < <= > >=            f16 f32, and i32 for ==; a scalar operand comes second
//   where                   f16 f32           must keep bits; any operand may be a scalar
//   bitcast                 any
//   cast                    f32 to f16 bf16 i16 i32 i64; f16 to f32 i8 u8 i16 i32; bf16 to f32 i32;
//                           i8 and u8 to f16; i16 to f16 f32; i32 to f32 i64; i64 to f32;
//                           i32 to i16 only of values that fit, so saturating is right;
//                           f32 to i8 u8, which is exact by way of an f16 rounded to odd
//
// REDUCE (sum, minimum, maximum) and ARG_REDUCE are on f16 or f32 wherever that is exact, and
// otherwise on i32 or i64. An IOTA is read through a cast to i32 or f32 where its users allow;
// that pair is best generated as one.
//
// What the vector unit cannot do is left as it was, for a loop on the scalar unit: i64 arithmetic
// that may not fit i32, casts from i64 to i32 or bf16 and from u32 to i64, wide integer division,
// float remainders, shifts by a tile, products and scans.
//
// Maps on scalars are left alone, but for the maths functions (rsqrt, exp, log, tanh, erf, sigmoid,
// sin, cos, pow). Of those only exp and log of an f32 remain, which need the vector unit.
Kernel *legalize_for_a2(Context *context, const Kernel *kernel);

static inline bool op_is_maths(Op op) {
    return op >= OP_RSQRT && op <= OP_POW;
}

#endif
