#include "tools/cli/outline.h"

#include "compiler/check/program.h"

#include <string.h>

// The main file, its imports, then the tuning records. Null past the last.
static const char *file_read(const Outline *outline, int index) {
    const Options *options = outline->options;
    const Module *main = outline->checked ? outline->checked->program->main : NULL;
    int sources = 1 + (main ? main->imports.count : 0);
    if (index >= sources)
        return index - sources < options->tuned.count ? options->tuned.items[index - sources]
                                                      : NULL;
    return main && index > 0 ? main->imports.items[index - 1]->tree->source->path
                             : options->paths.items[0];
}

static void write_for_make(const char *path, FILE *out) {
    for (; *path; path++) {
        if (strchr(" \t#$:", *path))
            fputc(*path == '$' ? '$' : '\\', out);
        fputc(*path, out);
    }
}

// An import has an empty rule of its own, so that make goes on once it has been deleted.
void outline_write_make_rule(const void *outline, FILE *out) {
    write_for_make(((const Outline *)outline)->options->output, out);
    fputc(':', out);
    for (int i = 0; file_read(outline, i); i++) {
        fputc(' ', out);
        write_for_make(file_read(outline, i), out);
    }
    fputc('\n', out);
    for (int i = 1; file_read(outline, i); i++) {
        write_for_make(file_read(outline, i), out);
        fputs(":\n", out);
    }
}

static void write_parameter(const Entry *entry, const Defines *defines, const Parameter *parameter,
                            FILE *out) {
    static const char *const roles[] = {
        [ROLE_PLAIN] = "in", [ROLE_OUT] = "out", [ROLE_INOUT] = "inout", [ROLE_CONST] = "in"};
    bool is_weight = parameter->role == ROLE_CONST && entry_routine(entry)->kind == DECL_GRAPH;
    bool is_tensor = parameter->type && parameter->type->kind == EXPR_INDEX;
    fprintf(out, "{\"name\": \"%s\", \"role\": \"%s\", \"has_default\": %s", parameter->name.text,
            !is_tensor  ? "scalar"
            : is_weight ? "const"
                        : roles[parameter->role],
            parameter->default_value ? "true" : "false");
    const char *type = entry_open_type(entry, parameter);
    if (type && !define_value(defines, type))
        fprintf(out, ", \"open_type\": \"%s\"", type);
    fputc('}', out);
}

static void write_entry(const Entry *entry, const Defines *defines, FILE *out) {
    fprintf(out, "{\"name\": \"%s\", \"defines\": {", entry->name);
    for (int i = 0, written = 0; i < defines->count; i++) {
        if (!entry_accepts_define(entry, defines->items[i].name))
            continue;
        fprintf(out, "%s\"%s\": ", written++ ? ", " : "", defines->items[i].name);
        json_write_string(defines->items[i].value, out);
    }
    fputs("}, \"parameters\": [", out);
    const ParameterList *parameters = &entry_routine(entry)->parameters;
    for (int i = 0; i < parameters->count; i++) {
        fputs(i ? ",\n    " : "\n    ", out);
        write_parameter(entry, defines, &parameters->items[i], out);
    }
    fputs("]}", out);
}

void outline_write_json(const void *outline, FILE *out) {
    const Checked *checked = ((const Outline *)outline)->checked;
    fputs("{\"outline\": 1, \"version\": \"" TILEC_VERSION "\", \"files\": [", out);
    for (int i = 0; file_read(outline, i); i++) {
        fputs(i ? ", " : "", out);
        json_write_string(file_read(outline, i), out);
    }
    fputs("], \"entries\": [", out);
    for (int i = 0; i < checked->entries.count; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        write_entry(&checked->entries.items[i], &checked->defines[i], out);
    }
    fputs("]}\n", out);
}
