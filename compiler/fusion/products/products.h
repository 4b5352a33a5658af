// Matrix products, with the element-wise work on both sides of them.
//
// The result is cut into blocks, and the statements that follow a product run on each block while
// it is in cache (run.c). A block is computed by the register kernel from factors packed a part at
// a time (blocked.c), or by vector loops if it has few rows or columns (few_rows.c). Either way a
// factor's expression is evaluated where it is read, so no factor takes memory of its own size.
// Factors of 4-bit codes (coded.c) and small results of long sums (deep.c) have ways of their own.
#ifndef TILEC_FUSION_PRODUCTS_PRODUCTS_H
#define TILEC_FUSION_PRODUCTS_PRODUCTS_H

#include "compiler/fusion/products/unit.h"
#include "compiler/fusion/statements/schedule.h"

// `schedule`, for statements of which some may be products.
void schedule_with_products(Builder *b, const ProductUnit *unit, StatementList statements,
                            Threads threads);
// Runs a store of a whole matrix to a tensor in panels.
void schedule_packing(Builder *b, const ProductUnit *unit, const Statement *store);

#endif
