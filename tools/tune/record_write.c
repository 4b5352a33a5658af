// Saves a search as a record: see tools/harness/record.c for what is read back.
#include "tools/harness/record.h"
#include "tools/tune/search.h"

#include <string.h>

static void write_member(const char *before, const char *key, const char *text, FILE *out) {
    fputs(before, out);
    json_write_string(key, out);
    fputs(": ", out);
    json_write_string(text, out);
}

// Whole numbers are JSON's own. Anything else is a string, which reads back as it was typed.
static void write_defines(const Define *defines, int count, FILE *out) {
    fputc('{', out);
    for (int i = 0; i < count; i++) {
        const char *value = defines[i].value;
        fputs(i ? ", " : "", out);
        json_write_string(defines[i].name, out);
        fputs(": ", out);
        if ((value[0] != '0' || !value[1]) && value[strspn(value, "0123456789")] == 0)
            fputs(value, out);
        else
            json_write_string(value, out);
    }
    fputc('}', out);
}

static void write_tensors(const Search *search, FILE *out) {
    Context *context = search->context;
    const char *before = "";
    for (int i = 0; i < search->signature->param_count; i++) {
        const Tensor *tensor = &search->arguments[i].start;
        if (search->signature->params[i].role == TILE_PARAM_SCALAR)
            continue;
        write_member(before, search->signature->params[i].name,
                     arena_printf(&context->arena, "%s%s", type_name(tensor->type),
                                  shape_text(context, tensor->rank, tensor->shape)),
                     out);
        before = ", ";
    }
}

static void write_candidates(const Search *search, FILE *out) {
    const char *before = "";
    for (int i = 0; i <= search->grid->point_count; i++) {
        const Candidate *candidate = &search->grid->candidates[i];
        if (!candidate->tried)
            continue;
        fprintf(out, "%s\n      {\"defines\": ", before);
        write_defines(candidate->defines.items, candidate->defines.count, out);
        if (candidate->failure)
            write_member(", ", "skipped", candidate->failure, out);
        else if (search->target.target == TARGET_A2)
            fprintf(out, ", \"modelled_cycles\": %.0f", candidate->cost);
        else
            fprintf(out, ", \"seconds\": %.6g%s", candidate->cost,
                    candidate->is_finalist ? ", \"finalist\": true" : "");
        fputc('}', out);
        before = ",";
    }
}

void search_write_record(const void *finished, FILE *out) {
    const Search *search = finished;
    const Candidate *best = grid_best(search->grid);
    bool on_host = search->target.target == TARGET_HOST;
    fprintf(out, "{\n  \"tuning_record\": %d", RECORD_VERSION);
    write_member(",\n  ", "entry", search->entry, out);
    write_member(",\n  ", "target", target_names[search->target.target], out);
    if (on_host)
        write_member(",\n  ", "cpu", target_cpu(&search->target), out);
    fputs(",\n  \"defines\": ", out);
    write_defines(best->defines.items, best->defines.count, out);
    fprintf(out, ",\n  \"search\": {\n    \"complete\": %s",
            search_tried_points(search) == search->grid->point_count ? "true" : "false");
    if (!on_host)
        write_member(",\n    ", "device", search->device->name, out);
    write_member(",\n    ", "checked_against", target_names[search->checked_against], out);
    fputs(",\n    \"given\": ", out);
    write_defines(search->fixed.defines, search->fixed.define_count, out);
    fputs(",\n    \"tensors\": {", out);
    write_tensors(search, out);
    fputs("},\n    \"candidates\": [", out);
    write_candidates(search, out);
    fputs("\n    ]\n  }\n}\n", out);
}
