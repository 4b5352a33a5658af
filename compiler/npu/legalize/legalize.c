// Walks a kernel, legalizing reductions and the few pairs of maps that are cheaper together.
#include "compiler/npu/legalize/legalize.h"

#include "compiler/ir/rewrite.h"
#include "compiler/npu/legalize/maths.h"
#include "compiler/npu/legalize/narrow.h"
#include "compiler/npu/legalize/quotients.h"
#include "compiler/npu/legalize/storage.h"
#include "compiler/passes/passes.h"

enum {
    MAX_CHAIN = 6 // of maps that are looked through
};

static bool is_rounding(Op op) {
    return op >= OP_FLOOR && op <= OP_TRUNC;
}

static bool is_tile_beside(const Value *operand, const Value *user) {
    return operand->shape.rank > 0 && operand->block == user->block;
}

// Operand `at` of a map on its way to an integer, where the sign of zero cannot matter.
static Value *ignoring_zero_sign(Rewriter *rewriter, const Value *user, int at, int depth) {
    const Value *old = user->args[at];
    Legalizer *l = rewriter->state;
    if (depth == MAX_CHAIN || old->type != TYPE_F32 || !is_tile_beside(old, user))
        return rewrite_value(rewriter, old);
    if (is_rounding(old->op))
        return native_unary(l, old->op, rewrite_value(rewriter, old->args[0]));
    if (old->op != OP_MIN && old->op != OP_MAX && old->op != OP_ADD && old->op != OP_SUB)
        return rewrite_value(rewriter, old);
    Value *first = ignoring_zero_sign(rewriter, old, 0, depth + 1);
    return legal_binary(l, old->op, first, ignoring_zero_sign(rewriter, old, 1, depth + 1));
}

static Value *float_to_integer(Rewriter *rewriter, const Value *cast) {
    static const Rounding roundings[OP_COUNT] = {
        [OP_FLOOR] = ROUND_FLOOR,
        [OP_CEIL] = ROUND_CEIL,
        [OP_RINT] = ROUND_RINT,
        [OP_TRUNC] = ROUND_TRUNC,
    };
    const Value *source = cast->args[0];
    if (is_rounding(source->op))
        return legal_round(rewriter->state, rewrite_value(rewriter, source->args[0]), cast->type,
                           roundings[source->op]);
    return legal_round(rewriter->state, ignoring_zero_sign(rewriter, cast, 0, 0), cast->type,
                       cast->rounding);
}

// The tanh or erf that an f32 sum adds 1 to, or null.
static const Value *raised_step(const Value *sum) {
    for (int at = 0; sum->op == OP_ADD && sum->type == TYPE_F32 && at < 2; at++) {
        const Value *step = sum->args[at];
        const Value *one = sum->args[1 - at];
        if ((step->op == OP_TANH || step->op == OP_ERF) && one->op == OP_CONST &&
            one->constant.f == 1)
            return step;
    }
    return NULL;
}

static Value *legalize_map(Rewriter *rewriter, const Value *old) {
    const Value *step = raised_step(old);
    if (step)
        return legal_one_plus(rewriter->state, step->op, rewrite_value(rewriter, step->args[0]));
    if (old->op == OP_CAST && type_is(old->args[0]->type, KIND_FLOAT) &&
        type_is(old->type, KIND_INTEGER))
        return float_to_integer(rewriter, old);
    Value *args[3] = {0};
    for (int i = 0; i < old->arg_count; i++)
        args[i] = rewrite_value(rewriter, old->args[i]);
    return legal_map(rewriter->state, old->op, old->type, old->rounding, args);
}

static Type reduction_type(Op combine, Type type) {
    if (combine != OP_ADD)
        return exact_float_type(type);
    if (type_is(type, KIND_FLOAT))
        return TYPE_F32;
    return type == TYPE_I64 ? TYPE_I64 : TYPE_I32;
}

static Value *legalize_reduction(Rewriter *rewriter, const Value *old) {
    Legalizer *l = rewriter->state;
    Value *tile = rewrite_value(rewriter, old->args[0]);
    tile = legal_cast(l, tile, reduction_type(old->combine, tile->type));
    bool flipped = tile->type == TYPE_U32;
    if (flipped)
        tile = flip_unsigned(l, tile);
    if (old->op == OP_ARG_REDUCE)
        return ir_arg_reduce(l->builder, old->combine, tile, __builtin_ctz(old->axes));
    // The extreme of nothing is an infinity, which saturates to an integer's identity.
    Value *result = ir_reduce(l->builder, old->combine, tile, old->axes);
    if (flipped)
        return flip_unsigned(l, result);
    return old->type == TYPE_BOOL ? legal_with(l, OP_GT, result, 0)
                                  : legal_cast(l, result, old->type);
}

static void legalize_block(Rewriter *rewriter, const Block *block) {
    Legalizer *l = rewriter->state;
    l->builder = &rewriter->builder;
    FOR_EACH_VALUE (old, block) {
        l->builder->span = old->span;
        Value *value;
        if (op_is_map(old->op))
            value = legalize_map(rewriter, old);
        else if (old->op == OP_ARG_REDUCE || (old->op == OP_REDUCE && old->combine != OP_MUL))
            value = legalize_reduction(rewriter, old);
        else
            value = rewrite_copy(rewriter, old);
        if (value && !value->name)
            value->name = old->name;
        rewriter->replacements[old->id] = value;
    }
}

Kernel *legalize_for_a2(Context *context, const Kernel *kernel) {
    Legalizer legalizer = {0};
    kernel = spell_out_storage_types(context, kernel);
    Kernel *narrowed = narrow_integers(context, rebase_quotients(context, kernel));
    return remove_dead_code(context, rewrite_kernel(context, narrowed, legalize_block, &legalizer));
}
