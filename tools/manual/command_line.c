// The command line as help, as a page of the manual and as a man page.
#include "tools/manual/manual.h"

#include "compiler/base/join.h"

static const char PURPOSE[] = "compiles .tile kernels for CPUs and the Atlas A2 NPU";
static const char VALUES[] =
    "A VALUE is a number, x.npy or model.safetensors:tensor.name. FILE is a .tile source or,\n"
    "for run, check and profile, A2 assembly (.s).";
static const char STATUSES[] = "0 fine, 1 the input is wrong or a check failed, 2 bad usage.";

static const char *const variables[][2] = {
    {"TILE_NUM_THREADS", "The host's thread count; by default, that of the CPUs it may use"},
    {"TILE_TRACE", "A file to which the runtime writes a timeline of its launches"},
    {"TILE_SIM_STEPS", "How many steps a simulated core may take"},
    {"TMPDIR", "Where a shared library is linked"},
};

static const char *flag_form(Arena *arena, Flag flag) {
    const FlagInfo *info = &flag_table[flag];
    return info->value ? arena_printf(arena, "%s %s", info->name, info->value) : info->name;
}

static const char *flag_meaning(Arena *arena, Flag flag) {
    const char *choices = flag_choices(arena, flag, ", ");
    const char *summary = flag_table[flag].summary;
    return choices ? arena_printf(arena, "%s: %s", summary, choices) : summary;
}

static const char *flag_takers(Arena *arena, Flag flag) {
    const char *names[COMMAND_VERSION];
    int count = 0;
    for (Command command = 0; command < COMMAND_VERSION; command++)
        if (command_takes(command, flag))
            names[count++] = command_names[command];
    return arena_join(arena, names, count, ", ");
}

static const char *command_form(Arena *arena, Command command) {
    const char *operands = command_operands[command];
    return arena_printf(arena, "tilec %s%s%s", command_names[command], *operands ? " " : "",
                        operands);
}

void print_overview(Context *context, FILE *out) {
    fprintf(out, "tilec %s.\n\n", PURPOSE);
    for (Command command = 0; command < COMMAND_VERSION; command++)
        fprintf(out, "  %s\n      %s.\n", command_form(&context->arena, command),
                command_summaries[command]);
    fprintf(out, "  tilec --version\n\n%s\nTopics: %s\nExit status: %s\n", VALUES,
            manual_topics(&context->arena), STATUSES);
}

void print_command_help(Context *context, Command command, FILE *out) {
    Arena *arena = &context->arena;
    fprintf(out, "%s\n\n%s.\n\n", command_form(arena, command), command_summaries[command]);
    for (Flag flag = 0; flag < FLAG_COUNT; flag++)
        if (command_takes(command, flag))
            fprintf(out, "  %s\n      %s.\n", flag_form(arena, flag), flag_meaning(arena, flag));
    if (command == COMMAND_HELP)
        fprintf(out, "Topics: %s\n", manual_topics(arena));
}

// With a backslash before each such mark.
static const char *escaped(Arena *arena, const char *text, char mark) {
    LIST(char) result = {0};
    do {
        if (*text == mark)
            LIST_PUSH(arena, &result, '\\');
        LIST_PUSH(arena, &result, *text);
    } while (*text++);
    return result.items;
}

void print_options_page(Context *context, FILE *out) {
    Arena *arena = &context->arena;
    fputs("# Commands and options\n\n`tilec help options` prints this page. [The command "
          "line](command-line.md) explains each command.\n\n| Command | Job |\n|---|---|\n",
          out);
    for (Command command = 0; command < COMMAND_VERSION; command++)
        fprintf(out, "| `%s` | %s |\n", escaped(arena, command_form(arena, command), '|'),
                command_summaries[command]);
    fprintf(out, "\n%s\n\n| Option | Meaning | Commands |\n|---|---|---|\n", VALUES);
    for (Flag flag = 0; flag < FLAG_COUNT; flag++)
        fprintf(out, "| `%s` | %s | %s |\n", escaped(arena, flag_form(arena, flag), '|'),
                flag_meaning(arena, flag), flag_takers(arena, flag));
    fputs("\n| Environment | Meaning |\n|---|---|\n", out);
    for (int i = 0; i < COUNT_OF(variables); i++)
        fprintf(out, "| `%s` | %s |\n", variables[i][0], variables[i][1]);
    fprintf(out, "\nExit status: %s\n", STATUSES);
}

static void print_man_item(Arena *arena, const char *term, const char *meaning, FILE *out) {
    fprintf(out, ".TP\n.B %s\n%s.\n", escaped(arena, term, '-'), escaped(arena, meaning, '-'));
}

void print_man_page(Context *context, FILE *out) {
    Arena *arena = &context->arena;
    fprintf(out,
            ".TH TILEC 1 \"\" \"tilec " TILEC_VERSION "\"\n.SH NAME\ntilec \\- %s\n"
            ".SH SYNOPSIS\n.B tilec\n.I COMMAND\n.RI [ OPTION ]...\n.SH COMMANDS\n",
            PURPOSE);
    for (Command command = 0; command < COMMAND_VERSION; command++)
        print_man_item(arena, command_form(arena, command), command_summaries[command], out);
    fprintf(out, ".PP\n%s\nThe topics are: %s.\n.SH OPTIONS\n", VALUES, manual_topics(arena));
    for (Flag flag = 0; flag < FLAG_COUNT; flag++)
        print_man_item(
            arena, flag_form(arena, flag),
            arena_printf(arena, "%s.\nFor %s", flag_meaning(arena, flag), flag_takers(arena, flag)),
            out);
    fputs(".SH ENVIRONMENT\n", out);
    for (int i = 0; i < COUNT_OF(variables); i++)
        print_man_item(arena, variables[i][0], variables[i][1], out);
    fprintf(out,
            ".SH EXIT STATUS\n%s\n.SH SEE ALSO\nThe manual and the examples are in\n"
            ".I share/doc/tilec\nunder the prefix that tilec was installed to.\n",
            STATUSES);
}
