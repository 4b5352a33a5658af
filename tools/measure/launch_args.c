#include "tools/measure/launch_args.h"

#include "compiler/base/diagnostic.h"

#include <string.h>

bool launch_args_open(Context *context, const tile_signature *signature, const Argument *arguments,
                      LaunchArgs *given) {
    *given = (LaunchArgs){.signature = signature, .arguments = arguments};
    for (int i = 0; i < signature->param_count; i++) {
        const Tensor *start = &arguments[i].start;
        Tensor *copy = &given->copies[i];
        given->args[i] = arguments[i].scalar;
        if (signature->params[i].role == TILE_PARAM_SCALAR)
            continue;
        if (param_is_output(&signature->params[i])) {
            if (!tensor_create(context, start->type, start->rank, start->shape, copy))
                return false;
            memcpy(copy->data, start->data, tensor_bytes(start));
        } else {
            *copy = *start;
            copy->allocation = NULL;
        }
        given->descriptors[i] = tensor_descriptor(copy);
        given->args[i].tensor = &given->descriptors[i];
    }
    return true;
}

bool launch_args_prepare(Context *context, const tile_sequence *graph, LaunchArgs *given) {
    tile_arg weights[TILE_MAX_PARAMS];
    for (int i = 0, taken = 0; i < given->signature->param_count; i++) {
        if (graph->is_weight[i])
            weights[taken++] = given->args[i];
        else
            given->unplanned[i - taken] = given->args[i];
    }
    if (tile_sequence_prepare(NULL, graph, weights, &given->plan) != TILE_OK)
        diag_error(context, (Span){0}, "%s", tile_last_error());
    return given->plan != NULL;
}

void launch_args_close(LaunchArgs *given) {
    tile_plan_free(given->plan);
    given->plan = NULL;
    for (int i = 0; i < TILE_MAX_PARAMS; i++)
        tensor_free(&given->copies[i]);
}
