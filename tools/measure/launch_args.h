// Arguments for launches that repeat, and so must leave the caller's tensors as they are.
#ifndef TILEC_MEASURE_LAUNCH_ARGS_H
#define TILEC_MEASURE_LAUNCH_ARGS_H

#include "tools/harness/trial.h"

// A kernel's arguments, with copies of the tensors that it writes. It must not move.
typedef struct {
    const tile_signature *signature;
    const Argument *arguments;
    Tensor copies[TILE_MAX_PARAMS];
    DLTensor descriptors[TILE_MAX_PARAMS];
    tile_arg args[TILE_MAX_PARAMS];
    tile_plan *plan;                     // of a graph with weights, once it is prepared
    tile_arg unplanned[TILE_MAX_PARAMS]; // the arguments that are not weights
} LaunchArgs;

// It must be closed even if this fails.
bool launch_args_open(Context *context, const tile_signature *signature, const Argument *arguments,
                      LaunchArgs *given);
// Prepares a graph that has weights, so that only its call is timed.
bool launch_args_prepare(Context *context, const tile_sequence *graph, LaunchArgs *given);
void launch_args_close(LaunchArgs *given);

#endif
