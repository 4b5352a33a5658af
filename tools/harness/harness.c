// Finds the case files, runs them and sums up.
#include "tools/harness/harness.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "tools/harness/runner.h"

#include <errno.h>
#include <fts.h>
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

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void report_unreadable(Runner *runner, Context *context, const char *path, int error) {
    diag_error(context, (Span){0}, "cannot read %s: %s", path, strerror(error));
    report_fault(runner, context, path);
}

static void run_path(Runner *runner, Context *context, const char *path) {
    char *roots[] = {(char *)path, NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk) {
        report_unreadable(runner, context, path, errno);
        return;
    }
    for (FTSENT *found = fts_read(walk); found; found = fts_read(walk)) {
        bool was_named = found->fts_level == FTS_ROOTLEVEL;
        bool is_folder = found->fts_info == FTS_D || found->fts_info == FTS_DP;
        const char *suffix = strrchr(found->fts_name, '.');
        if (!was_named && found->fts_name[0] == '.')
            fts_set(walk, found, FTS_SKIP);
        else if (found->fts_info == FTS_DNR || found->fts_info == FTS_ERR)
            report_unreadable(runner, context, found->fts_path, found->fts_errno);
        else if (!is_folder && (was_named || (suffix && strcasecmp(suffix, ".json") == 0)))
            run_file(runner, found->fts_path, was_named);
    }
    fts_close(walk);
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
        run_path(&runner, &context, options->paths[i]);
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
