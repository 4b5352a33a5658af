// The order of a statement's axes that suits the memory it touches.
#ifndef TILEC_FUSION_STATEMENTS_LAYOUT_H
#define TILEC_FUSION_STATEMENTS_LAYOUT_H

#include "compiler/fusion/statements/statement.h"

enum {
    LARGEST_SHUFFLED_STRIDE = 4 // past it, the host gathers and scatters
};

// Drops axes of extent 1, and puts last the axis along which most refs are contiguous.
Statement layout_normalize(Builder *b, const Statement *statement);

// The axis to loop over first: not the last, and neither reduced nor scanned. -1 if there is none.
int layout_outer_axis(Builder *b, const Statement *statement);

#endif
