// Which statements may be reordered, or share a loop.
#ifndef TILEC_FUSION_STATEMENTS_DEPENDENCE_H
#define TILEC_FUSION_STATEMENTS_DEPENDENCE_H

#include "compiler/fusion/statements/statement.h"

// Whether both touch the same element at each point of a domain.
bool refs_coincide(const Ref *a, const Ref *b);

// Whether they provably share no element.
bool refs_are_disjoint(Builder *b, const Ref *x, const Shape *x_domain, const Ref *y,
                       const Shape *y_domain);

// Whether index `axis` of the ref is decided by position `along` alone, and differs for each.
bool ref_follows(const Ref *ref, int axis, int along);

// Whether a would-be statement reads an element that it writes for another point.
bool statement_reads_own_output(Builder *b, const Statement *statement);

bool statements_independent(Builder *b, const Statement *first, const Statement *second);

// Whether one loop can run both, `first` along `first_axis` and `second` along `second_axis`, with
// no element passing from one iteration to another.
bool statements_align(Builder *b, const Statement *first, int first_axis, const Statement *second,
                      int second_axis);

#endif
