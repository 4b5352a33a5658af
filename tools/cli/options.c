// Reads the words of a command line, one by one.
#include "tools/cli/parsing.h"

#include "compiler/base/join.h"
#include "compiler/host/host.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_BLOCKS = 65535,
    MAX_SECONDS = 86400,
};

static bool refuse_word(Context *context, const char *what, const char *word,
                        const char *const *words, int count) {
    Spelling spelling = {.wanted = word};
    for (int i = 0; i < count; i++)
        spelling_offer(&spelling, words[i]);
    return REFUSE(context, "unknown %s '%s' (there are %s)%s", what, word,
                  arena_join(&context->arena, words, count, ", "),
                  spelling_hint(context, &spelling));
}

static bool add_setting(Context *context, Defines *settings, const char *form, const char *word) {
    const char *equals = strchr(word, '=');
    if (!equals || equals == word || !equals[1])
        return REFUSE(context, "expected %s, not '%s'", form, word);
    Define setting = {arena_string(&context->arena, word, (size_t)(equals - word)), equals + 1};
    if (define_value(settings, setting.name))
        return REFUSE(context, "'%s' is given twice", setting.name);
    LIST_PUSH(&context->arena, settings, setting);
    return true;
}

static bool set_once(Context *context, const char **place, Flag flag, const char *value) {
    if (*place)
        return REFUSE(context, "%s is given twice", flag_table[flag].name);
    *place = value;
    return true;
}

static bool set_number(Context *context, double *place, Flag flag, const char *value, double low,
                       double high) {
    char *end;
    *place = strtod(value, &end);
    return (!*end && *place >= low && *place <= high) ||
           REFUSE(context, "%s takes a number from %g to %g, not '%s'", flag_table[flag].name, low,
                  high, value);
}

static bool disable_passes(Context *context, const char *names, unsigned *disabled) {
    char *rest = arena_string(&context->arena, names, strlen(names));
    for (const char *name = strsep(&rest, ","); name; name = strsep(&rest, ",")) {
        int pass = find_word(name, graph_pass_names, PASS_COUNT);
        if (pass == PASS_COUNT && strcmp(name, "all") != 0)
            return refuse_word(context, "pass", name, graph_pass_names, PASS_COUNT);
        *disabled |= pass == PASS_COUNT ? ~0U : 1U << pass;
    }
    return true;
}

static bool apply_flag(Context *context, Flag flag, const char *value, Options *options) {
    int64_t blocks;
    switch (flag) {
    case FLAG_OUTPUT:
        return set_once(context, &options->output, flag, value);
    case FLAG_ENTRY:
        return set_once(context, &options->entry, flag, value);
    case FLAG_JUNIT:
        return set_once(context, &options->junit, flag, value);
    case FLAG_DEVICE:
        return set_once(context, &options->device, flag, value);
    case FLAG_TRACE:
        return set_once(context, &options->trace, flag, value);
    case FLAG_HTML:
        return set_once(context, &options->html, flag, value);
    case FLAG_JSON:
        return set_once(context, &options->json, flag, value);
    case FLAG_SVG:
        return set_once(context, &options->svg, flag, value);
    case FLAG_SECONDS:
        return set_number(context, &options->seconds, flag, value, 0.001, MAX_SECONDS);
    case FLAG_TOLERANCE:
        return set_number(context, &options->tolerance, flag, value, 0, 1);
    case FLAG_TRY:
        return add_setting(context, &options->tries, "--try NAME=VALUE,VALUE...", value);
    case FLAG_TUNED:
        LIST_PUSH(&context->arena, &options->tuned, value);
        return true;
    case FLAG_SANITIZE:
    case FLAG_NO_SANITIZE:
        options->target.sanitize = flag == FLAG_SANITIZE;
        return true;
    case FLAG_DEBUG:
        return options->has_lines = true;
    case FLAG_FOR_PYTHON:
        return options->is_for_python = true;
    case FLAG_DEPENDENCIES:
        return options->wants_dependencies = true;
    case FLAG_DEPENDENCY_FILE:
        return set_once(context, &options->dependency_file, flag, value);
    case FLAG_CHECK_ONLY:
        return options->only_checks = true;
    case FLAG_STDIO:
    case FLAG_COUNT:
        return true;
    case FLAG_EXPLAIN:
        options->target.explain = stderr;
        return true;
    case FLAG_DISABLE:
        return disable_passes(context, value, &options->target.disabled);
    case FLAG_DEFINE:
        return add_setting(context, &options->defines, "-D NAME=VALUE", value);
    case FLAG_OUT:
        return add_setting(context, &options->outs, "--out NAME=FILE.npy", value);
    case FLAG_TARGET:
        if (options->target.target != TARGET_NONE)
            return REFUSE(context, "--target is given twice");
        options->target.target = target_named(value);
        return options->target.target != TARGET_NONE ||
               refuse_word(context, "target", value, target_names, TARGET_NONE);
    case FLAG_EMIT:
        options->emit = find_word(value, emit_names, EMIT_NONE);
        return options->emit != EMIT_NONE ||
               refuse_word(context, "--emit", value, emit_names, EMIT_NONE);
    case FLAG_CPU:
        options->target.cpu = value;
        return host_knows_cpu(value) || REFUSE(context, "unknown CPU '%s' (there are %s)", value,
                                               flag_choices(&context->arena, flag, ", "));
    case FLAG_BLOCKS:
        if (!integer_from_text(value, 1, MAX_BLOCKS, &blocks))
            return REFUSE(context, "--blocks takes a number from 1 to %d, not '%s'", MAX_BLOCKS,
                          value);
        options->target.blocks = (int)blocks;
        return true;
    }
    return false;
}

