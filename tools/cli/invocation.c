#include "tools/cli/invocation.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "runtime/arguments.h"
#include "tools/cli/entries.h"
#include "tools/cli/report.h"
#include "tools/harness/values.h"

#include <inttypes.h>

// A timed input gets seeded values: zeros may share one page, and would hide a wrong candidate.
static bool makes_up_inputs(const Invocation *run) {
    return run->options->command == COMMAND_BENCH || run->options->command == COMMAND_TUNE;
}

static bool read_inputs(Invocation *run) {
    const Defines *values = &run->options->values;
    for (int i = 0; i < values->count; i++)
        if (tensor_is_reference(values->items[i].value) &&
            !tensor_read(run->context, values->items[i].value, (Span){0}, &run->inputs[i]))
            return false;
    return true;
}

static bool load_assembly(Invocation *run) {
    const Options *options = run->options;
    // Assembly has no compile-time parameters left, so a define can only be a dimension.
    for (int i = 0; i < options->defines.count; i++)
        LIST_PUSH(&run->context->arena, &run->pending, options->defines.items[i]);
    for (int i = 0; i < options->values.count; i++)
        LIST_PUSH(&run->context->arena, &run->pending, options->values.items[i]);
    return target_load_assembly(run->context, run->source, options->entry, &options->target,
                                &run->loaded);
}

static bool load_source(Invocation *run) {
    Context *context = run->context;
    const Options *options = run->options;
    Chosen chosen;
    if (!entry_instantiate(context, options, run->source, run->inputs, &chosen))
        return false;
    run->pending = chosen.pending;
    run->instantiation = chosen.instantiation;
    run->is_misused = false;
    run->kernel = check_entry(context, chosen.program, chosen.entry, &run->instantiation);
    return run->kernel && target_load(context, run->kernel, &options->target, &run->loaded);
}

static bool refuse_name(const Invocation *run, const char *name) {
    const tile_signature *signature = run->signature;
    Spelling spelling = {.wanted = name};
    const char *list = "";
    for (int i = 0; i < signature->param_count; i++) {
        spelling_offer(&spelling, signature->params[i].name);
        list = arena_printf(&run->context->arena, "%s%s%s", list, i ? ", " : "",
                            signature->params[i].name);
    }
    for (int i = 0; i < signature->dim_count; i++)
        spelling_offer(&spelling, signature->dim_names[i]);
    diag_error(run->context, (Span){0}, "%s(%s) has no parameter '%s'%s", signature->name, list,
               name, spelling_hint(run->context, &spelling));
    return false;
}

static bool set_dimension(Invocation *run, int dim, const Define *setting) {
    run->dimensions.known[dim] =
        integer_from_text(setting->value, 0, INT64_MAX, &run->dimensions.values[dim]);
    if (!run->dimensions.known[dim])
        diag_error(run->context, (Span){0}, "the dimension %s takes a whole number, not '%s'",
                   setting->name, setting->value);
    return run->dimensions.known[dim];
}

static bool check_names(Invocation *run) {
    bool valid = true;
    for (int i = 0; i < run->pending.count; i++) {
        const Define *setting = &run->pending.items[i];
        int dim = dimension_named(run->signature, setting->name);
        if (dim >= 0)
            valid &= set_dimension(run, dim, setting);
        else if (param_named(run->signature, setting->name) < 0)
            valid = refuse_name(run, setting->name);
    }
    for (int i = 0; i < run->options->outs.count; i++) {
        const char *name = run->options->outs.items[i].name;
        int index = param_named(run->signature, name);
        if (index < 0) {
            valid = refuse_name(run, name);
        } else if (!tilert_is_written(&run->signature->params[index])) {
            diag_error(run->context, (Span){0}, "--out %s: '%s' is not an `out` or `inout` tensor",
                       name, name);
            valid = false;
        }
    }
    return valid;
}

// Moves the tensor that was read for parameter `index` to its place.
static void take_input(Invocation *run, int index, const char *value) {
    const Defines *values = &run->options->values;
    for (int i = 0; i < values->count; i++) {
        if (values->items[i].value == value) {
            run->tensors[index] = run->inputs[i];
            run->inputs[i] = (Tensor){0};
        }
    }
}

// Modelled time seldom depends on values, so a profile takes zeros for any tensor.
static bool may_be_left_out(const Invocation *run, const tile_param_spec *param) {
    return param->role == TILE_PARAM_OUT ||
           (param->role != TILE_PARAM_SCALAR &&
            (run->options->command == COMMAND_PROFILE || makes_up_inputs(run)));
}

static bool bind_input(Invocation *run, int index) {
    const tile_param_spec *param = &run->signature->params[index];
    const char *value = define_value(&run->pending, param->name);
    bool is_scalar = param->role == TILE_PARAM_SCALAR;
    if (!value) {
        run->args[index] = param->default_value;
        if (may_be_left_out(run, param) || param->has_default)
            return true;
        diag_error(run->context, (Span){0}, "%s needs '%s'; give %s=%s", run->signature->name,
                   param->name, param->name, is_scalar ? "NUMBER" : "FILE.npy");
        return false;
    }
    if (is_scalar)
        return param_scalar_from_text(run->context, param, value, (Span){0}, &run->args[index]);
    take_input(run, index, value);
    if (!run->tensors[index].data)
        diag_error(run->context, (Span){0},
                   "'%s' is a tensor, so it takes FILE.npy or FILE.safetensors:NAME, not '%s'",
                   param->name, value);
    return run->tensors[index].data && tensor_take_codes(run->context, &run->tensors[index],
                                                         param_type(param), param->name, (Span){0});
}

