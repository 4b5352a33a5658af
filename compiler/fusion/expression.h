// Builds a statement from the tiles of the old kernel, pushing views down into the loads.
#ifndef TILEC_FUSION_EXPRESSION_H
#define TILEC_FUSION_EXPRESSION_H

#include "compiler/fusion/statements/statement.h"
#include "compiler/ir/rewrite.h"

// `places`, by old id, has each memory and each value pinned so far. A scalar with no replacement
// yet becomes part of the expression.

// Stores `value`, a tile or scalar, in the whole of `place`.
Statement statement_for_pin(Rewriter *rewriter, Place *const *places, const Value *value,
                            Place *place);
Statement statement_for_store(Rewriter *rewriter, Place *const *places, const Value *store);

#endif
