// `tilec estimate`: models the time and memory of a kernel or graph from its shapes.
#include "tools/cli/commands.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "compiler/ir/signature.h"
#include "tools/cli/entries.h"
#include "tools/cli/option_files.h"
#include "tools/cli/output.h"
#include "tools/estimate/estimate.h"
#include "tools/measure/host_device.h"

#include <inttypes.h>
#include <string.h>

static const char default_device[] = "376T";
static const double probing_seconds = 1;

typedef struct {
    Context *context;
    const Options *options;
    Tensor *forms; // for each NAME=VALUE that names a file; only one that steers gets elements
    tile_signature signature;
    Dimensions dimensions;
    int given[TILE_MAX_PARAMS]; // each parameter's place among the values, from 1; or 0
    double bytes[TILE_MAX_PARAMS];
    WorkArgs args;
} Shapes;

static bool choose_device(Context *context, const Options *options, Device *device) {
    const char *word = options->device ? options->device : default_device;
    if (strcasecmp(word, target_names[TARGET_HOST]) == 0)
        return host_device_measure(context, target_cpu(&options->target),
                                   options->seconds ? options->seconds : probing_seconds, device);
    if (!device_is_file(word))
        return device_built_in(context, word, (Span){0}, device);
    const Source *source = source_read(context, word, (Span){0});
    return source && device_read_any(context, source, device);
}

static const Kernel *check_source(Shapes *shapes, Chosen *chosen) {
    Context *context = shapes->context;
    const Options *options = shapes->options;
    const Source *source = source_read(context, options->paths.items[0], (Span){0});
    for (int i = 0; source && i < options->values.count; i++) {
        const char *value = options->values.items[i].value;
        if (tensor_is_reference(value) &&
            !tensor_read_form(context, value, (Span){0}, &shapes->forms[i]))
            return NULL;
    }
    return source && entry_instantiate(context, options, source, shapes->forms, chosen)
               ? check_entry(context, chosen->program, chosen->entry, &chosen->instantiation)
               : NULL;
}

static bool bind_value(Shapes *shapes, int place) {
    Context *context = shapes->context;
    const tile_signature *signature = &shapes->signature;
    Define value = shapes->options->values.items[place];
    int dim = dimension_named(signature, value.name);
    int index = param_named(signature, value.name);
    if (dim >= 0) {
        shapes->dimensions.known[dim] = true;
        if (integer_from_text(value.value, 0, INT64_MAX, &shapes->dimensions.values[dim]))
            return true;
        diag_error(context, (Span){0}, "the dimension %s takes a whole number, not '%s'",
                   value.name, value.value);
    } else if (index < 0) {
        Spelling spelling = {.wanted = value.name};
        for (int i = 0; i < signature->dim_count + signature->param_count; i++)
            spelling_offer(&spelling, i < signature->dim_count
                                          ? signature->dim_names[i]
                                          : signature->params[i - signature->dim_count].name);
        diag_error(context, (Span){0}, "%s has no dimension or parameter '%s'%s", signature->name,
                   value.name, spelling_hint(context, &spelling));
    } else if (signature->params[index].role == TILE_PARAM_SCALAR) {
        shapes->args.known[index] = true;
        return param_scalar_from_text(context, &signature->params[index], value.value, (Span){0},
                                      &shapes->args.params[index]);
    } else if (tensor_is_reference(value.value)) {
        shapes->given[index] = place + 1;
        dimensions_learn(&shapes->dimensions, &signature->params[index], &shapes->forms[place]);
        return true;
    } else {
        diag_error(context, (Span){0},
                   "'%s' is a tensor: give its file or its dimensions, not '%s'", value.name,
                   value.value);
    }
    return false;
}

static bool size_tensor(Shapes *shapes, int index) {
    Context *context = shapes->context;
    const tile_param_spec *param = &shapes->signature.params[index];
    const Tensor *form = shapes->given[index] ? &shapes->forms[shapes->given[index] - 1] : NULL;
    Type type = param_type(param);
    int rank = (int)param->rank;
    if (form && form->rank != rank) {
        diag_error(context, (Span){0}, "'%s' has rank %d, but its file has rank %d", param->name,
                   rank, form->rank);
        return false;
    }
    int64_t shape[TILE_MAX_RANK];
    if (!dimensions_shape(context, &shapes->dimensions, &shapes->signature, param, (Span){0},
                          shape))
        return false;
    const char *text =
        arena_printf(&context->arena, "%s%s", type_name(type), shape_text(context, rank, shape));
    bool holds_codes =
        form && type_is(type, KIND_STORAGE) && (form->type == TYPE_U8 || form->type == TYPE_I8);
    if (form && ((tensor_known_type(form) != type && !holds_codes) ||
                 memcmp(form->shape, shape, (size_t)rank * sizeof *shape) != 0)) {
        diag_error(context, (Span){0}, "'%s' must be %s, but its file holds %s%s", param->name,
                   text, type_name(form->type), shape_text(context, rank, form->shape));
        return false;
    }
    shapes->bytes[index] = (double)shape_bytes(type, rank, shape);
    if (shapes->bytes[index] < 0)
        diag_error(context, (Span){0}, "'%s' would be %s, which is too large", param->name, text);
    return shapes->bytes[index] >= 0;
}