// Whatever the tensors say of a dimension must agree with the command line.
static bool learn_dimensions(Invocation *run) {
    Dimensions learnt = {0};
    for (int i = 0; i < run->signature->param_count; i++)
        if (run->tensors[i].data)
            dimensions_learn(&learnt, &run->signature->params[i], &run->tensors[i]);
    for (int dim = 0; dim < run->signature->dim_count; dim++) {
        if (!learnt.known[dim])
            continue;
        if (run->dimensions.known[dim] && run->dimensions.values[dim] != learnt.values[dim]) {
            diag_error(
                run->context, (Span){0}, "%s is set to %" PRId64 ", but the inputs give %" PRId64,
                run->signature->dim_names[dim], run->dimensions.values[dim], learnt.values[dim]);
            return false;
        }
        run->dimensions.known[dim] = true;
        run->dimensions.values[dim] = learnt.values[dim];
    }
    return true;
}

static void describe_tensors(Invocation *run) {
    for (int i = 0; i < run->signature->param_count; i++) {
        if (run->tensors[i].data) {
            run->descriptors[i] = tensor_descriptor(&run->tensors[i]);
            run->args[i].tensor = &run->descriptors[i];
        }
    }
}

// Checked ahead of the outputs, whose shapes would make no sense if they came from a wrong input.
static bool check_inputs(Invocation *run) {
    describe_tensors(run);
    Arguments checked = {.signature = run->signature, .given = run->args};
    for (int i = 0; i < run->signature->param_count; i++) {
        if (run->tensors[i].data && tilert_arguments_add_tensor(&checked, i) != TILE_OK) {
            report_failed_launch(run->context, run->source, run->loaded.kernel);
            return false;
        }
    }
    return true;
}

static bool create_outputs(Invocation *run) {
    for (int i = 0; i < run->signature->param_count; i++) {
        const tile_param_spec *param = &run->signature->params[i];
        int64_t shape[TILE_MAX_RANK];
        if (!may_be_left_out(run, param) || run->tensors[i].data)
            continue;
        if (!dimensions_shape(run->context, &run->dimensions, run->signature, param, (Span){0},
                              shape) ||
            !tensor_create(run->context, param_type(param), (int)param->rank, shape,
                           &run->tensors[i]))
            return false;
        run->made_up[i] = makes_up_inputs(run) && param->role != TILE_PARAM_OUT;
        if (run->made_up[i])
            values_make_up(&run->tensors[i], (uint64_t)i);
    }
    describe_tensors(run);
    return true;
}

static bool bind_arguments(Invocation *run) {
    run->signature = &run->loaded.kernel->signature;
    run->is_misused = true;
    if (!check_names(run))
        return false;
    bool valid = true;
    for (int i = 0; i < run->signature->param_count; i++)
        valid &= bind_input(run, i);
    run->is_misused = !valid;
    return valid && check_inputs(run) && learn_dimensions(run) && create_outputs(run);
}

bool invocation_launch(Invocation *run) {
    diag_flush(run->context, stderr);
    if (tile_launch(NULL, run->loaded.kernel, run->args) == TILE_OK)
        return true;
    report_failed_launch(run->context, run->source, run->loaded.kernel);
    return false;
}

bool invocation_open(Context *context, const Options *options, Invocation *run) {
    const char *path = options->paths.items[0];
    *run = (Invocation){.context = context, .options = options, .is_misused = true};
    run->source = source_read(context, path, (Span){0});
    run->inputs = ARENA_ARRAY(&context->arena, Tensor, (size_t)options->values.count);
    return run->source && read_inputs(run) &&
           (path_is_assembly(path) ? load_assembly(run) : load_source(run)) && bind_arguments(run);
}

const char *invocation_title(const Invocation *run) {
    const tile_signature *signature = run->signature;
    Arena *arena = &run->context->arena;
    const char *sizes = "";
    for (int dim = 0; dim < signature->dim_count; dim++)
        sizes = arena_printf(arena, "%s %s=%" PRId64, sizes, signature->dim_names[dim],
                             run->dimensions.values[dim]);
    return *sizes ? arena_printf(arena, "%s [%s]", signature->name, sizes + 1) : signature->name;
}

Argument *invocation_arguments(const Invocation *run) {
    Argument *arguments = ARENA_ARRAY(&run->context->arena, Argument, run->signature->param_count);
    for (int i = 0; i < run->signature->param_count; i++)
        arguments[i] = (Argument){.scalar = run->args[i], .start = run->tensors[i]};
    return arguments;
}

void invocation_close(Invocation *run) {
    target_unload(&run->loaded);
    for (int i = 0; i < run->options->values.count; i++)
        tensor_free(&run->inputs[i]);
    for (int i = 0; i < TILE_MAX_PARAMS; i++)
        tensor_free(&run->tensors[i]);
}
