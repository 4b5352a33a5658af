#include "compiler/fusion/statements/dependence.h"

#include "compiler/ir/prove.h"

bool refs_coincide(const Ref *a, const Ref *b) {
    return a->place == b->place && !ref_gathers(a) && !ref_gathers(b) &&
           access_equal(&a->access, &b->access);
}

static bool is_exact(const Ref *ref, int axis) {
    return !ref->gathers[axis] && !(ref->spills >> axis & 1);
}

bool ref_follows(const Ref *ref, int axis, int along) {
    for (int other = 0; other < MAX_RANK; other++)
        if ((ref->access.at[axis].steps[other] != NULL) != (other == along))
            return false;
    return is_exact(ref, axis);
}

static Value *last_index(Builder *b, const Index *index, const Shape *domain) {
    Value *last = index->offset;
    for (int along = 0; along < domain->rank; along++)
        if (index->steps[along])
            last = ir_add(
                b, last,
                ir_mul(b, index->steps[along], ir_sub(b, domain->dims[along], ir_int(b, 1))));
    return last;
}

// Such as x[0::2] and x[1::2]: the offsets differ by less than a step that both share.
static bool interleave(Builder *b, const Index *x, const Index *y) {
    int64_t gap;
    if (!ir_is_int(ir_sub(b, x->offset, y->offset), &gap) || gap == 0)
        return false;
    int64_t common = 0;
    for (int along = 0; along < 2 * MAX_RANK; along++) {
        const Value *step = (along < MAX_RANK ? x : y)->steps[along % MAX_RANK];
        if (step && (!ir_is_int(step, NULL) || (common && step->constant.i != common)))
            return false;
        if (step)
            common = step->constant.i;
    }
    return common > 1 && gap % common != 0;
}

bool refs_are_disjoint(Builder *b, const Ref *x, const Shape *x_domain, const Ref *y,
                       const Shape *y_domain) {
    if (x->place != y->place)
        return true;
    for (int axis = 0; axis < x->access.rank; axis++) {
        const Index *first = &x->access.at[axis];
        const Index *second = &y->access.at[axis];
        if (is_exact(x, axis) && is_exact(y, axis) && first->offset != second->offset &&
            (interleave(b, first, second) ||
             prove_lt(b->kernel, last_index(b, first, x_domain), second->offset) ||
             prove_lt(b->kernel, last_index(b, second, y_domain), first->offset)))
            return true;
    }
    return false;
}

bool statement_reads_own_output(Builder *b, const Statement *statement) {
    const Ref *output = &statement->refs[0];
    for (int i = 1; i < statement->ref_count; i++)
        if (!refs_coincide(output, &statement->refs[i]) &&
            !refs_are_disjoint(b, output, &statement->domain, &statement->refs[i],
                               &statement->domain))
            return true;
    return false;
}

// One side of a comparison between statements. An axis of -1 shares no loop.
typedef struct {
    const Statement *statement;
    int axis;
} Side;

static bool refs_align(const Ref *x, Side x_side, const Ref *y, Side y_side) {
    if (x_side.axis < 0)
        return false;
    for (int axis = 0; axis < x->access.rank; axis++)
        if (ref_follows(x, axis, x_side.axis) && ref_follows(y, axis, y_side.axis) &&
            x->access.at[axis].offset == y->access.at[axis].offset &&
            x->access.at[axis].steps[x_side.axis] == y->access.at[axis].steps[y_side.axis])
            return true;
    return x_side.axis == y_side.axis && !(x_side.statement->reduced >> x_side.axis & 1) &&
           shape_equal(&x_side.statement->domain, &y_side.statement->domain) && refs_coincide(x, y);
}

static bool output_is_safe(Builder *b, Side writer, Side other) {
    const Ref *output = &writer.statement->refs[0];
    for (int i = 0; i < other.statement->ref_count; i++) {
        const Ref *ref = &other.statement->refs[i];
        if (ref->place == output->place && !refs_align(output, writer, ref, other) &&
            !refs_are_disjoint(b, output, &writer.statement->domain, ref, &other.statement->domain))
            return false;
    }
    return true;
}

bool statements_align(Builder *b, const Statement *first, int first_axis, const Statement *second,
                      int second_axis) {
    Side one = {first, first_axis};
    Side two = {second, second_axis};
    return output_is_safe(b, one, two) && output_is_safe(b, two, one);
}

bool statements_independent(Builder *b, const Statement *first, const Statement *second) {
    return statements_align(b, first, -1, second, -1);
}
