#include "tools/harness/runner.h"

#include "compiler/base/diagnostic.h"
#include "tools/harness/blame.h"
#include "tools/harness/clock.h"
#include "tools/harness/reference.h"

#include <string.h>

// The simplest first: if `ref` fails too, the fault is in the kernel or the case.
static const Target target_order[TARGET_NONE] = {TARGET_REF, TARGET_HOST, TARGET_A2};

// One point of a sweep. Faults of the case go to `context`, and those of its kernels to the
// instances' context.
typedef struct {
    Runner *runner;
    Instances *instances;
    const char *file;
    const Case *test;
    unsigned targets;
    Context context;
    Point point;
    Arguments arguments;
    Defines defines;
    bool skipped;
} Run;

typedef struct {
    const Program *program;
    const Entry *entry;
} Chosen;

static bool choose_entry(Run *run, const Json *kernel, const Json *entry, Chosen *chosen) {
    chosen->program =
        instances_program(run->instances, case_path(&run->context, kernel), kernel->span);
    if (!chosen->program)
        return false;
    chosen->entry = entry_choose(&run->context, chosen->program, entry ? entry->text : NULL,
                                 entry ? entry->span : kernel->span);
    if (!chosen->entry && !entry)
        diag_note(&run->context, (Span){0}, "a case names its kernel or export with \"entry\"");
    return chosen->entry != NULL;
}

static void set_define(Run *run, const char *name, const char *value) {
    // A compiled kernel outlives this point, and may keep the text.
    Arena *lasting = &run->instances->context.arena;
    Define define = {arena_printf(lasting, "%s", name), arena_printf(lasting, "%s", value)};
    for (int i = 0; i < run->defines.count; i++) {
        if (strcmp(run->defines.items[i].name, name) == 0) {
            run->defines.items[i] = define;
            return;
        }
    }
    LIST_PUSH(&run->context.arena, &run->defines, define);
}

static bool add_case_defines(Run *run, const Chosen *chosen, const Json *defines) {
    JSON_FOR_EACH (define, defines) {
        if (!entry_accepts_define(chosen->entry, define->key)) {
            Spelling spelling = {.wanted = define->key};
            entry_offer_defines(chosen->entry, &spelling);
            diag_error(&run->context, define->key_span,
                       "'%s' has no open compile-time parameter or dimension '%s'%s",
                       chosen->entry->name, define->key, spelling_hint(&run->context, &spelling));
            return false;
        }
        if (!values_check_define(&run->context, define))
            return false;
        set_define(run, define->key, define->text);
    }
    return true;
}

static bool add_sweep_defines(Run *run, const Chosen *chosen) {
    for (int i = 0; i < run->point.variables.count; i++) {
        Variable *variable = &run->point.variables.items[i];
        if (!entry_has_generic(chosen->entry, variable->name) ||
            !entry_accepts_define(chosen->entry, variable->name))
            continue;
        if (!values_check_define(&run->context, variable->value))
            return false;
        variable->used = true;
        set_define(run, variable->name, variable->value->text);
    }
    return true;
}

// On a swept name, `-D` picks the points with that value, since files may be named after it.
static void add_option_defines(Run *run, const Chosen *chosen) {
    const HarnessOptions *options = run->runner->options;
    for (int i = 0; i < options->define_count; i++) {
        const Define *define = &options->defines[i];
        Variable *swept = point_variable(&run->point, define->name);
        if (swept)
            run->skipped |= strcmp(swept->value->text, define->value) != 0;
        else if (entry_accepts_define(chosen->entry, define->name))
            set_define(run, define->name, define->value);
        else
            continue;
        run->runner->defines_used[i] = true;
    }
}

static Instance *instantiate(Run *run, const Chosen *chosen) {
    Instantiation instantiation = {.defines = run->defines.items,
                                   .define_count = run->defines.count};
    arguments_hint(&run->arguments, &instantiation);
    return instances_get(run->instances, chosen->program, chosen->entry, &instantiation);
}

// Null if the point fails before any target is involved, or is skipped.
static Instance *compile_kernel(Run *run) {
    const Json *spec = &run->point.spec;
    Chosen chosen = {0};
    if (!choose_entry(run, json_get(spec, "kernel"), json_get(spec, "entry"), &chosen) ||
        !add_case_defines(run, &chosen, json_get(spec, "defines")) ||
        !add_sweep_defines(run, &chosen))
        return NULL;
    const char *wanted = run->runner->options->entry;
    run->skipped = wanted && strcmp(wanted, chosen.entry->name) != 0;
    run->arguments.entry = chosen.entry;
    add_option_defines(run, &chosen);
    const Records *records = &run->runner->options->records;
    return !run->skipped && records_apply(&run->context, records, chosen.entry, &run->defines) &&
                   arguments_read(&run->arguments)
               ? instantiate(run, &chosen)
               : NULL;
}

static bool expect_reference(Run *run, const Json *reference) {
    const Json *kernel = json_get(reference, "kernel");
    const Json *entry = json_get(reference, "entry");
    if (!kernel && !entry)
        entry = json_get(&run->point.spec, "entry");
    Chosen chosen = {0};
    if (!choose_entry(run, kernel ? kernel : json_get(&run->point.spec, "kernel"), entry,
                      &chosen) ||
        !add_case_defines(run, &chosen, json_get(reference, "defines")))
        return false;
    Instance *instance = instantiate(run, &chosen);
    if (!instance)
        return false;
    const Build *build = instances_load(run->instances, instance, TARGET_REF, false);
    if (build->failure.printed)
        diag_error(&run->context, reference->key_span, "the reference failed: %s",
                   build->failure.errors);
    return !build->failure.printed &&
           reference_expect(&run->arguments, build->loaded.kernel, reference->key_span);
}

