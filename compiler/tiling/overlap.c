// Which of the input kernel's accesses may meet.
#include "compiler/ir/linear.h"
#include "compiler/ir/prove.h"
#include "compiler/tiling/tiler.h"

static bool add_multiple(Linear *sum, const Value *value, int64_t factor) {
    Linear addend = linear_of(value);
    return linear_add(sum, &addend, factor);
}

// Whether, along one axis of their memory, all of access `a` lies before the start of `b`.
static bool ends_before(const Kernel *kernel, const Value *a, const Value *b, int axis) {
    const Index *index = &a->access->at[axis];
    Linear room = {.constant = -1};
    if (!add_multiple(&room, b->access->at[axis].offset, 1) ||
        !add_multiple(&room, index->offset, -1))
        return false;
    for (int i = 0; i < a->shape.rank; i++) {
        int64_t step = 0;
        if (index->steps[i] && !ir_is_int(index->steps[i], &step))
            return false;
        if (!add_multiple(&room, a->shape.dims[i], -step) ||
            __builtin_add_overflow(room.constant, step, &room.constant))
            return false;
    }
    for (int i = 0; i < room.count; i++)
        if (room.terms[i].factor < 0 || !prove_le(kernel, NULL, room.terms[i].atom))
            return false;
    return room.constant >= 0;
}

// The step of an index that runs along one axis by a constant, else 0.
static int64_t constant_stride(const Value *access, int axis) {
    int64_t stride = 0;
    for (int i = 0; i < access->shape.rank; i++) {
        const Value *step = access->access->at[axis].steps[i];
        if (step && (stride || !ir_is_int(step, &stride)))
            return 0;
    }
    return stride;
}

// As x[0::2] and x[1::2] do.
static bool interleave(const Value *a, const Value *b, int axis) {
    int64_t stride = constant_stride(a, axis);
    Linear distance = linear_of(a->access->at[axis].offset);
    return stride > 1 && stride == constant_stride(b, axis) &&
           add_multiple(&distance, b->access->at[axis].offset, -1) && distance.count == 0 &&
           distance.constant % stride != 0;
}

bool may_be_same_memory(const Value *a, const Value *b) {
    return a == b || (a && b && a->op == OP_BUFFER && a->storage == b->storage);
}

// A queue call or a flag may let another pipe write a buffer, and sync_all another core a tensor.
static bool may_change(const Tiler *t, const Value *step, const Value *memory) {
    if (step->op != OP_INTRINSIC)
        return may_be_same_memory(step->args[0], memory);
    const Value *written = step->intrinsic->sites[SITE_DST].memory;
    if (written)
        return may_be_same_memory(written, memory);
    if (memory->op == OP_TENSOR)
        return step->intrinsic->opcode.op == NPU_SYNC_ALL &&
               !ir_is_read_only(t->rewriter->old, memory);
    return memory->op == OP_BUFFER;
}

bool accesses_overlap(const Tiler *t, const Value *a, const Value *b) {
    if (is_device_step(b))
        return may_change(t, b, a->args[0]);
    if (!may_be_same_memory(a->args[0], b->args[0]))
        return false;
    const Kernel *kernel = t->rewriter->old;
    for (int axis = 0; axis < a->access->rank; axis++) {
        if (a->access->at[axis].offset->shape.rank || b->access->at[axis].offset->shape.rank)
            continue;
        if (ends_before(kernel, a, b, axis) || ends_before(kernel, b, a, axis) ||
            interleave(a, b, axis))
            return false;
    }
    return true;
}
