// The step of a matrix product.
#ifndef TILEC_HOST_LANES_DOT_H
#define TILEC_HOST_LANES_DOT_H

#include "compiler/host/lanes/vector.h"

// `sum` plus, in each 32-bit lane, the dot product of the elements of `type` that `x` and `y` hold
// there: one f32, two bf16 or i16, or four bytes, unsigned in `x` and signed in `y`. All three are
// one register of f32 or i32. Where bytes saturate, they do as in dot_byte_pairs.
Vec dot_add(Lanes *l, Type type, Vec sum, Vec x, Vec y);
// In each i16 lane, the saturated sum of two products of an unsigned byte of `x` and a signed one.
Vec dot_byte_pairs(Lanes *l, Vec x, Vec y);
// As dot_add, for `count` pairs of registers of bytes, where the products of two neighbouring bytes
// in every pair have a sum that an i16 holds.
Vec dot_add_small_bytes(Lanes *l, Vec sum, const Vec *x, const Vec *y, int count);

#endif
