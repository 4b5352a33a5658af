#include "tools/manual/usage.h"

#include "compiler/base/join.h"
#include "compiler/host/host.h"
#include "tools/target/target.h"

enum {
#define COMMAND(id, ...) id = 1 << COMMAND_##id,
#define FLAG(...)
#include "tools/manual/usage.def"
    COMPILING = BUILD | RUN | CHECK | TEST | PROFILE | BENCH | TUNE | ESTIMATE,
};

const char *const command_names[] = {
#define COMMAND(id, name, operands, summary) name,
#define FLAG(...)
#include "tools/manual/usage.def"
};

const char *const command_operands[] = {
#define COMMAND(id, name, operands, summary) operands,
#define FLAG(...)
#include "tools/manual/usage.def"
};

const char *const command_summaries[] = {
#define COMMAND(id, name, operands, summary) summary,
#define FLAG(...)
#include "tools/manual/usage.def"
};

const FlagInfo flag_table[] = {
#define COMMAND(...)
#define FLAG(id, ...) {__VA_ARGS__},
#include "tools/manual/usage.def"
};

const char *const emit_names[] = {"obj", "so", "ir", "llvm", "asm", "cce", "dot", "outline"};
const char *const emit_suffixes[] = {".o", ".so", ".ir", ".ll", ".s", ".cce", ".dot", ".outline"};

const char *flag_choices(Arena *arena, Flag flag, const char *joint) {
    int count = 0;
    switch (flag) {
    case FLAG_EMIT:
        return arena_join(arena, emit_names, EMIT_NONE, joint);
    case FLAG_TARGET:
        return arena_join(arena, target_names, TARGET_NONE, joint);
    case FLAG_DISABLE:
        return arena_printf(arena, "all%s%s", joint,
                            arena_join(arena, graph_pass_names, PASS_COUNT, joint));
    case FLAG_CPU: {
        const char *const *names = host_cpu_names(&count);
        return arena_join(arena, names, count, joint);
    }
    default:
        return NULL;
    }
}
