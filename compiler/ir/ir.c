#include "compiler/ir/ir.h"

#include <string.h>

const OpInfo op_table[OP_COUNT] = {
#define MAP(id, name, arity, kinds, result, cost, summary)                                         \
    {name, summary, EFFECT_PURE, arity, kinds, RESULT_##result, cost},
#define OP(id, spelling, does, words)                                                              \
    {.name = (spelling), .summary = (words), .effect = EFFECT_##does},
#include "compiler/ir/ops.def"
#undef MAP
#undef OP
};

bool ir_is_int(const Value *value, int64_t *number) {
    if (value->op != OP_CONST || type_is(value->type, KIND_FLOAT))
        return false;
    if (number)
        *number = value->constant.i;
    return true;
}

bool ir_is(const Value *value, int64_t number) {
    return ir_is_int(value, NULL) && value->constant.i == number;
}

Value *ir_without_splat(Value *value) {
    return value->op == OP_VIEW && value->args[0]->shape.rank == 0 ? value->args[0] : value;
}

int ir_print_kind(const Value *item) {
    if (item->op == OP_TEXT)
        return TILE_PRINT_TEXT;
    if (item->type == TYPE_BOOL)
        return TILE_PRINT_BOOL;
    return item->type == TYPE_I64 ? TILE_PRINT_INT : TILE_PRINT_FLOAT;
}

bool shape_equal(const Shape *a, const Shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof(Value *)) == 0;
}

bool index_steps_only_along(const Index *index, int along) {
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (axis == along ? !index->steps[axis] || !ir_is(index->steps[axis], 1)
                          : index->steps[axis] != NULL)
            return false;
    return true;
}

bool access_is_gather(const Access *access) {
    for (int axis = 0; axis < access->rank; axis++)
        if (access->at[axis].offset->shape.rank > 0)
            return true;
    return false;
}

bool access_is_contiguous(const Access *access) {
    for (int axis = 0; axis < access->rank; axis++) {
        const Value *step = access->at[axis].steps[0];
        if (axis + 1 == access->rank ? !step || !ir_is(step, 1) : step != NULL)
            return false;
    }
    return access->rank > 0 && !access_is_gather(access);
}

bool access_steps_along(const Access *access, int along) {
    for (int axis = 0; axis < access->rank; axis++)
        if (access->at[axis].steps[along])
            return true;
    return false;
}

bool ir_stands_still(const Value *value) {
    for (int along = 0; along < value->shape.rank; along++)
        if (!ir_is(value->shape.dims[along], 1) && !access_steps_along(value->access, along))
            return true;
    return false;
}

bool ir_takes_whole(const Value *value) {
    if (!shape_equal(&value->shape, &value->args[0]->shape))
        return false;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        const Index *index = &value->access->at[axis];
        int along = ir_is(value->shape.dims[axis], 1) ? -1 : axis;
        if (!ir_is(index->offset, 0) || !index_steps_only_along(index, along))
            return false;
    }
    return true;
}

bool access_transposes(const Access *access) {
    int reached = 0;
    for (int axis = 0; axis < access->rank; axis++) {
        for (int along = 0; along < MAX_RANK; along++) {
            if (access->at[axis].steps[along] && along < reached)
                return true;
            reached = access->at[axis].steps[along] ? along : reached;
        }
    }
    return false;
}

bool access_equal(const Access *a, const Access *b) {
    return a->rank == b->rank && memcmp(a->at, b->at, (size_t)a->rank * sizeof(Index)) == 0;
}

const Block *ir_scope(const Value *value) {
    return value->op == OP_FOR ? value->body : value->block;
}

bool block_contains(const Block *outer, const Block *inner) {
    while (inner->depth > outer->depth)
        inner = inner->owner->block;
    return inner == outer;
}

void ir_operands(const Value *value, Operands *operands) {
    int count = 0;
    for (int i = 0; i < value->arg_count; i++)
        operands->items[count++] = value->args[i];
    for (int axis = 0; axis < value->shape.rank; axis++)
        operands->items[count++] = value->shape.dims[axis];
    for (int axis = 0; value->access && axis < value->access->rank; axis++) {
        const Index *index = &value->access->at[axis];
        operands->items[count++] = index->offset;
        for (int along = 0; along < value->shape.rank; along++)
            if (index->steps[along])
                operands->items[count++] = index->steps[along];
    }
    const Intrinsic *intrinsic = value->intrinsic;
    for (int site = 0; intrinsic && site < SITE_COUNT; site++) {
        if (intrinsic->sites[site].memory) {
            operands->items[count++] = intrinsic->sites[site].memory;
            operands->items[count++] = intrinsic->sites[site].offset;
        }
    }
    for (int i = 0; intrinsic && i < NPU_ROLE_COUNT + 2; i++) {
        Value *number = i < 2 ? intrinsic->mask[i] : intrinsic->numbers[i - 2];
        if (number)
            operands->items[count++] = number;
    }
    operands->count = count;
}
