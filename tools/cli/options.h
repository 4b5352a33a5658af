// The command line, parsed.
#ifndef TILEC_CLI_OPTIONS_H
#define TILEC_CLI_OPTIONS_H

#include "tools/harness/record.h"

typedef enum {
    COMMAND_BUILD,
    COMMAND_RUN,
    COMMAND_CHECK,
    COMMAND_TEST,
    COMMAND_PROFILE,
    COMMAND_BENCH,
    COMMAND_TUNE,
    COMMAND_ESTIMATE,
    COMMAND_HELP,
    COMMAND_VERSION,
} Command;

typedef enum {
    EMIT_OBJECT,
    EMIT_SHARED,
    EMIT_IR,
    EMIT_LLVM,
    EMIT_ASSEMBLY,
    EMIT_CCE,
    EMIT_DOT,
    EMIT_NONE, // also the number of kinds
} Emit;

typedef struct {
    Command command;
    LIST(const char *) paths; // exactly one, except for `test`
    const char *entry;
    Defines defines;
    TargetOptions target; // TARGET_NONE where `check` or `test` was given none
    const char *output;
    Emit emit;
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

// What follows the last dot of the file's name, with the dot; or the "" at its end.
const char *path_suffix(const char *path);
// Whether the file is A2 assembly rather than Tile.
bool path_is_assembly(const char *path);
// Whether it is a case file or a folder.
bool path_is_cases(const char *path);

#endif