static bool expects_values(const Run *run) {
    return json_get(&run->point.spec, "expect") || json_get(&run->point.spec, "reference");
}

// The text that a failure must hold, or null if the case expects none.
static const char *expected_failure(Run *run) {
    const Json *error = json_get(&run->point.spec, "error");
    if (run->test->finding != FINDING_NONE)
        return arena_printf(&run->context.arena, "%s: ", sim_finding_names[run->test->finding]);
    return error ? error->text : NULL;
}

static bool prepare_arguments(Run *run, const Instance *instance) {
    const Json *reference = json_get(&run->point.spec, "reference");
    return arguments_bind(&run->arguments, &instance->signature) &&
           (!reference || expect_reference(run, reference)) &&
           (!expects_values(run) || arguments_check_coverage(&run->arguments));
}

static void record(Run *run, const char *suffix, Result result) {
    result.file = run->file;
    result.name =
        arena_printf(&run->context.arena, "%s%s%s", run->test->name, run->point.label, suffix);
    report_add(&run->runner->report, result);
}

static const char *try_build(Run *run, Instance *instance, Target target, bool sanitize,
                             const char *error) {
    const Build *build = instances_load(run->instances, instance, target, sanitize);
    if (build->failure.printed)
        return error ? trial_judge_error(&run->context, error, build->failure.errors)
                     : build->failure.printed;
    const Argument *arguments = run->arguments.items;
    Verdict verdict = trial_verdict(&run->context, build->loaded.kernel, arguments, error);
    if (!verdict.values_differ || !instance->kernel->is_graph || target == TARGET_REF)
        return verdict.findings;
    return arena_printf(
        &run->context.arena, "%s\n%s", verdict.findings,
        blame_pass(&run->context, run->instances, instance, target, sanitize, arguments));
}

static const char *hand_on(Run *run, Instance *instance, Target target) {
    const HarnessOptions *options = run->runner->options;
    Subject subject = {
        .name = arena_printf(&run->context.arena, "%s%s", run->test->name, run->point.label),
        .kernel = instance->kernel,
        .loaded = instances_load(run->instances, instance, target, false)->loaded.kernel,
        .arguments = run->arguments.items};
    return options->passed(options->passed_state, &run->context, &subject)
               ? NULL
               : failure_take(&run->context).printed;
}

// A finding stops the launch, so the values that go with it come from a launch without the
// sanitizer.
static void run_target(Run *run, Instance *instance, Target target) {
    double start = seconds_now();
    SimFinding finding = run->test->finding;
    const char *failure = NULL;
    if (finding == FINDING_NONE)
        failure =
            try_build(run, instance, target, run->runner->options->sanitize, expected_failure(run));
    else if (target == TARGET_A2 || finding >= FINDING_OVERRUN)
        failure = try_build(run, instance, target, true, expected_failure(run));
    else if (!expects_values(run))
        return;
    if (!failure && finding != FINDING_NONE && expects_values(run))
        failure = try_build(run, instance, target, false, NULL);
    if (!failure && run->runner->options->passed && !expected_failure(run))
        failure = hand_on(run, instance, target);
    const CpuNames *cpus = &run->instances->cpus;
    const char *where = target == TARGET_HOST && cpus->count > 1
                            ? cpus->names[run->instances->version]
                            : target_names[target];
    record(run, arena_printf(&run->context.arena, " on %s", where),
           (Result){.failure = failure, .seconds = seconds_now() - start});
}

// Each version of a portable kernel is tested, but only the chosen one is handed on.
static void run_versions(Run *run, Instance *instance, Target target) {
    Instances *instances = run->instances;
    int count = target == TARGET_HOST && !run->runner->options->passed ? instances->cpus.count : 1;
    for (; instances->version < count; instances->version++)
        run_target(run, instance, target);
    instances->version = 0;
}

// Returns false after a fault that the case's other points would only repeat.
static bool run_point(Run *run, int index) {
    Instance *instance =
        case_point(&run->context, run->test, index, &run->point) ? compile_kernel(run) : NULL;
    if (run->skipped)
        return true;
    if (instance && prepare_arguments(run, instance)) {
        for (int i = 0; i < TARGET_NONE; i++) {
            if (run->targets >> target_order[i] & 1)
                run_versions(run, instance, target_order[i]);
        }
        return true;
    }
    bool case_is_wrong = run->context.error_count > 0;
    Failure failure = failure_take(case_is_wrong ? &run->context : &run->instances->context);
    const char *error = case_is_wrong ? NULL : expected_failure(run);
    if (error) {
        record(run, "",
               (Result){.failure = trial_judge_error(&run->context, error, failure.errors)});
        return true;
    }
    record(run, "", (Result){.failure = failure.printed, .is_fault = true});
    return false;
}

void runner_run_case(Runner *runner, Instances *instances, const char *file, const Case *test) {
    const char *only = runner->options->target;
    unsigned targets = test->targets & (only ? 1U << target_named(only) : ~0U);
    bool going = targets != 0;
    for (int i = 0; going && i < test->point_count; i++) {
        Run run = {runner, instances, file, test, .targets = targets};
        run.arguments = (Arguments){.context = &run.context, .point = &run.point};
        going = run_point(&run, i);
        arguments_release(&run.arguments);
        arena_release(&run.context.arena);
    }
    report_end_case(&runner->report, file, test->name);
}
