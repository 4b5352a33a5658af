// Rewrites of the Tile IR that do not depend on a target. Each returns a new kernel.
#ifndef TILEC_PASSES_PASSES_H
#define TILEC_PASSES_PASSES_H

#include "compiler/ir/ir.h"

// Drops values that nothing uses, locals that nothing reads, and loops and branches left empty.
Kernel *remove_dead_code(Context *context, const Kernel *kernel);

// Makes parallel the `for` loops whose iterations provably do not depend on each other.
Kernel *find_parallel_loops(Context *context, const Kernel *kernel);

// Where a loop fills a local row by row, moves the local and the statements that read it into the
// loop. Returns `kernel` itself if there is no such loop.
const Kernel *shrink_to_rows(Context *context, const Kernel *kernel);

// Moves ahead of a loop the reductions that it does not change.
Kernel *hoist_invariant_reductions(Context *context, const Kernel *kernel);
// Turns a reduction along a short axis into maps of its slices.
Kernel *unroll_short_reductions(Context *context, const Kernel *kernel);

// Finds each arg-reduction's place with two plain reductions: the extreme, then the lowest index
// that holds it.
Kernel *expand_arg_reductions(Context *context, const Kernel *kernel);

// Turns values that are repeated over groups of elements into gathers.
Kernel *merge_groups(Context *context, const Kernel *kernel);

// Leaves no CAT, SPLIT or PIECE. Returns `kernel` itself if it has none.
const Kernel *lower_joins(Context *context, const Kernel *kernel);

// Spells each matrix product as a sum.
Kernel *expand_products(Context *context, const Kernel *kernel);

#endif
