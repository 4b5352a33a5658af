#include "tools/cli/option_files.h"

#include "compiler/base/source.h"

bool options_read_records(Context *context, Options *options) {
    for (int i = 0; i < options->tuned.count; i++) {
        const Source *source = source_read(context, options->tuned.items[i], (Span){0});
        if (!source || !records_parse(context, source, &options->target, &options->records))
            return false;
        if (options->target.target == TARGET_NONE)
            options->target.target = options->records.items[i].target;
    }
    return options_spare(context, options, options->output) &&
           options_spare(context, options, options->junit) &&
           options_spare(context, options, options->dependency_file);
}

bool options_device(Context *context, const Options *options, Device *device) {
    if (!options->device || !device_is_file(options->device))
        return device_built_in(context, options->device, (Span){0}, device);
    const Source *source = source_read(context, options->device, (Span){0});
    return source && device_read(context, source, device);
}

bool options_spare(Context *context, const Options *options, const char *output) {
    const char *what = NULL;
    if (paths_are_one_file(options->device, output) && device_is_file(options->device))
        what = "the device's description";
    for (int i = 0; i < options->tuned.count; i++)
        if (paths_are_one_file(options->tuned.items[i], output))
            what = "a record that --tuned reads";
    if (what)
        diag_error(context, (Span){0}, "cannot write %s: it is %s", output, what);
    return !what;
}
