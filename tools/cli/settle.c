// Looks at a command line as a whole.
#include "tools/cli/parsing.h"

#include "compiler/host/host.h"

static bool settle_build(Context *context, Options *options) {
    Target *target = &options->target.target;
    if (!options->output)
        return REFUSE(context, "'build' needs -o OUT");
    if (options->wants_dependencies && !options->dependency_file) {
        if (strcmp(options->output, "-") == 0)
            return REFUSE(context, "with -o -, -MD needs -MF FILE");
        options->dependency_file = path_with_suffix(&context->arena, options->output, ".d");
    }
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
        options->emit != EMIT_CCE && options->emit != EMIT_DOT && options->emit != EMIT_OUTLINE)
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

bool options_settle(Context *context, Options *options) {
    Target *target = &options->target.target;
    if (AMONG(options->command, COMMAND_BENCH, COMMAND_TUNE, COMMAND_ESTIMATE) &&
        *target != TARGET_A2 && host_is_arm(target_cpu(&options->target)))
        return REFUSE(context, "'%s' times this machine, which only emulates --cpu %s",
                      command_names[options->command], options->target.cpu);
    if (AMONG(options->command, COMMAND_LSP, COMMAND_HELP) ||
        (options->command == COMMAND_FMT && options->paths.count > 0))
        return true;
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
    if (*target == TARGET_NONE && AMONG(options->command, COMMAND_RUN, COMMAND_BENCH, COMMAND_TUNE))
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
