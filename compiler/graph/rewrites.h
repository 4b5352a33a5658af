// The passes that take a graph to a graph, each a file of rewrites/; passes.def says what for.
// Each returns a new graph, which counts only if it has called note_fired.
#ifndef TILEC_GRAPH_REWRITES_H
#define TILEC_GRAPH_REWRITES_H

#include "compiler/graph/pipeline.h"

// The checks that need no data become the graph's own requirements. It always runs.
const Kernel *hoist_requirements(Pipeline *pipeline, const Kernel *graph);

const Kernel *remove_dead_work(Pipeline *pipeline, const Kernel *graph);
const Kernel *raise_loops(Pipeline *pipeline, const Kernel *graph);
const Kernel *forward_stores(Pipeline *pipeline, const Kernel *graph);
const Kernel *remove_duplicates(Pipeline *pipeline, const Kernel *graph);
const Kernel *merge_linears(Pipeline *pipeline, const Kernel *graph);
const Kernel *collapse_joins(Pipeline *pipeline, const Kernel *graph);
const Kernel *cancel_joins(Pipeline *pipeline, const Kernel *graph);
const Kernel *sink_splits(Pipeline *pipeline, const Kernel *graph);
const Kernel *write_directly(Pipeline *pipeline, const Kernel *graph);

#endif
