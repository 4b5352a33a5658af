// The size that it advises has been tried: the kernel is compiled again with one of its constants,
// a tile size, a bound or an extent, made smaller.
#include "compiler/npu/overflow.h"

#include "compiler/base/diagnostic.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/walk.h"

#include <inttypes.h>

enum {
    BUFFERS_NAMED = 3,
    SIZES_TRIED = 4, // of the kernel's constants, largest first
    SMALLEST_SIZE = 8,
};

typedef struct {
    int64_t number;
    const Value *user;
} Size;

// Keeps the largest constant below `limit`.
static void offer(Size *size, const Value *constant, const Value *user, int64_t limit) {
    int64_t number = 0;
    if (ir_is_int(constant, &number) && number < limit && number > size->number)
        *size = (Size){number, user};
}

static void find_size(const Kernel *kernel, int64_t limit, Size *size) {
    FOR_ALL_VALUES (value, kernel) {
        if (value->op == OP_FOR)
            offer(size, value->args[2], value, limit);
        for (int i = 0; value->op == OP_REQUIRE && i < value->args[0]->arg_count; i++)
            offer(size, value->args[0]->args[i], value, limit);
        for (int axis = 0; value->op != OP_TENSOR && axis < value->shape.rank; axis++)
            offer(size, value->shape.dims[axis], value, limit);
    }
}

typedef struct {
    int64_t from;
    int64_t to;
    bool is_sound; // no reshape ties the constant to a product of it
} Change;

static void change_block(Rewriter *rewriter, const Block *block) {
    Change *change = rewriter->state;
    FOR_EACH_VALUE (value, block) {
        change->is_sound &= value->op != OP_RESHAPE;
        if (value->type == TYPE_I64 && ir_is(value, change->from))
            rewriter->replacements[value->id] = ir_int(&rewriter->builder, change->to);
        else
            rewrite_copy(rewriter, value);
    }
}

static bool fits_with(const Kernel *kernel, FitsOnChip fits, int64_t from, int64_t to) {
    Context scratch = {0};
    Change change = {from, to, true};
    const Kernel *changed = rewrite_kernel(&scratch, kernel, change_block, &change);
    bool result = change.is_sound && fits(&scratch, changed);
    arena_release(&scratch.arena);
    return result;
}

// The largest power of two, or one and a half times one, that does; 0 if none.
static int64_t fitting_size(const Kernel *kernel, FitsOnChip fits, int64_t size, int64_t estimate) {
    if (!fits_with(kernel, fits, size, SMALLEST_SIZE))
        return 0;
    for (int64_t power = INT64_C(1) << 20; power > SMALLEST_SIZE; power /= 2)
        for (int64_t to = power + power / 2; to >= power; to -= power / 2)
            if (to < size && to <= 2 * estimate && fits_with(kernel, fits, size, to))
                return to;
    return SMALLEST_SIZE;
}

static void advise(Context *context, int64_t bytes, const Kernel *kernel, FitsOnChip fits) {
    Size size = {.number = INT64_MAX};
    for (int i = 0; i < SIZES_TRIED; i++) {
        int64_t limit = size.number;
        size = (Size){.number = SMALLEST_SIZE};
        find_size(kernel, limit, &size);
        if (!size.user)
            break;
        int64_t estimate = (int64_t)((double)size.number * USABLE_UB_BYTES / (double)bytes);
        int64_t fitting = fitting_size(kernel, fits, size.number, estimate);
        if (!fitting)
            continue;
        const char *what = size.user->op == OP_FOR       ? "tiles of"
                           : size.user->op == OP_REQUIRE ? "a bound of"
                                                         : "an extent of";
        diag_note(context, size.user->span, "it fits with %s %" PRId64 " in place of %" PRId64 "%s",
                  what, fitting, size.number,
                  size.user->op == OP_FOR ? "" : "; for more, loop over `tiles(...)` of that size");
        return;
    }
    diag_note(context, kernel->span, "no single smaller size makes it fit; shrink several");
}

// The largest buffer in use alongside `peak` that is not in `named`.
static const Buffer *largest_beside(const Machine *m, const Buffer *peak, const Buffer **named,
                                    int count) {
    const Buffer *largest = NULL;
    for (int i = 0; i < m->buffers.count; i++) {
        const Buffer *buffer = m->buffers.items[i];
        bool skip = buffer->first > peak->last || buffer->last < peak->first;
        for (int j = 0; j < count; j++)
            skip |= named[j]->address == buffer->address;
        if (!skip && (!largest || buffer->bytes > largest->bytes))
            largest = buffer;
    }
    return largest;
}

void report_overflow(const Machine *m, int64_t bytes, const Kernel *kernel, FitsOnChip fits) {
    const Buffer *peak = m->buffers.items[0];
    for (int i = 1; i < m->buffers.count; i++)
        if (m->buffers.items[i]->address + m->buffers.items[i]->bytes > peak->address + peak->bytes)
            peak = m->buffers.items[i];
    const Buffer *named[BUFFERS_NAMED];
    for (int i = 0; i < BUFFERS_NAMED; i++) {
        named[i] = largest_beside(m, peak, named, i);
        if (!named[i])
            break;
        if (i == 0)
            diag_error(m->context, named[i]->span,
                       "the kernel needs %" PRId64 " bytes of on-chip memory, %" PRId64
                       " of them for this tile, but an A2 core has %d",
                       bytes, named[i]->bytes, USABLE_UB_BYTES);
        else if (named[i]->bytes * 16 >= named[0]->bytes)
            diag_note(m->context, named[i]->span, "this takes %" PRId64 " bytes at the same time",
                      named[i]->bytes);
    }
    if (kernel->storages.count == 0) {
        advise(m->context, bytes, kernel, fits);
        return;
    }
    const Storage *last = kernel->storages.items[kernel->storages.count - 1];
    int64_t declared = last->address + last->count * last->bytes;
    int64_t room = USABLE_UB_BYTES - (bytes - declared);
    int64_t fitting = last->bytes * room / declared / NPU_BLOCK_BYTES * NPU_BLOCK_BYTES;
    diag_note(m->context, last->span,
              "tile expressions and vsel need %" PRId64 " bytes above the declared buffers; it "
              "fits with %" PRId64 " bytes fewer declared",
              bytes - declared, bytes - USABLE_UB_BYTES);
    if (fitting > 0)
        diag_note(m->context, last->span,
                  "that is %" PRId64 " elements in '%s', and the other sizes in proportion",
                  fitting / type_bytes(last->type), last->name);
}
