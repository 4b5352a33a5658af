// Operations that move or combine elements: views, reductions, loads and stores.
#include "compiler/ir/instruction.h"

// One spelling for each access: no step is 0 or runs along an extent of 1.
static Access tidy_access(const Shape *shape, const Access *access) {
    Access tidy = {.rank = access->rank};
    for (int axis = 0; axis < access->rank; axis++) {
        tidy.at[axis].offset = ir_without_splat(access->at[axis].offset);
        for (int along = 0; along < shape->rank; along++) {
            Value *step = access->at[axis].steps[along];
            if (step && !ir_is(step, 0) && !ir_is(shape->dims[along], 1))
                tidy.at[axis].steps[along] = step;
        }
    }
    return tidy;
}

Access ir_whole(Builder *b, const Shape *shape) {
    Access access = {.rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++) {
        access.at[axis].offset = ir_int(b, 0);
        access.at[axis].steps[axis] = ir_int(b, 1);
    }
    return tidy_access(shape, &access);
}

Access ir_compose(Builder *b, const Access *base, const Access *window) {
    Access composed = {.rank = base->rank};
    for (int axis = 0; axis < base->rank; axis++) {
        Index *index = &composed.at[axis];
        index->offset = base->at[axis].offset;
        for (int middle = 0; middle < window->rank; middle++) {
            Value *step = base->at[axis].steps[middle];
            if (!step)
                continue;
            index->offset = ir_add(b, index->offset, ir_mul(b, window->at[middle].offset, step));
            for (int along = 0; along < MAX_RANK; along++) {
                if (!window->at[middle].steps[along])
                    continue;
                Value *part = ir_mul(b, window->at[middle].steps[along], step);
                index->steps[along] =
                    index->steps[along] ? ir_add(b, index->steps[along], part) : part;
            }
        }
    }
    return composed;
}

static Value *append(Builder *b, Op op, Type type, const Shape *shape, Value *first,
                     Value *second) {
    Value *args[] = {first, second};
    return instruction_append(b->block,
                              instruction_new(b, op, type, shape, args, !!first + !!second));
}

static Value *with_access(Builder *b, Value *value, const Access *access) {
    Access tidy = tidy_access(&value->shape, access);
    value->access = arena_copy(&b->context->arena, &tidy, 1, sizeof tidy);
    return value;
}

Value *ir_iota(Builder *b, Value *count) {
    return append(b, OP_IOTA, TYPE_I64, &(Shape){1, {count}}, NULL, NULL);
}

Value *ir_positions(Builder *b, const Shape *shape, int axis) {
    Access along = {1, {{.offset = ir_int(b, 0)}}};
    along.at[0].steps[axis] = ir_int(b, 1);
    return ir_view(b, ir_iota(b, shape->dims[axis]), shape, &along);
}

Value *ir_bound(Builder *b, Value *indices, Value *extent, const char *message) {
    Value *bound = append(b, OP_BOUND, TYPE_I64, &indices->shape, indices, extent);
    bound->text = message;
    return bound;
}

Value *ir_view(Builder *b, Value *tile, const Shape *shape, const Access *access) {
    Access tidy = tidy_access(shape, access);
    if (tile->op == OP_VIEW && !access_is_gather(tile->access)) {
        Access composed = ir_compose(b, tile->access, &tidy);
        return ir_view(b, tile->args[0], shape, &composed);
    }
    if (shape_equal(shape, &tile->shape)) {
        Access whole = ir_whole(b, shape);
        if (access_equal(&tidy, &whole))
            return tile;
    }
    return with_access(b, append(b, OP_VIEW, tile->type, shape, tile, NULL), &tidy);
}

Value *ir_broadcast(Builder *b, Value *tile, const Shape *shape) {
    if (shape_equal(shape, &tile->shape))
        return tile;
    Access access = {.rank = tile->shape.rank};
    for (int axis = 0; axis < access.rank; axis++) {
        access.at[axis].offset = ir_int(b, 0);
        if (!ir_is(tile->shape.dims[axis], 1))
            access.at[axis].steps[shape->rank - access.rank + axis] = ir_int(b, 1);
    }
    return ir_view(b, tile, shape, &access);
}

// Makes axis `axis` of a source run through axes [begin, end) of `shape`.
static void split_axis(Builder *b, Access *access, int axis, const Shape *shape, int begin,
                       int end) {
    Value *step = ir_int(b, 1);
    for (int along = end - 1; along >= begin; along--) {
        access->at[axis].steps[along] = step;
        step = ir_mul(b, step, shape->dims[along]);
    }
}

