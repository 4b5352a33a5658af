// Sizes are known only at launch, so buffers share whole regions, each as large as its largest.
#include "compiler/graph/launches/staging.h"

typedef struct {
    const Value *memory; // the last to use it
    int region;
} Vacancy;

typedef LIST(Vacancy) Vacancies;

// One that fits exactly, or else one with the same extents, or else the one left last.
static int best_vacancy(const Vacancies *vacancies, const Value *memory) {
    int best = vacancies->count - 1;
    for (int i = vacancies->count - 1; i >= 0; i--) {
        const Value *left = vacancies->items[i].memory;
        if (!shape_equal(&left->shape, &memory->shape))
            continue;
        if (type_table[left->type].bits == type_table[memory->type].bits)
            return i;
        best = i;
    }
    return best;
}

int plan_workspace(Pipeline *pipeline, Sequence *sequence, int first_launch, int first_buffer) {
    int count = sequence->buffers.count - first_buffer;
    int64_t first_operand = pipeline->graph->written->params.count + first_buffer;
    int *uses = ARENA_ARRAY(pipeline->arena, int, (size_t)count);
    bool *is_placed = ARENA_ARRAY(pipeline->arena, bool, (size_t)count);
    const Launch *end = sequence->launches.items + sequence->launches.count;
    for (const Launch *launch = sequence->launches.items + first_launch; launch < end; launch++)
        for (int i = 0; i < launch->operands.count; i++)
            if (launch->operands.items[i] >= first_operand)
                uses[launch->operands.items[i] - first_operand]++;
    Vacancies vacancies = {0};
    int first_region = sequence->plan_regions + sequence->prepare_regions;
    int regions = 0;
    for (const Launch *launch = sequence->launches.items + first_launch; launch < end; launch++) {
        for (int i = 0; i < launch->operands.count; i++) {
            int64_t index = launch->operands.items[i] - first_operand;
            if (index < 0 || is_placed[index])
                continue;
            SequenceBuffer *buffer = &sequence->buffers.items[first_buffer + index];
            int best = best_vacancy(&vacancies, buffer->memory);
            buffer->region = best < 0 ? first_region + regions++ : vacancies.items[best].region;
            if (best >= 0)
                vacancies.items[best] = vacancies.items[--vacancies.count];
            is_placed[index] = true;
        }
        for (int i = 0; i < launch->operands.count && pass_is_on(pipeline, PASS_SHARE_MEMORY);
             i++) {
            int64_t index = launch->operands.items[i] - first_operand;
            if (index < 0 || --uses[index] > 0)
                continue;
            const SequenceBuffer *buffer = &sequence->buffers.items[first_buffer + index];
            LIST_PUSH(pipeline->arena, &vacancies, ((Vacancy){buffer->memory, buffer->region}));
        }
    }
    pipeline->pass = PASS_SHARE_MEMORY;
    if (regions < count)
        note_fired(pipeline, pipeline->graph->written->span,
                   "%d intermediates share %d places in the workspace", count, regions);
    return regions;
}
