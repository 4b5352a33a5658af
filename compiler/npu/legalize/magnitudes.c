#include "compiler/npu/legalize/magnitudes.h"

#include "compiler/ir/prove.h"
#include "compiler/ir/walk.h"

#include <math.h>

static const double LARGEST_DIMENSION = 0x1p40;

static double extent_bound(const Kernel *kernel, const Value *extent) {
    return fmax((double)prove_upper_bound(kernel, extent), 0);
}

double reduced_count(const Kernel *kernel, const Value *reduction) {
    const Shape *shape = &reduction->args[0]->shape;
    double count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (reduction->axes >> axis & 1)
            count *= extent_bound(kernel, shape->dims[axis]);
    return count;
}

static bool may_be_empty(const Kernel *kernel, const Value *reduction) {
    const Shape *shape = &reduction->args[0]->shape;
    for (int axis = 0; axis < shape->rank; axis++)
        if (reduction->axes >> axis & 1 && !prove_lt(kernel, NULL, shape->dims[axis]))
            return true;
    return false;
}

// The bound if nothing wraps.
static double ideal_magnitude(const Kernel *kernel, const double *magnitudes, const Value *value) {
    double of[3] = {0};
    for (int i = 0; i < value->arg_count && i < COUNT_OF(of); i++)
        of[i] = magnitudes[value->args[i]->id];
    switch (value->op) {
    case OP_CONST:
        return fabs((double)value->constant.i);
    case OP_DIM:
        return LARGEST_DIMENSION;
    case OP_IOTA:
        return extent_bound(kernel, value->shape.dims[0]);
    case OP_ARG_REDUCE:
        return reduced_count(kernel, value);
    case OP_REDUCE:
        if (value->combine == OP_ADD)
            return of[0] * reduced_count(kernel, value);
        return value->combine == OP_MUL || may_be_empty(kernel, value) ? INFINITY : of[0];
    case OP_AND ... OP_XOR:
        return 2 * fmax(of[0], of[1]);
    case OP_SHL:
        return ldexp(of[0], (int)fmin(of[1], 64));
    case OP_ADD:
    case OP_SUB:
        return of[0] + of[1];
    case OP_MUL:
        return of[0] * of[1];
    case OP_MOD:
        return fmin(of[0], of[1]);
    case OP_FOR:
    case OP_MIN:
    case OP_MAX:
        return fmax(of[0], of[1]);
    case OP_SELECT:
        return fmax(of[1], of[2]);
    case OP_DIV:
    case OP_SHR:
    case OP_NEG:
    case OP_ABS:
    case OP_CAST:
    case OP_VIEW:
        return of[0];
    default:
        return INFINITY;
    }
}

static double magnitude(const Kernel *kernel, const double *magnitudes, const Value *value) {
    Type type = value->type;
    if (!type_is(type, KIND_BITS))
        return INFINITY;
    double whole_range = fmax((double)type_max(type), -(double)type_min(type));
    bool may_wrap_below_zero =
        type_is(type, KIND_UNSIGNED) &&
        (value->op == OP_SUB || value->op == OP_NEG ||
         (value->op == OP_CAST && type_is(value->args[0]->type, KIND_SIGNED)));
    if (type == TYPE_BOOL || may_wrap_below_zero)
        return whole_range;
    double bound = fmin(ideal_magnitude(kernel, magnitudes, value), whole_range);
    // Only the prover knows of `requires`, and that an extent is not negative.
    bool is_limit = value->op == OP_DIM || value->op == OP_SCALAR || value->op == OP_MIN;
    if (is_limit && type == TYPE_I64 && value->shape.rank == 0 && prove_le(kernel, NULL, value))
        return fmin(bound, extent_bound(kernel, value));
    return bound;
}

const double *find_magnitudes(Context *context, const Kernel *kernel) {
    double *magnitudes = ARENA_ARRAY(&context->arena, double, (size_t)kernel->value_count);
    FOR_ALL_VALUES (value, kernel)
        magnitudes[value->id] = magnitude(kernel, magnitudes, value);
    return magnitudes;
}