// A reshape that merges no axes is a view. Axes are paired from the front while their extents
// agree; the first that does not takes what the remaining ones, paired from the back, leave over.
static bool reshape_as_view(Builder *b, const Shape *from, const Shape *to, Access *access) {
    int axes[MAX_RANK];
    int last = 0;
    *access = (Access){.rank = from->rank};
    for (int axis = 0; axis < from->rank; axis++) {
        access->at[axis].offset = ir_int(b, 0);
        if (!ir_is(from->dims[axis], 1))
            axes[last++] = axis;
    }
    int first = 0;
    int begin = 0;
    int end = to->rank;
    while (last - first > 1 && begin < end) {
        if (ir_is(to->dims[begin], 1)) {
            begin++;
        } else if (ir_is(to->dims[end - 1], 1)) {
            end--;
        } else if (to->dims[begin] == from->dims[axes[first]]) {
            access->at[axes[first++]].steps[begin++] = ir_int(b, 1);
        } else if (to->dims[end - 1] == from->dims[axes[last - 1]]) {
            access->at[axes[--last]].steps[--end] = ir_int(b, 1);
        } else {
            return false;
        }
    }
    if (last - first == 1)
        split_axis(b, access, axes[first], to, begin, end);
    return last - first <= 1;
}

Value *ir_reshape(Builder *b, Value *tile, const Shape *shape) {
    Access access;
    tile = ir_without_splat(tile);
    if (reshape_as_view(b, &tile->shape, shape, &access))
        return ir_view(b, tile, shape, &access);
    return append(b, OP_RESHAPE, tile->type, shape, tile, NULL);
}

static Value *reduction(Builder *b, Op op, Type type, Op combine, Value *tile, unsigned axes) {
    Shape kept = {0};
    for (int axis = 0; axis < tile->shape.rank; axis++)
        if (op == OP_SCAN || !(axes >> axis & 1))
            kept.dims[kept.rank++] = tile->shape.dims[axis];
    Value *result = append(b, op, type, &kept, tile, NULL);
    result->combine = combine;
    result->axes = axes;
    return result;
}

Value *ir_reduce(Builder *b, Op combine, Value *tile, unsigned axes) {
    return axes ? reduction(b, OP_REDUCE, tile->type, combine, tile, axes) : tile;
}

Value *ir_arg_reduce(Builder *b, Op combine, Value *tile, int axis) {
    return reduction(b, OP_ARG_REDUCE, TYPE_I64, combine, tile, 1U << axis);
}

Value *ir_scan(Builder *b, Value *tile, int axis) {
    return reduction(b, OP_SCAN, tile->type, OP_ADD, tile, 1U << axis);
}

Value *ir_matmul(Builder *b, Value *left, Value *right) {
    Shape shape = left->shape;
    shape.dims[shape.rank - 1] = right->shape.dims[shape.rank - 1];
    return append(b, OP_MATMUL, matmul_total_type(left->type), &shape, left, right);
}

Value *ir_matmul_as_sum(Builder *b, Value *left, Value *right) {
    int inner = left->shape.rank - 1;
    Shape terms = left->shape; // [..., M, K, N]
    terms.dims[terms.rank++] = right->shape.dims[inner];
    Value *factors[] = {left, right};
    for (int side = 0; side < 2; side++) {
        Access access = {.rank = inner + 1};
        for (int axis = 0; axis <= inner; axis++) {
            access.at[axis].offset = ir_int(b, 0);
            access.at[axis].steps[axis + (side == 1 && axis >= inner - 1)] = ir_int(b, 1);
        }
        Value *wide = ir_cast(b, factors[side], matmul_total_type(left->type), ROUND_TRUNC);
        factors[side] = ir_view(b, wide, &terms, &access);
    }
    return ir_reduce(b, OP_ADD, ir_binary(b, OP_MUL, factors[0], factors[1]), 1U << inner);
}

Value *ir_threads(Builder *b) {
    return append(b, OP_THREADS, TYPE_I64, NULL, NULL, NULL);
}

// Packing writes four steps of 32 bits at once. One more keeps the panels in different sets of the
// cache.
Shape ir_panel_room(Builder *b, Type type, const Shape *matrix, int columns) {
    int64_t step = 4 / type_bytes(type);
    return (Shape){2,
                   {ir_add(b, ir_round_up(b, matrix->dims[0], 4 * step), ir_int(b, step)),
                    ir_round_up(b, matrix->dims[1], columns)}};
}

Value *ir_load(Builder *b, Value *memory, const Shape *shape, const Access *access) {
    return with_access(b, append(b, OP_LOAD, memory->type, shape, memory, NULL), access);
}

Value *ir_store(Builder *b, Value *memory, const Shape *shape, const Access *access, Value *value) {
    return with_access(b, append(b, OP_STORE, TYPE_NONE, shape, memory, ir_without_splat(value)),
                       access);
}

Value *ir_load_whole(Builder *b, Value *memory) {
    Access whole = ir_whole(b, &memory->shape);
    return ir_load(b, memory, &memory->shape, &whole);
}

Value *ir_store_whole(Builder *b, Value *memory, Value *value) {
    Access whole = ir_whole(b, &memory->shape);
    return ir_store(b, memory, &memory->shape, &whole, value);
}
