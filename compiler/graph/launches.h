// Cuts a graph into kernels; launches/ has the steps.
#ifndef TILEC_GRAPH_LAUNCHES_H
#define TILEC_GRAPH_LAUNCHES_H

#include "compiler/graph/freeze.h"

// Failures are reported to the context.
const Sequence *plan_launches(Pipeline *pipeline, Halves halves);

#endif
