// A report as JUnit XML.
#include "tools/harness/report.h"

#include "tools/xml/xml.h"

#include <string.h>

static void write_text(FILE *out, const char *before, const char *text) {
    fputs(before, out);
    xml_write_text(out, text);
}

static void write_counts(FILE *out, const Result *begin, const Result *end) {
    int failures = 0;
    int errors = 0;
    double seconds = 0;
    for (const Result *result = begin; result < end; result++) {
        failures += result->failure && !result->is_fault;
        errors += result->is_fault;
        seconds += result->seconds;
    }
    fprintf(out, "\" tests=\"%d\" failures=\"%d\" errors=\"%d\" time=\"%.3f\">\n",
            (int)(end - begin), failures, errors, seconds);
}

static void write_result(FILE *out, const Result *result) {
    write_text(out, "    <testcase classname=\"", result->file);
    write_text(out, "\" name=\"", result->name);
    fprintf(out, "\" time=\"%.3f\">", result->seconds);
    if (result->failure) {
        write_text(out, result->is_fault ? "<error message=\"" : "<failure message=\"",
                   result->failure);
        write_text(out, "\">", result->failure);
        fputs(result->is_fault ? "</error>" : "</failure>", out);
    }
    fputs("</testcase>\n", out);
}

void report_write_junit(const Report *report, FILE *out) {
    const Result *result = report->results.items;
    const Result *end = result ? result + report->results.count : NULL;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tilec test", out);
    write_counts(out, result, end);
    while (result != end) {
        const Result *suite_end = result;
        while (suite_end < end && strcmp(suite_end->file, result->file) == 0)
            suite_end++;
        write_text(out, "  <testsuite name=\"", result->file);
        write_counts(out, result, suite_end);
        for (; result < suite_end; result++)
            write_result(out, result);
        fputs("  </testsuite>\n", out);
    }
    fputs("</testsuites>\n", out);
}
