#include "tools/target/target.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "compiler/host/host.h"
#include "compiler/npu/npu.h"
#include "compiler/ref/ref.h"
#include "tools/sim/sim.h"
#include "tools/target/capture.h"
#include "tools/target/emulate.h"

#include <string.h>

const char *const target_names[TARGET_NONE] = {"host", "a2", "ref"};

Target target_named(const char *name) {
    Target target = 0;
    while (target < TARGET_NONE && strcmp(target_names[target], name) != 0)
        target++;
    return target;
}

const char *define_value(const Defines *defines, const char *name) {
    for (int i = 0; i < defines->count; i++)
        if (strcmp(defines->items[i].name, name) == 0)
            return defines->items[i].value;
    return NULL;
}

// The place of `wanted` among the names or, if it is null, of the only one; else -1.
static int choose(Context *context, const char *const *names, int count, const char *wanted,
                  Span wanted_by) {
    enum {
        MOST_LISTED = 12
    };
    if (!wanted && count == 1)
        return 0;
    Spelling spelling = {.wanted = wanted};
    const char *list = "";
    for (int i = 0; i < count; i++) {
        if (wanted && strcmp(names[i], wanted) == 0)
            return i;
        if (wanted)
            spelling_offer(&spelling, names[i]);
        if (i <= MOST_LISTED)
            list = arena_printf(&context->arena, "%s%s%s", list, i ? ", " : "",
                                i < MOST_LISTED ? names[i] : "...");
    }
    if (count == 0)
        diag_error(context, wanted_by, "the file has no kernel");
    else if (wanted)
        diag_error(context, wanted_by, "there is no entry '%s' among %s%s", wanted, list,
                   spelling_hint(context, &spelling));
    else
        diag_error(context, wanted_by, "the file has several entries; choose one with --entry: %s",
                   list);
    return -1;
}

bool entry_is_exported(const Program *program, const Entry *entry) {
    EntryList entries = program_entries(program);
    for (int i = 0; i < entries.count && !entry->is_export; i++)
        if (entries.items[i].is_export && strcmp(entries.items[i].kernel_name, entry->name) == 0)
            return true;
    return false;
}

const Entry *entry_choose(Context *context, const Program *program, const char *name,
                          Span wanted_by) {
    EntryList entries = program_entries(program);
    const Entry **candidates = ARENA_ARRAY(&context->arena, const Entry *, (size_t)entries.count);
    LIST(const char *) names = {0};
    for (int i = 0; i < entries.count; i++) {
        const Entry *entry = &entries.items[i];
        if (!name && entries.count == 2 && entry_is_exported(program, entry) &&
            !entry_is_closed(entry, &(Instantiation){0}))
            continue;
        candidates[names.count] = entry;
        LIST_PUSH(&context->arena, &names, entry->name);
    }
    int chosen = choose(context, names.items, names.count, name, wanted_by);
    return chosen < 0 ? NULL : candidates[chosen];
}

bool target_load_assembly(Context *context, const Source *assembly, const char *entry,
                          const TargetOptions *options, LoadedKernel *loaded) {
    *loaded = (LoadedKernel){0};
    const SimProgram *program = sim_assemble(context, assembly);
    if (!program)
        return false;
    int count = sim_kernel_count(program);
    const char **names = ARENA_ARRAY(&context->arena, const char *, (size_t)count);
    for (int i = 0; i < count; i++)
        names[i] = sim_kernel_name(program, i);
    int chosen = choose(context, names, count, entry, (Span){0});
    if (chosen >= 0)
        loaded->kernel = sim_kernel(context, program, chosen,
                                    &(SimOptions){.blocks = options->blocks,
                                                  .device_cores = options->device_cores,
                                                  .sanitize = options->sanitize,
                                                  .observer = options->observer});
    return loaded->kernel != NULL;
}

// By way of the text, so that what runs is what `build` would ship.
static bool load_for_a2(Context *context, const Kernel *kernel, const TargetOptions *options,
                        LoadedKernel *loaded) {
    Kernel *only = (Kernel *)kernel;
    Capture capture;
    bool compiled = capture_begin(context, &capture) &&
                    npu_compile(context, &(KernelList){.items = &only, .count = 1}, capture.stream);
    if (!capture_end(context, &capture) || !compiled)
        return false;
    const char *path = arena_printf(&context->arena, "%s.s", kernel->name);
    const Source *assembly = source_from_text(context, path, capture.bytes, capture.size);
    return target_load_assembly(context, assembly, NULL, options, loaded);
}

// The runtime runs a graph's steps in order.
static const tile_kernel *load_for_ref(Context *context, const Kernel *kernel) {
    if (!kernel->sequence)
        return ref_kernel(context, kernel);
    tile_step *steps;
    const tile_sequence *sequence = sequence_describe(context, kernel, &steps);
    for (int i = 0; sequence && i < sequence->step_count; i++) {
        steps[i].kernel = ref_kernel(context, kernel->sequence->launches.items[i].kernel);
        if (!steps[i].kernel)
            return NULL;
    }
    return sequence ? &sequence->kernel : NULL;
}

static bool load_lowered(Context *context, const Kernel *kernel, const TargetOptions *options,
                         LoadedKernel *loaded) {
    if (options->target == TARGET_A2)
        return load_for_a2(context, kernel, options, loaded);
    if (options->target == TARGET_REF) {
        loaded->kernel = load_for_ref(context, kernel);
    } else if (host_is_arm(target_cpu(options))) {
        loaded->kernel = emulate_kernel(context, kernel, target_cpu(options));
    } else {
        loaded->jit = host_jit_create(context, kernel, target_cpu(options));
        loaded->kernel = loaded->jit ? host_jit_kernel(loaded->jit) : NULL;
    }
    return loaded->kernel != NULL;
}

bool target_load(Context *context, const Kernel *kernel, const TargetOptions *options,
                 LoadedKernel *loaded) {
    *loaded = (LoadedKernel){0};
    kernel = target_lower(context, kernel, options, LOWER_TO_RUN);
    return kernel && load_lowered(context, kernel, options, loaded);
}

void target_unload(LoadedKernel *loaded) {
    if (loaded->jit)
        host_jit_destroy(loaded->jit);
    *loaded = (LoadedKernel){0};
}
