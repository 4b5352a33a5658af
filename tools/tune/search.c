#include "tools/tune/search.h"

#include "tools/harness/clock.h"
#include "tools/measure/amounts.h"
#include "tools/measure/stopwatch.h"
#include "tools/profile/profile.h"

#include <math.h>
#include <string.h>

enum {
    FINALISTS = 3
};

// The time for which the host runs each candidate, and each finalist, if the budget allows.
static const double candidate_seconds = 0.1;
static const double finalist_seconds = 0.3;
// The shares of the budget that those may take in all.
static const double timing_share = 0.5;
static const double final_share = 0.1;

// A candidate this many times slower than the best is not timed again.
static const double outclassed = 3;

// A compiled candidate. Its own context keeps its errors and its memory apart from the others'.
typedef struct {
    Context context;
    LoadedKernel loaded;
} Attempt;

static bool attempt_open(const Search *search, const Candidate *candidate,
                         const TargetOptions *target, Attempt *attempt) {
    Context *context = &attempt->context;
    Defines defines = {0};
    for (int i = 0; i < candidate->defines.count; i++)
        LIST_PUSH(&context->arena, &defines, candidate->defines.items[i]);
    for (int i = 0; i < search->fixed.define_count; i++)
        LIST_PUSH(&context->arena, &defines, search->fixed.defines[i]);
    Instantiation instantiation = search->fixed;
    instantiation.defines = defines.items;
    instantiation.define_count = defines.count;
    const Program *program = program_parse(context, search->source);
    const Entry *entry = program ? entry_choose(context, program, search->entry, (Span){0}) : NULL;
    const Kernel *kernel = entry ? check_entry(context, program, entry, &instantiation) : NULL;
    return kernel && kernel_can_be_timed(context, kernel) &&
           target_load(context, kernel, target, &attempt->loaded);
}

static void attempt_close(Attempt *attempt) {
    target_unload(&attempt->loaded);
    arena_release(&attempt->context.arena);
}

static const char *first_error(const Context *context) {
    for (int i = 0; i < context->diagnostics.count; i++)
        if (context->diagnostics.items[i].severity == SEVERITY_ERROR)
            return context->diagnostics.items[i].message;
    return "it failed";
}

static bool time_entrants(const Search *search, Context *context, Entrant *entrants, int count,
                          double seconds) {
    LaunchArgs *given = ARENA_NEW(&context->arena, LaunchArgs);
    bool timed = launch_args_open(context, search->signature, search->arguments, given);
    // They share the tensors, but a graph's plan is its own.
    LaunchArgs *own = ARENA_ARRAY(&context->arena, LaunchArgs, (size_t)count);
    for (int i = 0; i < count && timed; i++) {
        const tile_sequence *graph = (const tile_sequence *)entrants[i].kernel;
        own[i] = *given;
        entrants[i].given = &own[i];
        if (entrants[i].kernel->run == tile_sequence_run && graph->is_weight)
            timed = launch_args_prepare(context, graph, &own[i]);
    }
    timed = timed && stopwatch_run(context, entrants, count, seconds);
    for (int i = 0; i < count; i++)
        tile_plan_free(own[i].plan);
    launch_args_close(given);
    return timed;
}

// Null, or else why the candidate is of no use. On a2 the launch that is checked is also modelled.
static const char *find_cost(const Search *search, Candidate *candidate, Attempt *attempt,
                             Recording *recording) {
    Context *context = &attempt->context;
    TargetOptions target = search->target;
    target.device_cores = search->device->vector_cores;
    target.observer = &recording->observer;
    if (!attempt_open(search, candidate, &target, attempt))
        return first_error(context);
    const char *wrong = trial_run(context, attempt->loaded.kernel, search->arguments, NULL);
    if (wrong)
        return wrong;
    if (target.target == TARGET_A2) {
        Profile profile;
        if (!profile_create(context, recording, &profile))
            return first_error(context);
        candidate->cost = profile.timing.cycles;
        return NULL;
    }
    Entrant entrant = {.kernel = attempt->loaded.kernel};
    double share = timing_share * search->seconds / search->grid->point_count;
    if (!time_entrants(search, context, &entrant, 1, fmin(candidate_seconds, share)))
        return first_error(context);
    candidate->cost = entrant.times.median;
    return NULL;
}

