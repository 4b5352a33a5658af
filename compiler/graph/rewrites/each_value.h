// The frame of a pass that looks only at the graph's own block.
#ifndef TILEC_GRAPH_REWRITES_EACH_VALUE_H
#define TILEC_GRAPH_REWRITES_EACH_VALUE_H

#include "compiler/graph/rewrites.h"

typedef struct Pass Pass;

struct Pass {
    Pipeline *pipeline;
    // Returns false to have the value copied. It does not see those that are already replaced.
    bool (*visit)(Pass *pass, const Value *value);
    void *state;
    const Usage *usages; // of the old graph
    Rewriter *rewriter;
    Builder *b;
};

// Sets the fields that are still null.
const Kernel *rewrite_each_value(Pass *pass, const Kernel *graph);
// Copies a value now, ahead of its place, with those of its operands that are still to come.
Value *copy_early(Pass *pass, const Value *value);
void replace_value(Pass *pass, const Value *old, Value *replacement);
// Whether the weights decide it, but perhaps for how often it is repeated.
bool is_weight(const Pass *pass, const Value *value);
// The pieces of a split, if they are all there: in order, they make up the whole. Else none.
ValueList all_pieces(const Pass *pass, const Value *split);

#endif
