// The arguments are each matrix's memory, offset and strides, then the extents, then the depth.
#include "compiler/npu/cube/gemm.h"

#include "compiler/ir/walk.h"

enum {
    FIXED_ARGS = 2 * GEMM_MATRICES + 1,
    ARGS_PER_AXIS = GEMM_MATRICES + 1,
};

Value *ir_gemm(Builder *b, const Gemm *gemm) {
    Value *args[FIXED_ARGS + ARGS_PER_AXIS * MAX_RANK];
    int count = 0;
    for (int i = 0; i < GEMM_MATRICES; i++) {
        args[count++] = gemm->of[i].memory;
        args[count++] = gemm->of[i].offset;
        for (int axis = 0; axis < gemm->shape.rank; axis++)
            args[count++] = gemm->of[i].strides[axis];
    }
    for (int axis = 0; axis < gemm->shape.rank; axis++)
        args[count++] = gemm->shape.dims[axis];
    args[count++] = gemm->depth;
    return ir_statement(b, OP_GEMM, args, count);
}

Gemm gemm_of(const Value *value) {
    Gemm gemm = {.shape.rank = (value->arg_count - FIXED_ARGS) / ARGS_PER_AXIS};
    Value *const *arg = value->args;
    for (int i = 0; i < GEMM_MATRICES; i++) {
        gemm.of[i].memory = *arg++;
        gemm.of[i].offset = *arg++;
        for (int axis = 0; axis < gemm.shape.rank; axis++)
            gemm.of[i].strides[axis] = *arg++;
    }
    for (int axis = 0; axis < gemm.shape.rank; axis++)
        gemm.shape.dims[axis] = *arg++;
    gemm.depth = *arg;
    return gemm;
}

bool holds_gemm(const Value *value) {
    FOR_EACH_INNER (inner, value)
        if (inner->op == OP_GEMM)
            return true;
    return false;
}
