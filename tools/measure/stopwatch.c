#include "tools/measure/stopwatch.h"

#include "compiler/base/diagnostic.h"
#include "tools/harness/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_SAMPLES = 5,
    MOST_SAMPLES = 1 << 16,
};

// Long beside the clock's own cost, and short beside a time slice, so that most go undisturbed.
static const double batch_seconds = 5e-4;
// Slow launches may run this far over their time to make up the fewest samples.
static const double overtime_seconds = 3;

// Returns whether there was anything to restore.
static bool restore(const LaunchArgs *given) {
    bool any = false;
    for (int i = 0; given && i < given->signature->param_count; i++) {
        const Tensor *start = &given->arguments[i].start;
        if (given->signature->params[i].role == TILE_PARAM_INOUT) {
            memcpy(given->copies[i].data, start->data, tensor_bytes(start));
            any = true;
        }
    }
    return any;
}

static tile_status launch(const Entrant *entrant) {
    const LaunchArgs *given = entrant->given;
    if (given && given->plan)
        return tile_sequence_launch(NULL, (const tile_sequence *)entrant->kernel, given->unplanned,
                                    given->plan);
    return tile_launch(NULL, entrant->kernel, given ? given->args : NULL);
}

// The mean seconds of a launch, or -1.
static double run_batch(const Entrant *entrant, int64_t launches) {
    double seconds = 0;
    for (int64_t done = 0; done < launches;) {
        int64_t end = restore(entrant->given) ? done + 1 : launches;
        double start = seconds_now();
        for (; done < end; done++)
            if (launch(entrant) != TILE_OK)
                return -1;
        seconds += seconds_now() - start;
    }
    return seconds / (double)launches;
}

typedef LIST(double) Samples;

// The first batch wakes the threads, refills the caches after another's turn and sizes the second.
static bool take_sample(Arena *arena, Entrant *entrant, bool warms, Samples *samples) {
    double pace = samples->count ? samples->items[samples->count - 1] : batch_seconds;
    if (warms)
        pace = run_batch(entrant, (int64_t)ceil(batch_seconds / fmax(pace, 1e-8)));
    int64_t launches = (int64_t)ceil(batch_seconds / fmax(pace, 1e-8));
    double seconds = pace < 0 ? pace : run_batch(entrant, launches);
    LIST_PUSH(arena, samples, seconds);
    entrant->times.launches += launches;
    return seconds >= 0;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static void summarise(Samples *samples, Times *times) {
    int last = samples->count - 1;
    qsort(samples->items, (size_t)samples->count, sizeof(double), ascending);
    times->fastest = samples->items[0];
    times->lower_quartile = samples->items[last / 4];
    times->median = (samples->items[last / 2] + samples->items[last - last / 2]) / 2;
    times->upper_quartile = samples->items[last - last / 4];
    times->samples = samples->count;
}

bool stopwatch_run(Context *context, Entrant *entrants, int count, double seconds) {
    Samples *samples = ARENA_ARRAY(&context->arena, Samples, count);
    double end = seconds_now() + seconds;
    int round = 0;
    do {
        for (int i = 0; i < count; i++) {
            if (!take_sample(&context->arena, &entrants[i], count > 1 || round == 0, &samples[i])) {
                diag_error(context, (Span){0}, "%s", tile_last_error());
                return false;
            }
        }
        round++;
    } while (round < MOST_SAMPLES &&
             seconds_now() < end + (round < FEWEST_SAMPLES ? overtime_seconds : 0));
    for (int i = 0; i < count; i++)
        summarise(&samples[i], &entrants[i].times);
    return true;
}

static const Value *find_print(const Block *block) {
    FOR_EACH_VALUE (value, block) {
        const Value *found = value->op == OP_PRINT ? value : NULL;
        if (value->body)
            found = find_print(value->body);
        if (!found && value->otherwise)
            found = find_print(value->otherwise);
        if (found)
            return found;
    }
    return NULL;
}

bool kernel_can_be_timed(Context *context, const Kernel *kernel) {
    const Value *print = find_print(kernel->body);
    if (print)
        diag_error(context, print->span, "a kernel that prints cannot be timed");
    return !print;
}
