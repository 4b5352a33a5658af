// What options.c and settle.c share.
#ifndef TILEC_CLI_PARSING_H
#define TILEC_CLI_PARSING_H

#include "compiler/base/diagnostic.h"
#include "tools/cli/options.h"

#include <string.h>

#define REFUSE(context, ...) (diag_error(context, (Span){0}, __VA_ARGS__), false)
#define AMONG(command, ...) is_among(command, (Command[]){__VA_ARGS__, COMMAND_VERSION})

static inline bool is_among(Command command, const Command *commands) {
    while (*commands != COMMAND_VERSION && *commands != command)
        commands++;
    return *commands == command;
}

// `count` if the word is not there.
static inline int find_word(const char *word, const char *const *words, int count) {
    int index = 0;
    while (index < count && strcmp(words[index], word) != 0)
        index++;
    return index;
}

// Fills in what was left unsaid, and refuses what does not go together.
bool options_settle(Context *context, Options *options);

#endif
