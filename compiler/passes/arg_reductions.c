#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

static Value *expand(Builder *b, Op combine, Value *tile, int axis) {
    const Shape *shape = &tile->shape;
    Access across = {.rank = shape->rank - 1};
    for (int kept = 0; kept < across.rank; kept++) {
        across.at[kept].offset = ir_int(b, 0);
        across.at[kept].steps[kept + (kept >= axis)] = ir_int(b, 1);
    }

    Value *extreme = ir_view(b, ir_reduce(b, combine, tile, 1U << axis), shape, &across);
    Value *matches = ir_binary(b, OP_EQ, tile, extreme);
    if (type_is(tile->type, KIND_FLOAT)) // where there is a NaN, the extreme equals nothing
        matches = ir_binary(b, OP_OR, matches, ir_binary(b, OP_NE, tile, tile));
    Value *indices = ir_positions(b, shape, axis);
    return ir_reduce(b, OP_MIN, ir_select(b, matches, indices, shape->dims[axis]), 1U << axis);
}

static void expand_block(Rewriter *rewriter, const Block *block) {
    FOR_EACH_VALUE (value, block) {
        rewriter->builder.span = value->span;
        if (value->op == OP_ARG_REDUCE)
            rewriter->replacements[value->id] =
                expand(&rewriter->builder, value->combine, rewrite_value(rewriter, value->args[0]),
                       __builtin_ctz(value->axes));
        else
            rewrite_copy(rewriter, value);
    }
}

Kernel *expand_arg_reductions(Context *context, const Kernel *kernel) {
    return rewrite_kernel(context, kernel, expand_block, NULL);
}
