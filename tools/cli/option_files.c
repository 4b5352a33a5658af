#include "tools/cli/option_files.h"

#include "compiler/base/source.h"

#include <sys/stat.h>

bool options_read_records(Context *context, Options *options) {
    for (int i = 0; i < options->tuned.count; i++) {
        const Source *source = source_read(context, options->tuned.items[i], (Span){0});
        if (!source || !records_parse(context, source, &options->target, &options->records))
            return false;
        if (options->target.target == TARGET_NONE)
            options->target.target = options->records.items[i].target;
    }
    return options_spare(context, options, options->output) &&
           options_spare(context, options, options->junit);
}

bool options_device(Context *context, const Options *options, Device *device) {
    if (!options->device || !device_is_file(options->device))
        return device_built_in(context, options->device, (Span){0}, device);
    const Source *source = source_read(context, options->device, (Span){0});
    return source && device_read(context, source, device);
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool options_spare(Context *context, const Options *options, const char *output) {
    const char *what = NULL;
    if (is_same_file(options->device, output) && device_is_file(options->device))
        what = "the device's description";
    for (int i = 0; i < options->tuned.count; i++)
        if (is_same_file(options->tuned.items[i], output))
            what = "a record that --tuned reads";
    if (what)
        diag_error(context, (Span){0}, "cannot write %s: it is %s", output, what);
    return !what;
}
