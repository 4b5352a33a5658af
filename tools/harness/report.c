#include "tools/harness/report.h"

#include <string.h>

enum {
    FAILURES_SHOWN = 6 // of one case
};

static void print_failure(FILE *out, const Result *result) {
    fprintf(out, "FAIL %s: %s\n", result->file, result->name);
    for (const char *line = result->failure; *line;) {
        int length = (int)strcspn(line, "\n");
        fprintf(out, "     %.*s\n", length, line);
        line += length + (line[length] != 0);
    }
}

void report_add(Report *report, Result result) {
    result.file = arena_printf(&report->arena, "%s", result.file);
    result.name = arena_printf(&report->arena, "%s", result.name);
    if (result.failure) {
        result.failure = arena_printf(&report->arena, "%s", result.failure);
        report->failed++;
        report->case_failed++;
        if (result.is_fault)
            fprintf(stderr, "%s\n", result.failure);
        else if (report->case_failed <= FAILURES_SHOWN)
            print_failure(report->out, &result);
        fflush(report->out);
    }
    LIST_PUSH(&report->arena, &report->results, result);
}

void report_end_case(Report *report, const char *file, const char *name) {
    int runs = report->results.count - report->case_begin;
    if (report->case_failed > 0)
        fprintf(report->out, "FAIL %s: %s (%d of %d failed)\n", file, name, report->case_failed,
                runs);
    else if (runs > 0)
        fprintf(report->out, "ok   %s: %s (%d %s)\n", file, name, runs, runs == 1 ? "run" : "runs");
    fflush(report->out);
    report->case_begin = report->results.count;
    report->case_failed = 0;
}
