#include "tools/manual/manual.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/join.h"

#include <string.h>

static const struct {
    const char *name;
    void (*print)(Context *context, FILE *out);
} topics[] = {
    {"functions", print_functions_page}, {"instructions", print_instructions_page},
    {"options", print_options_page},     {"man", print_man_page},
    {"bash", print_bash_completion},     {"textmate", print_textmate_grammar},
};

const char *manual_topics(Arena *arena) {
    const char *names[COUNT_OF(topics)];
    for (int i = 0; i < COUNT_OF(topics); i++)
        names[i] = topics[i].name;
    return arena_join(arena, names, COUNT_OF(topics), " ");
}

bool manual_print(Context *context, const char *subject, FILE *out) {
    if (!subject) {
        print_overview(context, out);
        return true;
    }
    for (Command command = 0; command < COMMAND_VERSION; command++) {
        if (strcmp(subject, command_names[command]) == 0) {
            print_command_help(context, command, out);
            return true;
        }
    }
    for (int i = 0; i < COUNT_OF(topics); i++) {
        if (strcmp(subject, topics[i].name) == 0) {
            topics[i].print(context, out);
            return true;
        }
    }
    diag_error(context, (Span){0}, "'%s' is no command, nor one of the topics: %s", subject,
               manual_topics(&context->arena));
    return false;
}