static const Kernel *bind_shapes(Shapes *shapes) {
    const tile_signature *signature = &shapes->signature;
    const Defines *values = &shapes->options->values;
    Chosen chosen;
    const Kernel *kernel = check_source(shapes, &chosen);
    if (!kernel || !signature_build(shapes->context, kernel, &shapes->signature))
        return NULL;
    shapes->args.param_count = kernel->params.count;
    for (int i = 0; i < signature->param_count; i++) {
        shapes->args.params[i] = signature->params[i].default_value;
        shapes->args.known[i] = signature->params[i].has_default;
    }
    for (int i = 0; i < values->count; i++)
        if (define_value(&chosen.pending, values->items[i].name) && !bind_value(shapes, i))
            return NULL;
    for (int i = 0; i < signature->param_count; i++)
        if (signature->params[i].role != TILE_PARAM_SCALAR && !size_tensor(shapes, i))
            return NULL;
    for (int dim = 0; dim < signature->dim_count; dim++)
        shapes->args.dims[dim].i = shapes->dimensions.values[dim];
    return kernel;
}

static const char *title(const Shapes *shapes) {
    const tile_signature *signature = &shapes->signature;
    const char *text = signature->name;
    for (int dim = 0; dim < signature->dim_count; dim++)
        text = arena_printf(&shapes->context->arena, "%s %s%s=%" PRId64 "%s", text, dim ? "" : "[",
                            signature->dim_names[dim], shapes->args.dims[dim].i,
                            dim + 1 == signature->dim_count ? "]" : "");
    return text;
}

// The first count shows which files decide loops or sizes. Those are read for a second.
static bool make_estimate(Shapes *shapes, Estimate *estimate) {
    Context *context = shapes->context;
    TargetOptions target = shapes->options->target;
    target.target = estimate->device->is_host ? TARGET_HOST : TARGET_A2;
    const Kernel *kernel = bind_shapes(shapes);
    kernel = kernel ? target_lower(context, kernel, &target, LOWER_TO_RUN) : NULL;
    if (!kernel)
        return false;
    estimate->title = title(shapes);
    if (!estimate_make(kernel, &shapes->args, shapes->bytes, target.blocks, estimate))
        return false;
    bool any = false;
    for (int i = 0; i < shapes->signature.param_count; i++) {
        const tile_param_spec *param = &shapes->signature.params[i];
        int place = shapes->given[i] - 1;
        if (place < 0 || !estimate->steers[i] || param->role != TILE_PARAM_IN)
            continue;
        Tensor *tensor = &shapes->forms[place];
        if (!tensor_read(context, shapes->options->values.items[place].value, (Span){0}, tensor) ||
            !tensor_take_codes(context, tensor, param_type(param), param->name, (Span){0}))
            return false;
        shapes->args.params[i].data = tensor->data;
        any = shapes->args.known[i] = true;
    }
    return !any || estimate_make(kernel, &shapes->args, shapes->bytes, target.blocks, estimate);
}

static bool deliver(const Options *options, const Estimate *estimate) {
    Output outputs[2];
    int count = 0;
    if (options->json)
        outputs[count++] = (Output){options->json, estimate_write_json, estimate};
    if (options->svg)
        outputs[count++] = (Output){options->svg, estimate_write_svg, estimate};
    bool streams = false;
    for (int i = 0; i < count; i++) {
        streams |= output_is_stream(outputs[i].path);
        if (!options_spare(estimate->context, options, outputs[i].path))
            return false;
    }
    if (count > 0 && !outputs_write(estimate->context, outputs, count, options->paths.items[0]))
        return false;
    estimate_write_text(estimate, streams ? stderr : stdout);
    return true;
}

static void write_device(const void *device, FILE *out) {
    device_write(device, out);
}

bool command_estimate(Context *context, const Options *options) {
    Device device;
    if (!choose_device(context, options, &device))
        return false;
    if (options->paths.count == 0)
        return options_spare(context, options, options->json) &&
               outputs_write(context,
                             &(Output){options->json ? options->json : "-", write_device, &device},
                             1, "");
    Shapes shapes = {.context = context,
                     .options = options,
                     .forms = ARENA_ARRAY(&context->arena, Tensor, (size_t)options->values.count)};
    Estimate estimate = {.context = context, .device = &device};
    bool done = make_estimate(&shapes, &estimate) && deliver(options, &estimate);
    for (int i = 0; i < options->values.count; i++)
        tensor_free(&shapes.forms[i]);
    return done;
}
