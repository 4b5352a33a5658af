// The commands and their options, as tables.
#ifndef TILEC_MANUAL_USAGE_H
#define TILEC_MANUAL_USAGE_H

#include "compiler/base/context.h"

#define TILEC_VERSION "0.2.0"

typedef enum {
#define COMMAND(id, ...) COMMAND_##id,
#define FLAG(...)
#include "tools/manual/usage.def"
    COMMAND_VERSION, // also the number of commands that have a name
} Command;

typedef enum {
#define COMMAND(...)
#define FLAG(id, ...) FLAG_##id,
#include "tools/manual/usage.def"
    FLAG_COUNT,
} Flag;

typedef enum {
    EMIT_OBJECT,
    EMIT_SHARED,
    EMIT_IR,
    EMIT_LLVM,
    EMIT_ASSEMBLY,
    EMIT_CCE,
    EMIT_DOT,
    EMIT_OUTLINE,
    EMIT_NONE, // also the number of kinds
} Emit;

typedef struct {
    const char *name;
    const char *value; // null if it takes none
    unsigned commands; // a bit for each
    const char *summary;
} FlagInfo;

extern const char *const command_names[COMMAND_VERSION];
extern const char *const command_operands[COMMAND_VERSION];
extern const char *const command_summaries[COMMAND_VERSION];
extern const FlagInfo flag_table[FLAG_COUNT];
extern const char *const emit_names[EMIT_NONE];
extern const char *const emit_suffixes[EMIT_NONE];

static inline bool command_takes(Command command, Flag flag) {
    return flag_table[flag].commands >> command & 1;
}

// The words that a flag's value may be, joined; null if it may be anything.
const char *flag_choices(Arena *arena, Flag flag, const char *joint);

#endif
