#include "tools/cli/options.h"

#include "compiler/base/diagnostic.h"
#include "compiler/host/host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define REFUSE(context, ...) (diag_error(context, (Span){0}, __VA_ARGS__), false)

enum {
    MAX_BLOCKS = 65535,
    MAX_SECONDS = 86400,
    BUILD = 1 << COMMAND_BUILD,
    RUN = 1 << COMMAND_RUN,
    CHECK = 1 << COMMAND_CHECK,
    TEST = 1 << COMMAND_TEST,
    PROFILE = 1 << COMMAND_PROFILE,
    BENCH = 1 << COMMAND_BENCH,
    TUNE = 1 << COMMAND_TUNE,
    ESTIMATE = 1 << COMMAND_ESTIMATE,
    ALL = BUILD | RUN | CHECK | TEST | PROFILE | BENCH | TUNE | ESTIMATE,
};

typedef enum {
    FLAG_OUTPUT,
    FLAG_DEFINE,
    FLAG_ENTRY,
    FLAG_TARGET,
    FLAG_CPU,
    FLAG_EMIT,
    FLAG_OUT,
    FLAG_BLOCKS,
    FLAG_JUNIT,
    FLAG_DEVICE,
    FLAG_TRACE,
    FLAG_HTML,
    FLAG_JSON,
    FLAG_SVG,
    FLAG_SECONDS,
    FLAG_TOLERANCE,
    FLAG_TRY,
    FLAG_TUNED,
    FLAG_DISABLE,
    FLAG_SANITIZE, // this and those after it take no value
    FLAG_NO_SANITIZE,
    FLAG_EXPLAIN,
} Flag;

static const struct {
    const char *name;
    unsigned commands;
} flags[] = {
    [FLAG_OUTPUT] = {"-o", BUILD | TUNE},
    [FLAG_DEFINE] = {"-D", ALL},
    [FLAG_ENTRY] = {"--entry", ALL},
    [FLAG_TARGET] = {"--target", ALL & ~ESTIMATE},
    [FLAG_CPU] = {"--cpu", ALL},
    [FLAG_EMIT] = {"--emit", BUILD},
    [FLAG_OUT] = {"--out", RUN},
    [FLAG_BLOCKS] = {"--blocks", ESTIMATE | RUN | TEST | PROFILE | BENCH | TUNE},
    [FLAG_JUNIT] = {"--junit", TEST},
    [FLAG_DEVICE] = {"--device", ESTIMATE | PROFILE | TUNE},
    [FLAG_TRACE] = {"--trace", PROFILE},
    [FLAG_HTML] = {"--html", PROFILE},
    [FLAG_JSON] = {"--json", BENCH | ESTIMATE},
    [FLAG_SVG] = {"--svg", ESTIMATE},
    [FLAG_SECONDS] = {"--seconds", ESTIMATE | BENCH | TUNE},
    [FLAG_TOLERANCE] = {"--tolerance", TUNE},
    [FLAG_TRY] = {"--try", TUNE},
    [FLAG_TUNED] = {"--tuned", ALL & ~TUNE},
    [FLAG_DISABLE] = {"--disable", ALL},
    [FLAG_EXPLAIN] = {"--explain", ESTIMATE | BUILD | RUN | CHECK | PROFILE | BENCH},
    [FLAG_SANITIZE] = {"--sanitize", RUN | TEST | PROFILE | TUNE},
    [FLAG_NO_SANITIZE] = {"--no-sanitize", RUN | TEST},
};

static const char *const command_names[] = {"build", "run",  "check",    "test", "profile",
                                            "bench", "tune", "estimate", "help"};
static const char *const emit_names[EMIT_NONE] = {"obj", "so", "ir", "llvm", "asm", "cce", "dot"};
static const char *const emit_suffixes[EMIT_NONE] = {".o", ".so",  ".ir", ".ll",
                                                     ".s", ".cce", ".dot"};

