// Finds the case files, runs them and sums up.
#include "tools/harness/harness.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "tools/harness/runner.h"
#include "tools/harness/walk.h"

#include <string.h>

static void report_fault(Runner *runner, Context *context, const char *path) {
    report_add(&runner->report, (Result){.file = path,
                                         .name = "reading",
                                         .failure = failure_take(context).printed,
                                         .is_fault = true});
    report_end_case(&runner->report, path, "reading");
}

// A folder may hold other JSON, such as a model's configuration.
static void run_file(Runner *runner, const char *path, bool was_named) {
    Instances instances = {.options = {.cpu = runner->options->cpu,
                                       .blocks = runner->options->blocks,
                                       .disabled = runner->options->disabled}};
    Context *context = &instances.context;
    instances.cpus = host_cpu_versions_here(context, target_cpu(&instances.options));
    const Source *source = source_read(context, path, (Span){0});
    const Json *root = source ? json_parse(context, source) : NULL;
    CaseList cases = {0};
    if (root && !was_named && (record_is_likely(root) || !case_file_is_likely(root))) {
        fprintf(runner->report.out, "skip %s: not a case file\n", path);
    } else if (root && case_file_read(context, root, &cases)) {
        for (int i = 0; i < cases.count; i++)
            runner_run_case(runner, &instances, path, &cases.items[i]);
    } else {
        report_fault(runner, context, path);
    }
    instances_release(&instances);
}

static void run_found(void *runner, const Found *found) {
    if (!found->error) {
        run_file(runner, found->path, found->was_named);
        return;
    }
    Context context = {0};
    diag_error(&context, (Span){0}, "cannot read %s: %s", found->path, strerror(found->error));
    report_fault(runner, &context, found->path);
    arena_release(&context.arena);
}

static void check_something_ran(const Runner *runner, Context *context) {
    const HarnessOptions *options = runner->options;
    if (runner->report.results.count == 0) {
        diag_error(context, (Span){0}, "no case %s",
                   options->target || options->entry || options->define_count
                       ? "matches the options"
                       : "files were found");
        return;
    }
    for (int i = 0; i < options->define_count && runner->report.failed == 0; i++) {
        if (!runner->defines_used[i])
            diag_error(context, (Span){0}, "-D %s applies to none of the cases",
                       options->defines[i].name);
    }
    if (runner->report.failed == 0)
        records_check_used(context, &options->records, "no case runs that entry");
}

bool harness_run(const HarnessOptions *options) {
    Context context = {0};
    Runner runner = {.options = options,
                     .report = {.out = options->out},
                     .defines_used = ARENA_ARRAY(&context.arena, bool, options->define_count)};
    for (int i = 0; i < options->path_count; i++)
        walk_files(options->paths[i], ".json", run_found, &runner);
    check_something_ran(&runner, &context);
    diag_flush(&context, stderr);

    Report *report = &runner.report;
    fprintf(report->out, "%d passed, %d failed\n", report->results.count - report->failed,
            report->failed);
    if (options->junit)
        report_write_junit(report, options->junit);
    bool passed = report->failed == 0 && context.error_count == 0;
    arena_release(&report->arena);
    arena_release(&context.arena);
    return passed;
}
