// A right factor that is a function of one 4-bit tensor's element, times scales that are constant
// over groups along the inner axis; and a left factor that is small integers, times such scales.
#ifndef TILEC_FUSION_PRODUCTS_CODED_FACTOR_H
#define TILEC_FUSION_PRODUCTS_CODED_FACTOR_H

#include "compiler/fusion/statements/statement.h"

// The group of scales that are constant along K: a power of two longer than any axis.
#define ENDLESS_GROUP (INT64_C(1) << 56)

typedef struct {
    Statement values; // over [K, N]: maps of the codes, which all its sources read
    Statement scales; // over [groups, N]
    int64_t group;
    int along; // the axis along which the codes are neighbours
} CodedFactor;

// `factor` is an f32 of rank 2. False if it has another form.
bool coded_factor_find(Builder *b, const Statement *factor, CodedFactor *found);

typedef struct {
    Statement values; // over [M, K]: of i8
    Statement scales; // over [M, groups]
    int64_t group;
} WholeFactor;

// Whether `left`, an f32 of rank 2, has that form, and a power of two makes the values of `right`
// whole numbers up to LARGEST_WHOLE_CODE. If so, that power moves from `found` to those values.
bool whole_factors_find(Builder *b, const Statement *left, CodedFactor *right, WholeFactor *found);

#endif
