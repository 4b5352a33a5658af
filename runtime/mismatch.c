// The words for an argument that does not fit its parameter.
#include "runtime/arguments.h"
#include "runtime/error.h"
#include "runtime/shapes.h"

#include <inttypes.h>

tile_status tilert_refuse(const Arguments *arguments, int64_t index, const char *problem) {
    const tile_signature *signature = arguments->signature;
    return tilert_fail(TILE_ERROR_ARGUMENT, "%s: '%s' %s", signature->name,
                       signature->params[index].name, problem);
}

void tilert_explain_shape(const int64_t *extents, int64_t rank) {
    tilert_explain("[");
    for (int64_t axis = 0; axis < rank; axis++)
        tilert_explain("%s%" PRId64, axis ? ", " : "", extents[axis]);
    tilert_explain("]");
}

static void explain_type(DLDataType type) {
    static const char *const prefixes[] = {
        [kDLInt] = "i", [kDLUInt] = "u", [kDLFloat] = "f", [kDLBfloat] = "bf"};
    static const char *const names[] = {[TILE_DLPACK_BOOL] = "bool",
                                        [TILE_DLPACK_F8E4M3] = "f8e4m3",
                                        [TILE_DLPACK_F8E5M2] = "f8e5m2",
                                        [TILE_DLPACK_F8E8M0] = "f8e8m0",
                                        [TILE_DLPACK_F4E2M1] = "f4e2m1"};
    if (type.code < sizeof names / sizeof names[0] && names[type.code] &&
        type.bits == (type.code == TILE_DLPACK_F4E2M1 ? 4 : 8))
        tilert_explain("%s", names[type.code]);
    else if (type.code < sizeof prefixes / sizeof prefixes[0] && prefixes[type.code])
        tilert_explain("%s%d", prefixes[type.code], type.bits);
    else
        tilert_explain("(type code %d, %d bits)", type.code, type.bits);
}

tile_status tilert_mismatch_type(const Arguments *arguments, int64_t index) {
    const tile_param_spec *param = &arguments->signature->params[index];
    const DLTensor *tensor = arguments->given[index].tensor;
    tilert_refuse(arguments, index, "must be ");
    tilert_explain("%s[", param->type_name);
    for (int64_t axis = 0; axis < param->rank; axis++)
        tilert_explain("%s%s", axis ? ", " : "", param->axes[axis].text);
    tilert_explain("], but is ");
    explain_type(tensor->dtype);
    if (tensor->ndim >= 0 && tensor->ndim <= TILE_MAX_RANK)
        tilert_explain_shape(tensor->shape, tensor->ndim);
    else
        tilert_explain(" of rank %d", tensor->ndim);
    if (tensor->dtype.lanes != 1)
        tilert_explain(" with %d lanes instead of 1", tensor->dtype.lanes);
    return TILE_ERROR_ARGUMENT;
}

// Names the tensor that gave a dimension, or the axis if it is the misfit's own.
static void explain_binder(const Arguments *arguments, int64_t dim, int64_t misfit,
                           int64_t misfit_axis) {
    const tile_signature *signature = arguments->signature;
    for (int64_t index = 0; index < signature->param_count; index++) {
        const tile_param_spec *param = &signature->params[index];
        for (int64_t axis = param->rank - 1; axis >= 0 && arguments->given[index].tensor; axis--) {
            if (param->axes[axis].formula || param->axes[axis].dim != dim ||
                (index == misfit && axis == misfit_axis))
                continue;
            if (index == misfit)
                tilert_explain("axis %" PRId64, axis);
            else
                tilert_explain("'%s'", param->name);
            return;
        }
    }
}

tile_status tilert_mismatch_extent(const Arguments *arguments, int64_t index, int64_t axis) {
    const tile_signature *signature = arguments->signature;
    const tile_axis_spec *spec = &signature->params[index].axes[axis];
    int64_t extent = arguments->given[index].tensor->shape[axis];
    uint64_t needs = tilert_axis_needs(spec);
    tilert_mismatch_type(arguments, index);
    if (needs & ~arguments->known) {
        tilert_explain("; no %s makes %s equal %" PRId64, signature->dim_names[spec->dim],
                       spec->text, extent);
        return TILE_ERROR_ARGUMENT;
    }
    int64_t expected;
    if (tilert_axis_extent(spec, arguments->dims, &expected))
        tilert_explain("; axis %" PRId64 " must be %" PRId64, axis, expected);
    else
        tilert_explain("; %s overflows", spec->text);
    const char *separator = ", as";
    for (int64_t dim = 0; dim < signature->dim_count; dim++) {
        if (!(needs >> dim & 1))
            continue;
        tilert_explain("%s ", separator);
        explain_binder(arguments, dim, index, axis);
        tilert_explain(" gives %s = %" PRId64, signature->dim_names[dim], arguments->dims[dim]);
        separator = " and";
    }
    return TILE_ERROR_ARGUMENT;
}
