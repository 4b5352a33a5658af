#include "compiler/graph/launches/staging.h"

#include "compiler/passes/passes.h"

static int launch_half(Pipeline *pipeline, Sequence *sequence, const Kernel *half,
                       bool is_prepare) {
    Context *context = pipeline->context;
    half = lower_joins(context, half);
    size_t count = (size_t)half->value_count;
    Staging staging = {.pipeline = pipeline,
                       .graph = half,
                       .usages = survey_graph(context, half),
                       .placements = ARENA_ARRAY(pipeline->arena, Placement, count),
                       .bits = ARENA_ARRAY(pipeline->arena, int, count)};
    int first_launch = sequence->launches.count;
    int first_buffer = sequence->buffers.count;
    int errors = context->error_count;
    pipeline->pass = PASS_FUSE;
    assign_stages(&staging);
    if (context->error_count > errors)
        return 0;
    find_needs(&staging);
    outline_stages(&staging, sequence, is_prepare);
    return plan_workspace(pipeline, sequence, first_launch, first_buffer);
}

const Sequence *plan_launches(Pipeline *pipeline, Halves halves) {
    Sequence *sequence = ARENA_NEW(pipeline->arena, Sequence);
    for (int i = pipeline->graph->written->params.count; i < halves.call->params.count; i++)
        LIST_PUSH(pipeline->arena, &sequence->buffers,
                  ((SequenceBuffer){halves.call->params.items[i].value, sequence->plan_regions++}));
    if (halves.prepare)
        sequence->prepare_regions = launch_half(pipeline, sequence, halves.prepare, true);
    sequence->prepare_count = sequence->launches.count;
    sequence->call_regions = launch_half(pipeline, sequence, halves.call, false);
    return sequence;
}
