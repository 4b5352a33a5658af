// The command line, parsed.
#ifndef TILEC_CLI_OPTIONS_H
#define TILEC_CLI_OPTIONS_H

#include "tools/cli/paths.h"
#include "tools/harness/record.h"
#include "tools/manual/usage.h"

typedef struct {
    Command command;
    LIST(const char *) paths; // one, except for `test`, `fmt`, `lsp` and `help`
    const char *entry;
    Defines defines;
    TargetOptions target; // TARGET_NONE where `check` or `test` was given none
    const char *output;
    Emit emit;
    bool has_lines;
    bool is_for_python;
    bool wants_dependencies;
    const char *dependency_file;
    bool only_checks;
    Defines values;
    Defines outs;
    const char *junit;
    const char *device; // a built-in name or a JSON file
    const char *trace;
    const char *html;
    const char *json;
    const char *svg;
    double seconds;    // 0 for the command's own
    double tolerance;  // negative for that of each type
    Defines tries;     // each value is a list
    Defines candidate; // what `tune` adds to the defines for one launch
    LIST(const char *) tuned;
    Records records; // once options_read_records has read `tuned`
} Options;

// Reports bad usage and returns false.
bool options_parse(Context *context, int count, char **words, Options *options);

#endif