const char *search_cost_text(const Search *search, double cost) {
    return search->target.target == TARGET_A2
               ? arena_printf(&search->context->arena, "%.0f modelled cycles", cost)
               : seconds_text(search->context, cost);
}

int search_tried_points(const Search *search) {
    int tried = 0;
    for (int point = 0; point < search->grid->point_count; point++)
        tried += search->grid->candidates[point].tried;
    return tried;
}

static void try_candidate(const Search *search, Candidate *candidate) {
    const Grid *grid = search->grid;
    if (candidate != grid_defaults(grid))
        fprintf(search->progress, "[%d/%d] ", search_tried_points(search) + 1, grid->point_count);
    fprintf(search->progress, "%s: ", candidate->label);
    fflush(search->progress);
    Attempt attempt = {0};
    Recording recording;
    recording_open(&recording, search->device);
    const char *failure = find_cost(search, candidate, &attempt, &recording);
    candidate->tried = true;
    if (failure) {
        candidate->failure = arena_string(&search->context->arena, failure, strcspn(failure, "\n"));
        fprintf(search->progress, "skipped: %s\n", candidate->failure);
    } else {
        fprintf(search->progress, "%s%s\n", search_cost_text(search, candidate->cost),
                candidate == grid_best(grid) ? " *" : "");
    }
    recording_close(&recording);
    attempt_close(&attempt);
}

static bool is_contender(const Candidate *candidate, const Candidate *best) {
    return candidate_passed(candidate) && candidate->cost <= outclassed * best->cost;
}

// The best few points, and the defaults. Returns how many.
static int choose_finalists(const Grid *grid, Candidate **finalists) {
    const Candidate *best = grid_best(grid);
    int count = 0;
    for (int point = 0; point < grid->point_count; point++) {
        if (!is_contender(&grid->candidates[point], best))
            continue;
        int place = count;
        for (; place > 0 && grid->candidates[point].cost < finalists[place - 1]->cost; place--)
            finalists[place] = finalists[place - 1];
        finalists[place] = &grid->candidates[point];
        count += count < FINALISTS;
    }
    if (is_contender(grid_defaults(grid), best))
        finalists[count++] = grid_defaults(grid);
    return count;
}

// Times taken one after another drift with the machine's load, so the best meet side by side.
static void run_final(const Search *search) {
    Candidate *finalists[FINALISTS + 1];
    Attempt attempts[FINALISTS + 1] = {0};
    Entrant entrants[FINALISTS + 1] = {0};
    int count = choose_finalists(search->grid, finalists);
    bool timed = count > 1;
    for (int i = 0; timed && i < count; i++) {
        timed = attempt_open(search, finalists[i], &search->target, &attempts[i]);
        entrants[i].kernel = attempts[i].loaded.kernel;
    }
    timed = timed && time_entrants(search, &attempts[0].context, entrants, count,
                                   fmin(finalist_seconds * count, final_share * search->seconds));
    for (int i = 0; i < count; i++) {
        if (timed) {
            finalists[i]->cost = entrants[i].times.median;
            finalists[i]->is_finalist = true;
            fprintf(search->progress, "side by side, %s: %s\n", finalists[i]->label,
                    search_cost_text(search, finalists[i]->cost));
        }
        attempt_close(&attempts[i]);
    }
}

const Candidate *search_run(const Search *search) {
    const Grid *grid = search->grid;
    bool on_host = search->target.target == TARGET_HOST;
    double end = search->start + search->seconds * (on_host ? 1 - final_share : 1);
    if (!grid_defaults(grid)->tried)
        try_candidate(search, grid_defaults(grid));
    for (Candidate *next = grid_next(grid); next && !*search->interrupted; next = grid_next(grid)) {
        try_candidate(search, next);
        if (seconds_now() >= end)
            break;
    }
    if (on_host && !*search->interrupted)
        run_final(search);
    return grid_best(grid);
}
