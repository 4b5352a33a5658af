#include "tools/harness/reference.h"

#include "compiler/base/diagnostic.h"

// A copy of an output's starting contents, in the type that the reference computes.
static bool copy_as(Context *context, Type type, const Tensor *from, Tensor *to) {
    if (!tensor_create(context, type, from->rank, from->shape, to))
        return false;
    for (int64_t i = 0, count = tensor_count(from); i < count; i++)
        scalar_store(
            type, to->data, i,
            scalar_convert(type, from->type, scalar_load(from->type, from->data, i), ROUND_TRUNC));
    return true;
}

typedef struct {
    tile_arg args[TILE_MAX_PARAMS];
    DLTensor descriptors[TILE_MAX_PARAMS];
    Tensor outputs[TILE_MAX_PARAMS];
} ReferenceCall;

static bool bind_reference_param(Arguments *arguments, const tile_param_spec *param, int index,
                                 Span span, ReferenceCall *call) {
    int own = param_named(arguments->signature, param->name);
    const tile_param_spec *tested = own < 0 ? NULL : &arguments->signature->params[own];
    call->args[index] = param->default_value;
    if (!tested && param->has_default)
        return true;
    if (!tested || param_is_output(tested) != param_is_output(param) ||
        tested->rank != param->rank ||
        (!param_is_output(param) &&
         (tested->role != param->role || param_type(tested) != param_type(param)))) {
        diag_error(arguments->context, span,
                   "the reference's parameter '%s' matches none of '%s' in name, role and type",
                   param->name, arguments->signature->name);
        return false;
    }
    Argument *argument = &arguments->items[own];
    call->args[index] = argument->scalar;
    if (param->role == TILE_PARAM_SCALAR)
        return true;
    if (param_is_output(param) &&
        !copy_as(arguments->context, param_type(param), &argument->start, &call->outputs[index]))
        return false;
    call->descriptors[index] =
        tensor_descriptor(param_is_output(param) ? &call->outputs[index] : &argument->start);
    call->args[index].tensor = &call->descriptors[index];
    return true;
}

bool reference_expect(Arguments *arguments, const tile_kernel *reference, Span span) {
    const tile_signature *signature = &reference->signature;
    ReferenceCall *call = ARENA_NEW(&arguments->context->arena, ReferenceCall);
    const Json *expect = json_get(&arguments->point->spec, "expect");
    bool fine = true;
    for (int i = 0; fine && i < signature->param_count; i++)
        fine = bind_reference_param(arguments, &signature->params[i], i, span, call);
    if (fine && tile_launch(NULL, reference, call->args) != TILE_OK) {
        diag_error(arguments->context, span, "the reference failed%s: %s", arguments->point->label,
                   tile_last_error());
        fine = false;
    }
    for (int i = 0; i < signature->param_count; i++) {
        const char *name = signature->params[i].name;
        if (fine && call->outputs[i].data && !json_get(expect, name)) {
            Argument *argument = &arguments->items[param_named(arguments->signature, name)];
            argument->expected = call->outputs[i];
            fine = argument_check_expected(arguments->context, span, name, argument);
        } else {
            tensor_free(&call->outputs[i]);
        }
    }
    return fine;
}
