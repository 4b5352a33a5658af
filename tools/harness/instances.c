#include "tools/harness/instances.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "compiler/ir/signature.h"
#include "tools/target/capture.h"

#include <string.h>

Failure failure_take(Context *context) {
    Failure failure = {.errors = ""};
    for (int i = 0; i < context->diagnostics.count; i++) {
        const Diagnostic *diagnostic = &context->diagnostics.items[i];
        if (diagnostic->severity == SEVERITY_ERROR)
            failure.errors = arena_printf(&context->arena, "%s%s%s", failure.errors,
                                          *failure.errors ? "\n" : "", diagnostic->message);
    }
    Capture capture;
    if (capture_begin(context, &capture))
        diag_flush(context, capture.stream);
    failure.printed = capture_end(context, &capture) && capture.size > 0
                          ? arena_string(&context->arena, capture.bytes, capture.size - 1)
                          : failure.errors;
    context->error_count = 0;
    return failure;
}

const Program *instances_program(Instances *instances, const char *path, Span wanted_by) {
    Context *context = &instances->context;
    const Program *program = table_get(&instances->programs, path, strlen(path));
    if (program)
        return program;
    const Source *source = source_read(context, path, wanted_by);
    program = source ? program_parse(context, source) : NULL;
    if (program)
        table_put(&context->arena, &instances->programs, path, strlen(path), (void *)program);
    return program;
}

// All that an instantiation depends on, except the extents of its arguments.
static const char *instantiation_key(Arena *arena, const Instantiation *instantiation) {
    const char *key = "";
    for (int i = 0; i < instantiation->define_count; i++) {
        const Define *define = &instantiation->defines[i];
        key = arena_printf(arena, "%s%s=%s\n", key, define->name, define->value);
    }
    for (int i = 0; i < instantiation->hint_count; i++) {
        const ArgumentHint *hint = &instantiation->hints[i];
        key =
            arena_printf(arena, "%s%s:%s:%d\n", key, hint->name, type_name(hint->type), hint->rank);
    }
    return key;
}

// An extent can decide a compile-time parameter only through an axis that is then constant.
static bool constant_axes_agree(const tile_signature *signature, const ArgumentHint *hint) {
    int index = param_named(signature, hint->name);
    for (int axis = 0; index >= 0 && axis < hint->rank && axis < signature->params[index].rank;
         axis++) {
        const tile_axis_spec *spec = &signature->params[index].axes[axis];
        if (spec->dim < 0 && !spec->formula && spec->offset != hint->shape[axis])
            return false;
    }
    return true;
}

static bool instance_serves(const Instance *instance, const Entry *entry, const char *key,
                            const Instantiation *instantiation) {
    bool serves = instance->entry->declaration == entry->declaration &&
                  strcmp(instance->entry->name, entry->name) == 0 &&
                  strcmp(instance->key, key) == 0;
    for (int i = 0; serves && i < instantiation->hint_count; i++)
        serves = constant_axes_agree(&instance->signature, &instantiation->hints[i]);
    return serves;
}

Instance *instances_get(Instances *instances, const Program *program, const Entry *entry,
                        const Instantiation *instantiation) {
    Context *context = &instances->context;
    const char *key = instantiation_key(&context->arena, instantiation);
    for (int i = instances->all.count - 1; i >= 0; i--) {
        if (instance_serves(instances->all.items[i], entry, key, instantiation))
            return instances->all.items[i];
    }
    Instance *instance = ARENA_NEW(&context->arena, Instance);
    instance->entry = arena_copy(&context->arena, entry, 1, sizeof *entry);
    instance->key = key;
    instance->kernel = check_entry(context, program, entry, instantiation);
    if (!instance->kernel || !signature_build(context, instance->kernel, &instance->signature))
        return NULL;
    diag_flush(context, stderr);
    LIST_PUSH(&context->arena, &instances->all, instance);
    return instance;
}

const Build *instances_load_first(Instances *instances, Instance *instance, Target target,
                                  bool sanitize, int passes) {
    // A pass that is switched off anyway needs no build of its own.
    while (passes > 0 && instances->options.disabled >> (passes - 1) & 1)
        passes--;
    Build *build = &instance->builds[instances->version][target][sanitize][passes];
    if (!build->loaded.kernel && !build->failure.printed) {
        TargetOptions options = instances->options;
        options.target = target;
        options.cpu = instances->cpus.names[instances->version];
        options.sanitize = sanitize;
        options.disabled |= (1U << PASS_COUNT) - (1U << passes);
        if (!target_load(&instances->context, instance->kernel, &options, &build->loaded))
            build->failure = failure_take(&instances->context);
        diag_flush(&instances->context, stderr);
    }
    return build;
}

const Build *instances_load(Instances *instances, Instance *instance, Target target,
                            bool sanitize) {
    return instances_load_first(instances, instance, target, sanitize, PASS_COUNT);
}

void instances_release(Instances *instances) {
    for (int i = 0; i < instances->all.count; i++) {
        Instance *instance = instances->all.items[i];
        Build *builds = (Build *)instance->builds;
        for (size_t build = 0; build < sizeof instance->builds / sizeof(Build); build++)
            target_unload(&builds[build].loaded);
    }
    arena_release(&instances->context.arena);
}
