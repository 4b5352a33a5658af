// `tilec fmt`: formats sources in place, or lists those that need it.
#include "tools/cli/commands.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "compiler/syntax/format.h"
#include "tools/cli/output.h"
#include "tools/harness/walk.h"

#include <string.h>

typedef struct {
    bool only_checks;
    bool is_fine;
} Formatting;

static void write_source(const void *source, FILE *stream) {
    fputs(((const Source *)source)->text, stream);
}

static bool format(Context *context, const char *path, bool only_checks) {
    bool is_piped = strcmp(path, "-") == 0;
    const Source *source = source_read(context, is_piped ? "/dev/stdin" : path, (Span){0});
    const Source *formatted = source ? syntax_format(context, source) : NULL;
    if (!formatted)
        return false;
    bool is_same = strcmp(source->text, formatted->text) == 0;
    if (only_checks) {
        if (!is_same)
            printf("%s is not formatted\n", source->path);
        return is_same;
    }
    Output output = {is_piped || output_is_stream(path) ? "-" : path, write_source, formatted};
    if (output_is_stream(output.path))
        return outputs_write(context, &output, 1, NULL);
    return is_same || output_rewrite(context, &output);
}

static void visit(void *state, const Found *found) {
    Formatting *formatting = state;
    Context context = {0};
    if (found->error)
        diag_error(&context, (Span){0}, "cannot read %s: %s", found->path, strerror(found->error));
    formatting->is_fine &= !found->error && format(&context, found->path, formatting->only_checks);
    diag_flush(&context, stderr);
    arena_release(&context.arena);
}

bool command_fmt(Context *context, const Options *options) {
    (void)context;
    Formatting formatting = {options->only_checks, true};
    for (int i = 0; i < options->paths.count; i++)
        walk_files(options->paths.items[i], ".tile", visit, &formatting);
    return formatting.is_fine;
}
