#include "compiler/npu/cube/workspace.h"

#include "compiler/ir/prove.h"
#include "compiler/ir/walk.h"

enum {
    FORMULA_DEPTH = 5,      // so that a signature can hold it
    TILE_EXTENT = 1024,     // a constant bound up to this is better than a tensor's axis
    LARGEST_EXTENT = 65536, // and one above this is no use
};

static Strided dense(Builder *b, Value *memory, Value *offset, const Shape *shape) {
    Strided whole = {.memory = memory, .offset = offset};
    Value *stride = ir_int(b, 1);
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        whole.strides[axis] = stride;
        stride = ir_mul(b, stride, shape->dims[axis]);
    }
    return whole;
}

// An axis of one element gets the stride 1, which suits any layout.
static Strided part_of(Builder *b, const Strided *whole, const Shape *shape, const Access *access) {
    Strided part = {.memory = whole->memory, .offset = whole->offset};
    for (int along = 0; along < shape->rank; along++)
        part.strides[along] = ir_int(b, ir_is(shape->dims[along], 1));
    for (int axis = 0; axis < access->rank; axis++) {
        const Index *index = &access->at[axis];
        part.offset = ir_add(b, part.offset, ir_mul(b, index->offset, whole->strides[axis]));
        for (int along = 0; along < shape->rank; along++)
            if (index->steps[along])
                part.strides[along] = ir_add(b, part.strides[along],
                                             ir_mul(b, index->steps[along], whole->strides[axis]));
    }
    return part;
}

Strided strided_access(Builder *b, Value *tensor, const Shape *shape, const Access *access) {
    Strided whole = dense(b, tensor, ir_int(b, 0), &tensor->shape);
    return part_of(b, &whole, shape, access);
}

// A workspace holds one value, so only the kernel's own outputs can have changed.
static bool is_unchanged(const Builder *b, const Value *load) {
    int role = b->kernel->params.items[load->args[0]->slot].role;
    if (role == TILE_PARAM_IN || role_is_workspace(role))
        return true;
    for (const Value *later = load->next; later; later = later->next)
        FOR_EACH_INNER (value, later)
            if ((value->op == OP_STORE || value->op == OP_GEMM) && value->args[0] == load->args[0])
                return false;
    return load->block == b->block;
}

static bool find_reshaped(Builder *b, const Value *reshape, Strided *found) {
    const Shape *from = &reshape->args[0]->shape;
    Strided source;
    if (!find_in_memory(b, reshape->args[0], &source))
        return false;
    Strided wanted = dense(b, source.memory, source.offset, from);
    for (int axis = 0; axis < from->rank; axis++)
        if (source.strides[axis] != wanted.strides[axis] && !ir_is(from->dims[axis], 1))
            return false;
    *found = dense(b, source.memory, source.offset, &reshape->shape);
    return true;
}

bool find_in_memory(Builder *b, const Value *tile, Strided *found) {
    if (tile->op == OP_RESHAPE)
        return find_reshaped(b, tile, found);
    if (!tile->access || access_is_gather(tile->access))
        return false;
    if (accesses_tensor(tile, OP_LOAD) && is_unchanged(b, tile)) {
        *found = strided_access(b, tile->args[0], &tile->shape, tile->access);
        return true;
    }
    Strided source;
    if (tile->op != OP_VIEW || !find_in_memory(b, tile->args[0], &source))
        return false;
    *found = part_of(b, &source, &tile->shape, tile->access);
    return true;
}

static bool is_formula(const Value *value, int depth) {
    bool combines =
        (value->op >= OP_ADD && value->op <= OP_MOD) || value->op == OP_MIN || value->op == OP_MAX;
    if (!combines)
        return value->op == OP_CONST || value->op == OP_DIM;
    return depth > 0 && is_formula(value->args[0], depth - 1) &&
           is_formula(value->args[1], depth - 1);
}

bool is_known_at_launch(const Value *value) {
    return is_formula(value, FORMULA_DEPTH);
}

// The axis of a tensor that an earlier load has run along for `extent` elements, or null.
static Value *axis_that_holds(const Block *block, const Value *extent) {
    FOR_EACH_VALUE_BACKWARD (load, block) {
        for (int axis = 0; accesses_tensor(load, OP_LOAD) && axis < load->access->rank; axis++)
            for (int along = 0; along < load->shape.rank; along++)
                if (load->shape.dims[along] == extent && load->access->at[axis].steps[along])
                    return load->args[0]->shape.dims[axis];
    }
    return block->owner ? axis_that_holds(block->owner->block, extent) : NULL;
}

static Value *bound_at_launch(Builder *b, Value *extent) {
    if (is_known_at_launch(extent)) // it may be negative where its branch is not taken
        return ir_max(b, extent, ir_int(b, 0));
    int64_t most = prove_upper_bound(b->kernel, extent);
    Value *axis = most > TILE_EXTENT ? axis_that_holds(b->block, extent) : NULL;
    return axis || most > LARGEST_EXTENT ? axis : ir_int(b, most > 0 ? most : 0);
}

Value *new_workspace(Builder *b, const char *name, Type type, const Shape *shape) {
    Shape room = *shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        room.dims[axis] = bound_at_launch(b, shape->dims[axis]);
        if (!room.dims[axis])
            return NULL;
    }
    int role = PARAM_SHARED_WORKSPACE;
    for (const Value *owner = b->block->owner; owner; owner = owner->block->owner)
        role = owner->parallel ? PARAM_CORE_WORKSPACE : role;
    if (b->kernel->params.count >= TILE_MAX_PARAMS - 1) // the mailbox takes the last
        return NULL;
    return ir_tensor_param(b, name, type, &room, role);
}
