// What tilec can say of itself. All of it comes from the compiler's own tables.
#ifndef TILEC_MANUAL_MANUAL_H
#define TILEC_MANUAL_MANUAL_H

#include "tools/manual/usage.h"

#include <stdio.h>

// Of a command or a topic, or of everything for null. Reports an unknown one.
bool manual_print(Context *context, const char *subject, FILE *out);
// Their names, separated by spaces.
const char *manual_topics(Arena *arena);

// command_line.c
void print_overview(Context *context, FILE *out);
void print_command_help(Context *context, Command command, FILE *out);
void print_options_page(Context *context, FILE *out);
void print_man_page(Context *context, FILE *out);
// completion.c
void print_bash_completion(Context *context, FILE *out);
// language.c
void print_functions_page(Context *context, FILE *out);
void print_textmate_grammar(Context *context, FILE *out);
// instructions.c
void print_instructions_page(Context *context, FILE *out);

#endif
