#include "compiler/fusion/statements/layout.h"

static int contiguity(Builder *b, const Statement *statement, int along) {
    int score = 0;
    // A reduction touches its destination far less often than its sources.
    for (int i = statement->reduced ? 1 : 0; i < statement->ref_count; i++) {
        const Ref *ref = &statement->refs[i];
        Value *stride = ref->place ? ref_stride(b, ref, along) : NULL;
        int64_t step;
        if (stride && ir_is_int(stride, &step) && step <= LARGEST_SHUFFLED_STRIDE)
            score += (step == 1 ? 2 : 1) * (i == 0 ? statement->ref_count : 1);
    }
    return score;
}

Statement layout_normalize(Builder *b, const Statement *statement) {
    Statement result = *statement;
    for (int axis = result.domain.rank - 1; axis >= 0; axis--)
        if (ir_is(result.domain.dims[axis], 1))
            result = statement_fix(b, &result, axis, ir_int(b, 0));
    if (result.domain.rank < 2 || ref_gathers(&result.refs[0]))
        return result;
    int best = result.domain.rank - 1;
    for (int axis = best - 1; axis >= 0; axis--)
        if (contiguity(b, &result, axis) > contiguity(b, &result, best))
            best = axis;
    if (best != result.domain.rank - 1)
        result = statement_move_last(b, &result, best);
    while (result.reduced >> (result.domain.rank - 1) &&
           statement_merge_last(b, &result, &result)) {
    }
    return result;
}

int layout_outer_axis(Builder *b, const Statement *statement) {
    int outer = -1;
    for (int axis = 0; axis < statement->domain.rank - 1; axis++) {
        if ((statement->reduced | statement->scanned) >> axis & 1)
            continue;
        // An axis along which some source is contiguous is left for a blocked transpose.
        bool is_contiguous = false;
        for (int i = 1; i < statement->ref_count; i++) {
            const Ref *ref = &statement->refs[i];
            Value *stride = ref->place ? ref_stride(b, ref, axis) : NULL;
            is_contiguous |=
                stride && ir_is(stride, 1) && ref_stride(b, ref, statement->domain.rank - 1);
        }
        if (!is_contiguous)
            return axis;
        if (outer < 0)
            outer = axis;
    }
    return outer;
}