// Reads "--name value", "--name=value", "-x value" or "-xvalue" at `*at`, and leaves `*at` on the
// last word that it used.
static bool parse_flag(Context *context, int count, char **words, int *at, Options *options) {
    const char *word = words[*at];
    bool is_long = word[1] == '-';
    const char *name =
        arena_string(&context->arena, word,
                     is_long ? strcspn(word, "=") : strnlen(word, word[1] == 'M' ? 3 : 2));
    const char *attached = word + strlen(name);
    Spelling spelling = {.wanted = name};
    for (Flag flag = 0; flag < FLAG_COUNT; flag++) {
        bool applies = command_takes(options->command, flag);
        if (applies && is_long)
            spelling_offer(&spelling, flag_table[flag].name);
        if (strcmp(flag_table[flag].name, name) != 0)
            continue;
        if (!applies)
            return REFUSE(context, "'%s' does not take %s", command_names[options->command], name);
        if (!flag_table[flag].value)
            return *attached ? REFUSE(context, "%s takes no value", name)
                             : apply_flag(context, flag, attached, options);
        const char *value = *attached ? attached + is_long : ++*at < count ? words[*at] : "";
        return *value ? apply_flag(context, flag, value, options)
                      : REFUSE(context, "%s needs a value", name);
    }
    return REFUSE(context, "unknown option '%s'%s", word, spelling_hint(context, &spelling));
}

static bool add_operand(Context *context, const char *word, Options *options) {
    if (options->command == COMMAND_LSP)
        return REFUSE(context, "'lsp' takes no file; the editor sends them");
    if (options->paths.count == 0 || AMONG(options->command, COMMAND_TEST, COMMAND_FMT)) {
        LIST_PUSH(&context->arena, &options->paths, word);
        return true;
    }
    if (AMONG(options->command, COMMAND_RUN, COMMAND_PROFILE, COMMAND_BENCH, COMMAND_TUNE,
              COMMAND_ESTIMATE))
        return add_setting(context, &options->values, "NAME=VALUE", word);
    return REFUSE(context, "'%s' takes one file, but was given '%s' and '%s'",
                  command_names[options->command], options->paths.items[0], word);
}

// Returns how many words name the command, or -1.
static int parse_command(Context *context, int count, char **words, Command *command) {
    if (count == 0) {
        diag_error(context, (Span){0}, "expected a command: %s",
                   arena_join(&context->arena, command_names, COMMAND_VERSION, ", "));
        return -1;
    }
    int found = find_word(words[0], command_names, COMMAND_VERSION);
    *command = found < COMMAND_VERSION ? found : COMMAND_BUILD;
    if (found < COMMAND_VERSION)
        return 1;
    if (words[0][0] == '-' || *path_suffix(words[0]) || strchr(words[0], '/'))
        return 0;
    refuse_word(context, "command", words[0], command_names, COMMAND_VERSION);
    return -1;
}

// Either of these, anywhere, sets the rest aside.
static bool asks_for_help_or_version(Context *context, int count, char **words, Options *options) {
    for (int i = 0; i < count && strcmp(words[i], "--") != 0; i++) {
        bool wants_help = strcmp(words[i], "--help") == 0 || strcmp(words[i], "-h") == 0;
        if (!wants_help && strcmp(words[i], "--version") != 0)
            continue;
        options->command = wants_help ? COMMAND_HELP : COMMAND_VERSION;
        if (find_word(words[0], command_names, COMMAND_VERSION) < COMMAND_VERSION)
            LIST_PUSH(&context->arena, &options->paths, words[0]);
        return true;
    }
    return false;
}

bool options_parse(Context *context, int count, char **words, Options *options) {
    *options = (Options){.target.target = TARGET_NONE, .emit = EMIT_NONE, .tolerance = -1};
    if (asks_for_help_or_version(context, count, words, options))
        return true;
    int at = parse_command(context, count, words, &options->command);
    if (at < 0)
        return false;
    options->target.sanitize = options->command == COMMAND_TEST;
    bool flags_ended = false;
    for (; at < count; at++) {
        bool is_flag = !flags_ended && words[at][0] == '-' && words[at][1];
        if (is_flag && strcmp(words[at], "--") == 0)
            flags_ended = true;
        else if (is_flag ? !parse_flag(context, count, words, &at, options)
                         : !add_operand(context, words[at], options))
            return false;
    }
    return options_settle(context, options);
}