const char *path_suffix(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

bool path_is_assembly(const char *path) {
    return strcasecmp(path_suffix(path), emit_suffixes[EMIT_ASSEMBLY]) == 0;
}

bool path_is_cases(const char *path) {
    struct stat status;
    return strcasecmp(path_suffix(path), ".json") == 0 ||
           (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

// `count` if the word is not there.
static int find_word(const char *word, const char *const *words, int count) {
    int index = 0;
    while (index < count && strcmp(words[index], word) != 0)
        index++;
    return index;
}

static bool refuse_word(Context *context, const char *what, const char *word,
                        const char *const *words, int count) {
    Spelling spelling = {.wanted = word};
    const char *list = "";
    for (int i = 0; i < count; i++) {
        spelling_offer(&spelling, words[i]);
        list = arena_printf(&context->arena, "%s%s%s", list, i ? ", " : "", words[i]);
    }
    return REFUSE(context, "unknown %s '%s' (there are %s)%s", what, word, list,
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
        return REFUSE(context, "%s is given twice", flags[flag].name);
    *place = value;
    return true;
}

static bool set_number(Context *context, double *place, Flag flag, const char *value, double low,
                       double high) {
    char *end;
    *place = strtod(value, &end);
    return (!*end && *place >= low && *place <= high) ||
           REFUSE(context, "%s takes a number from %g to %g, not '%s'", flags[flag].name, low, high,
                  value);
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
        return host_knows_cpu(value) ||
               REFUSE(context, "unknown CPU '%s' (there are %s)", value, host_cpu_names());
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
    const char *name = arena_string(&context->arena, word, is_long ? strcspn(word, "=") : 2);
    const char *attached = word + strlen(name);
    Spelling spelling = {.wanted = name};
    for (int flag = 0; flag < COUNT_OF(flags); flag++) {
        bool applies = flags[flag].commands >> options->command & 1;
        if (applies && is_long)
            spelling_offer(&spelling, flags[flag].name);
        if (strcmp(flags[flag].name, name) != 0)
            continue;
        if (!applies)
            return REFUSE(context, "'%s' does not take %s", command_names[options->command], name);
        if (flag >= FLAG_SANITIZE)
            return *attached ? REFUSE(context, "%s takes no value", name)
                             : apply_flag(context, flag, attached, options);
        const char *value = *attached ? attached + is_long : ++*at < count ? words[*at] : "";
        return *value ? apply_flag(context, flag, value, options)
                      : REFUSE(context, "%s needs a value", name);
    }
    return REFUSE(context, "unknown option '%s'%s", word, spelling_hint(context, &spelling));
}

static bool add_operand(Context *context, const char *word, Options *options) {
    if (options->paths.count == 0 || options->command == COMMAND_TEST) {
        LIST_PUSH(&context->arena, &options->paths, word);
        return true;
    }
    if (1U << options->command & (RUN | PROFILE | BENCH | TUNE | ESTIMATE))
        return add_setting(context, &options->values, "NAME=VALUE", word);
    return REFUSE(context, "'%s' takes one file, but was given '%s' and '%s'",
                  command_names[options->command], options->paths.items[0], word);
}

static bool settle_build(Context *context, Options *options) {
    Target *target = &options->target.target;
    if (!options->output)
        return REFUSE(context, "'build' needs -o OUT");
    if (options->emit == EMIT_NONE)
        options->emit = find_word(path_suffix(options->output), emit_suffixes, EMIT_NONE);
    if (path_is_assembly(options->paths.items[0]) && options->emit != EMIT_CCE)
        return REFUSE(context, "'build' takes a .tile file; assembly becomes only --emit cce");
    if (*target == TARGET_NONE)
        *target = options->emit == EMIT_CCE ? TARGET_A2 : TARGET_HOST;
    if (options->emit == EMIT_NONE && *target == TARGET_A2)
        options->emit = EMIT_ASSEMBLY;
    if (options->emit == EMIT_NONE)
        return REFUSE(context,
                      "cannot tell what to write to '%s': end it in .o, .so, .ir, .ll, .s, .cce or "
                      ".dot, or give --emit",
                      options->output);
    if (*target == TARGET_REF)
        return REFUSE(context, "--target ref is an interpreter, so there is nothing to build");
    if (*target == TARGET_HOST && options->emit == EMIT_CCE)
        return REFUSE(context, "--emit cce is for --target a2");
    if (*target == TARGET_A2 && options->emit != EMIT_ASSEMBLY && options->emit != EMIT_IR &&
        options->emit != EMIT_CCE && options->emit != EMIT_DOT)
        return REFUSE(context, "--target a2 builds assembly (.s) or CCE C (.cce), not --emit %s",
                      emit_names[options->emit]);
    return true;
}

static bool settle_bench(Context *context, const Options *options) {
    if (options->target.target != TARGET_HOST)
        return REFUSE(context, "'bench' times the host; 'profile' models an A2");
    if (path_is_cases(options->paths.items[0]) && options->values.count > 0)
        return REFUSE(context, "a case file holds its own values; -D %s=... picks among them",
                      options->values.items[0].name);
    return true;
}

static bool settle_tune(Context *context, const Options *options) {
    const char *path = options->paths.items[0];
    Target target = options->target.target;
    if (path_is_assembly(path) || path_is_cases(path))
        return REFUSE(context, "'tune' takes a .tile file, not '%s'", path);
    if (options->tries.count == 0)
        return REFUSE(context, "'tune' needs values to try, such as --try BLOCK=16,32,64");
    if (!options->output)
        return REFUSE(context, "'tune' needs -o RECORD.json");
    if (target == TARGET_REF)
        return REFUSE(context, "--target ref is an interpreter, so there is nothing to tune");
    if (target != TARGET_A2 && (options->device || options->target.sanitize))
        return REFUSE(context, "%s is for --target a2",
                      options->device ? "--device" : "--sanitize");
    for (int i = 0; i < options->tries.count; i++) {
        const char *name = options->tries.items[i].name;
        if (define_value(&options->defines, name) || define_value(&options->values, name))
            return REFUSE(context, "'%s' is both set and tried", name);
    }
    return true;
}

// Fills in what was left unsaid, and refuses what does not go together.
static bool settle(Context *context, Options *options) {
    Target *target = &options->target.target;
    if (1U << options->command & (BENCH | TUNE | ESTIMATE) && *target != TARGET_A2 &&
        host_is_arm(target_cpu(&options->target)))
        return REFUSE(context, "'%s' times this machine, which only emulates --cpu %s",
                      command_names[options->command], options->target.cpu);
    // --device alone asks for the device's description.
    bool profiles = options->command == COMMAND_PROFILE;
    bool estimates = options->command == COMMAND_ESTIMATE;
    if ((profiles || estimates) && options->paths.count == 0 && options->device &&
        !options->trace && !options->html && !options->svg)
        return true;
    if (options->paths.count == 0)
        return REFUSE(context, "'%s' needs %s", command_names[options->command],
                      options->command == COMMAND_TEST ? "a case file or a folder" : "a file");
    if (estimates &&
        (path_is_assembly(options->paths.items[0]) || path_is_cases(options->paths.items[0])))
        return REFUSE(context, "'estimate' takes a .tile file, not '%s'", options->paths.items[0]);
    if (options->tuned.count > 0 && path_is_assembly(options->paths.items[0]))
        return REFUSE(context, "--tuned is for a .tile file; assembly has no parameters left");
    if (profiles || path_is_assembly(options->paths.items[0])) {
        if (*target != TARGET_NONE && *target != TARGET_A2)
            return REFUSE(context, "%s only on --target a2",
                          profiles ? "'profile' works" : "assembly runs");
        *target = TARGET_A2;
    }
    if (*target == TARGET_NONE && 1U << options->command & (RUN | BENCH | TUNE))
        *target = TARGET_HOST;
    for (int i = 0; i < options->values.count; i++)
        if (define_value(&options->defines, options->values.items[i].name))
            return REFUSE(context, "'%s' is given twice", options->values.items[i].name);
    if (options->command == COMMAND_BENCH)
        return settle_bench(context, options);
    if (options->command == COMMAND_TUNE)
        return settle_tune(context, options);
    return options->command != COMMAND_BUILD || settle_build(context, options);
}

// Returns how many words name the command, or -1.
static int parse_command(Context *context, int count, char **words, Command *command) {
    for (int i = 0; i < count && strcmp(words[i], "--") != 0; i++) {
        bool wants_help = strcmp(words[i], "--help") == 0 || strcmp(words[i], "-h") == 0;
        if (wants_help || strcmp(words[i], "--version") == 0) {
            *command = wants_help ? COMMAND_HELP : COMMAND_VERSION;
            return 0;
        }
    }
    if (count == 0) {
        diag_error(context, (Span){0},
                   "expected a command: build, run, check, test, profile, bench, tune or estimate");
        return -1;
    }
    int found = find_word(words[0], command_names, COUNT_OF(command_names));
    *command = found < COUNT_OF(command_names) ? found : COMMAND_BUILD;
    if (found < COUNT_OF(command_names))
        return 1;
    if (words[0][0] == '-' || *path_suffix(words[0]) || strchr(words[0], '/'))
        return 0;
    refuse_word(context, "command", words[0], command_names, COUNT_OF(command_names));
    return -1;
}

bool options_parse(Context *context, int count, char **words, Options *options) {
    *options = (Options){.target.target = TARGET_NONE, .emit = EMIT_NONE, .tolerance = -1};
    int at = parse_command(context, count, words, &options->command);
    if (at < 0 || options->command == COMMAND_HELP || options->command == COMMAND_VERSION)
        return at >= 0;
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
    return settle(context, options);
}
