// An estimate as a table and as JSON.
#include "compiler/base/source.h"
#include "tools/estimate/estimate.h"
#include "tools/json/json.h"
#include "tools/measure/amounts.h"

#include <math.h>
#include <string.h>

#define ROW "%-*s  %*s %10s %10s %9s %10s"

typedef struct {
    int name;
    int line;
} Widths;

static const char *amount(Context *context, double value, const char *unit) {
    return value > 0 ? arena_printf(&context->arena, "%s%s", amount_text(context, value), unit)
                     : "-";
}

static void write_cost(Context *context, Widths width, const char *name, const char *line,
                       const Cost *cost, FILE *out) {
    fprintf(out, ROW, width.name, name, width.line, line,
            amount(context, cost->matrix_operations, "op"),
            amount(context, cost->vector_operations, "op"), amount(context, cost->bytes, "B"),
            arena_printf(&context->arena, "%s%s", cost->is_partial ? ">" : "",
                         seconds_text(context, cost->seconds)));
}

static void write_rows(const Estimate *estimate, Widths width, int begin, int end, FILE *out) {
    Context *context = estimate->context;
    for (int i = begin; i < end; i++) {
        const Operation *operation = &estimate->operations.items[i];
        write_cost(context, width, operation->name, operation->line, &operation->cost, out);
        fprintf(out, "  %-6s  %s\n", cost_bound(&operation->cost), operation->summary);
    }
}

static void write_peak(Context *context, const char *when, const char *given, const double bytes[4],
                       FILE *out) {
    fprintf(out, "memory %s: %sB = %s %sB + plan %sB + workspace %sB\n", when,
            amount_text(context, bytes[0]), given, amount_text(context, bytes[1]),
            amount_text(context, bytes[2]), amount_text(context, bytes[3]));
}

void estimate_write_text(const void *content, FILE *out) {
    const Estimate *estimate = content;
    Context *context = estimate->context;
    const Footprints *memory = &estimate->memory;
    Widths width = {(int)strlen("launch"), (int)strlen("line")};
    for (int i = 0; i < estimate->operations.count; i++) {
        const Operation *operation = &estimate->operations.items[i];
        width.name = (int)fmax(width.name, (double)strlen(operation->name));
        width.line = (int)fmax(width.line, (double)strlen(operation->line));
    }
    fprintf(out, "%s on %s: %s%.1f us, modelled\n", estimate->title, estimate->device->name,
            estimate->total.is_partial ? "at least " : "", estimate->total.seconds * 1e6);
    fprintf(out, ROW "  bound   does\n", width.name, "launch", width.line, "line", "matrix",
            "vector", "bytes", "time");
    write_rows(estimate, width, estimate->prepare_count, estimate->operations.count, out);
    write_cost(context, width, "total", "", &estimate->total, out);
    fputs(estimate->prepare_count ? "\nonce, and not in the total:\n" : "\n", out);
    write_rows(estimate, width, 0, estimate->prepare_count, out);
    write_peak(
        context, "in a call", "parameters",
        (double[]){memory->call_peak, memory->parameters, memory->plan, memory->call_workspace},
        out);
    if (memory->prepare_peak > 0)
        write_peak(context, "to prepare", "weights",
                   (double[]){memory->prepare_peak, memory->weights, memory->plan,
                              memory->prepare_workspace},
                   out);
    double capacity = estimate->device->memory_gib;
    if (capacity > 0 && fmax(memory->call_peak, memory->prepare_peak) > capacity * (1 << 30))
        fprintf(out, "That is more than the device's %g GiB.\n", capacity);
    for (int i = 0; i < estimate->operations.count; i++)
        if (estimate->operations.items[i].caveat)
            fprintf(out, "%s: %s\n", estimate->operations.items[i].name,
                    estimate->operations.items[i].caveat);
}

static void write_json_cost(const Cost *cost, FILE *out) {
    fprintf(out,
            "\"matrix_operations\": %.17g, \"vector_operations\": %.17g, \"bytes\": %.17g, "
            "\"matrix_seconds\": %.9g, \"vector_seconds\": %.9g, \"memory_seconds\": %.9g, "
            "\"fixed_seconds\": %.9g, \"seconds\": %.9g, \"is_lower_bound\": %s}",
            cost->matrix_operations, cost->vector_operations, cost->bytes, cost->matrix_seconds,
            cost->vector_seconds, cost->memory_seconds, cost->fixed_seconds, cost->seconds,
            cost->is_partial ? "true" : "false");
}

static void write_member(const char *key, const char *text, FILE *out) {
    fprintf(out, "\"%s\": ", key);
    if (text)
        json_write_string(text, out);
    fputs(text ? ", " : "null, ", out);
}

static void write_json_rows(const Estimate *estimate, const char *key, int begin, int end,
                            FILE *out) {
    fprintf(out, "\n \"%s\": [", key);
    for (int i = begin; i < end; i++) {
        const Operation *operation = &estimate->operations.items[i];
        fputs(i > begin ? ",\n  {" : "\n  {", out);
        write_member("name", operation->name, out);
        write_member("source", span_text(estimate->context, operation->span), out);
        write_member("does", operation->summary, out);
        write_member("bound", cost_bound(&operation->cost), out);
        write_member("depends_on_data", operation->caveat, out);
        write_json_cost(&operation->cost, out);
    }
    fputs("],", out);
}

void estimate_write_json(const void *content, FILE *out) {
    const Estimate *estimate = content;
    const Footprints *memory = &estimate->memory;
    fputs("{\"estimate_report\": 1, ", out);
    write_member("name", estimate->title, out);
    write_member("device", estimate->device->name, out);
    write_json_rows(estimate, "prepare", 0, estimate->prepare_count, out);
    write_json_rows(estimate, "launches", estimate->prepare_count, estimate->operations.count, out);
    fputs("\n \"total\": {", out);
    write_json_cost(&estimate->total, out);
    fprintf(out,
            ",\n \"memory\": {\"parameters\": %.17g, \"weights\": %.17g, \"plan\": %.17g, "
            "\"prepare_workspace\": %.17g, \"call_workspace\": %.17g, \"prepare_peak\": %.17g, "
            "\"call_peak\": %.17g}}\n",
            memory->parameters, memory->weights, memory->plan, memory->prepare_workspace,
            memory->call_workspace, memory->prepare_peak, memory->call_peak);
}
