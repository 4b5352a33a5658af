#include "compiler/ir/signature.h"

#include "compiler/base/diagnostic.h"
#include "compiler/ir/linear.h"
#include "compiler/ir/print.h"
#include "runtime/shapes.h"

enum {
    LONGEST_FORMULA = 256
};

typedef LIST(int64_t) Formula;

static bool add_formula(Arena *arena, Formula *formula, const Value *value, int depth) {
    static const int64_t codes[OP_COUNT] = {
        [OP_CONST] = TILE_FORMULA_CONST, [OP_DIM] = TILE_FORMULA_DIM, [OP_ADD] = TILE_FORMULA_ADD,
        [OP_SUB] = TILE_FORMULA_SUB,     [OP_MUL] = TILE_FORMULA_MUL, [OP_DIV] = TILE_FORMULA_DIV,
        [OP_MOD] = TILE_FORMULA_MOD,     [OP_MIN] = TILE_FORMULA_MIN, [OP_MAX] = TILE_FORMULA_MAX,
    };
    if (!codes[value->op] || depth == TILE_MAX_FORMULA_DEPTH || formula->count > LONGEST_FORMULA)
        return false;
    for (int i = 0; i < value->arg_count; i++)
        if (!add_formula(arena, formula, value->args[i], depth + 1))
            return false;
    LIST_PUSH(arena, formula, codes[value->op]);
    if (value->arg_count == 0)
        LIST_PUSH(arena, formula, value->op == OP_DIM ? value->slot : value->constant.i);
    return true;
}

bool signature_takes_shape(Context *context, const Shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++) {
        const Value *extent = shape->dims[axis];
        if (extent->op != OP_DIM && extent->op != OP_CONST &&
            !add_formula(&context->arena, &(Formula){0}, extent, 0))
            return false;
    }
    return true;
}

static bool describe_axis(Context *context, const Value *tensor, int axis, tile_axis_spec *spec) {
    const Value *extent = tensor->shape.dims[axis];
    Linear form = linear_of(extent);
    *spec = (tile_axis_spec){-1, 0, form.constant, NULL, ir_index_text(context, extent)};
    if (form.count == 1 && form.terms[0].atom->op == OP_DIM) {
        spec->dim = form.terms[0].atom->slot;
        spec->scale = form.terms[0].factor;
    } else if (form.count > 0) {
        Formula formula = {0};
        if (!add_formula(&context->arena, &formula, extent, 0)) {
            diag_error(context, tensor->span,
                       "axis %d of '%s' must be a short formula of dimensions and constants, "
                       "using + - * / %% minimum and maximum",
                       axis, tensor->name);
            return false;
        }
        LIST_PUSH(&context->arena, &formula, TILE_FORMULA_END);
        spec->offset = 0;
        spec->formula = formula.items;
    }
    return true;
}

static bool describe_param(Context *context, const Param *param, tile_param_spec *spec,
                           bool *is_bound) {
    const Value *value = param->value;
    const TypeInfo *type = &type_table[value->type];
    tile_axis_spec *axes = ARENA_ARRAY(&context->arena, tile_axis_spec, (size_t)value->shape.rank);
    *spec = (tile_param_spec){value->name, param->role,       type->name, type->dlpack_code,
                              type->bits,  value->shape.rank, axes,       param->has_default,
                              {.i = 0}};
    if (type_is(value->type, KIND_FLOAT))
        spec->default_value.f = param->default_value.f;
    else
        spec->default_value.i = param->default_value.i;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        if (!describe_axis(context, value, axis, &axes[axis]))
            return false;
        if (axes[axis].dim >= 0)
            is_bound[axes[axis].dim] = true;
    }
    return true;
}

bool signature_describe_memory(Context *context, const Value *memory, tile_param_spec *spec) {
    bool is_bound[TILE_MAX_DIMS];
    return describe_param(context, &(Param){.value = (Value *)memory, .role = TILE_PARAM_INOUT},
                          spec, is_bound);
}

// A plan is sized when its weights are given.
static bool check_weights(Context *context, const Kernel *kernel, const tile_signature *signature) {
    uint64_t bound = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < kernel->params.count; i++) {
            const tile_param_spec *param = &signature->params[i];
            for (int axis = 0; kernel->params.items[i].is_weight && axis < param->rank; axis++) {
                uint64_t needs = tilert_axis_needs(&param->axes[axis]);
                bound |= param->axes[axis].formula ? 0 : needs;
                if (pass == 0 || !(needs & ~bound))
                    continue;
                diag_error(context, kernel->params.items[i].value->span,
                           "'%s' is `const`, so its dimension '%s' must follow from an axis of "
                           "some `const` parameter",
                           param->name, signature->dim_names[__builtin_ctzll(needs & ~bound)]);
                return false;
            }
        }
    }
    return true;
}

bool signature_build(Context *context, const Kernel *kernel, tile_signature *signature) {
    if (kernel->params.count > TILE_MAX_PARAMS || kernel->dims.count > TILE_MAX_DIMS) {
        diag_error(
            context, kernel->span,
            "a kernel may have at most %d parameters and %d dimensions, but this has %d and %d",
            TILE_MAX_PARAMS, TILE_MAX_DIMS, kernel->params.count, kernel->dims.count);
        return false;
    }
    Arena *arena = &context->arena;
    tile_param_spec *params = ARENA_ARRAY(arena, tile_param_spec, (size_t)kernel->params.count);
    const char **dim_names = ARENA_ARRAY(arena, const char *, (size_t)kernel->dims.count);
    *signature =
        (tile_signature){kernel->name, kernel->params.count, params, kernel->dims.count, dim_names};
    bool is_bound[TILE_MAX_DIMS] = {0};
    for (int i = 0; i < kernel->params.count; i++)
        if (!describe_param(context, &kernel->params.items[i], &params[i], is_bound))
            return false;
    bool valid = true;
    for (int i = 0; i < kernel->dims.count; i++) {
        const Value *dim = kernel->dims.items[i];
        dim_names[i] = dim->name;
        is_bound[i] |= kernel->is_step;
        if (!is_bound[i])
            diag_error(context, dim->span,
                       "dimension '%s' does not follow from any axis; one must have the form "
                       "'a * %s + b'",
                       dim->name, dim->name);
        valid &= is_bound[i];
    }
    return valid && check_weights(context, kernel, signature);
}
