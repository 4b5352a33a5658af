#include "compiler/host/loops/prefetch.h"

#include "compiler/ir/linear.h"
#include "compiler/ir/prove.h"
#include "runtime/abi.h"

enum {
    MOST_NEXT_ROWS = 6,
    SHORT_ROW_BYTES = 256,  // it ends before the hardware has learnt to follow it
    LEAD_FOR_A_ROW = 128,   // bytes, for each row that is read at once
    CACHED_BYTES = 2 << 20, // tensors no larger are near enough that fetching only costs time
};

int fused_cost(const Value *fused) {
    int cost = 0;
    FOR_EACH_VALUE (value, fused->body) {
        if (value->shape.rank > 0 || value->axes)
            cost += op_is_map(value->op) ? op_table[value->op].cost : 1;
    }
    return cost;
}

static bool is_sibling(const Value *value, const Value *fused) {
    return value->op == OP_FUSED && shape_equal(&value->shape, &fused->shape);
}

static bool is_heaviest(const Value *fused) {
    const Value *heaviest = NULL;
    FOR_EACH_VALUE (value, fused->block) {
        if (is_sibling(value, fused) && (!heaviest || fused_cost(value) > fused_cost(heaviest)))
            heaviest = value;
    }
    return heaviest == fused;
}

// The element at which an access starts in the next iteration of `loop`. Null if that is the same
// as now, or depends on more than the loop's index and what lies outside the loop.
static LLVMValueRef next_start(Emitter *e, const Value *access, const Value *loop) {
    LLVMValueRef start = emit_int(e, 0);
    bool moves = false;
    for (int axis = 0; axis < access->access->rank; axis++) {
        const Value *offset = access->access->at[axis].offset;
        if (offset->op == OP_MIN) // fetching a little past a clamped index does no harm
            offset =
                offset->args[ir_scope(offset->args[1])->depth > ir_scope(offset->args[0])->depth];
        Linear index = linear_of(offset);
        LLVMValueRef next = emit_int(e, index.constant);
        for (int i = 0; i < index.count; i++) {
            const Value *atom = index.terms[i].atom;
            if (atom != loop && ir_scope(atom)->depth >= loop->body->depth)
                return NULL;
            moves |= atom == loop;
            LLVMValueRef then = emit_add(e, emit_plain(e, atom),
                                         atom == loop ? emit_plain(e, loop->args[2]) : NULL);
            next = emit_add(e, next, emit_mul(e, then, emit_int(e, index.terms[i].factor)));
        }
        start = emit_add(e, start, emit_mul(e, next, memory_stride(e, access->args[0], axis)));
    }
    return moves ? start : NULL;
}

static void add_stream(Emitter *e, Prefetches *prefetches, const Value *access, const Value *loop) {
    const Value *memory = access->args[0];
    for (int i = 0; i < prefetches->count; i++) {
        const Value *known = prefetches->streams[i].access;
        if (known->args[0] == memory && access_equal(known->access, access->access))
            return;
    }
    LLVMValueRef start = next_start(e, access, loop);
    if (!start)
        return;
    if (ir_is_packed(memory))
        start = LLVMBuildAShr(e->builder, start, emit_int(e, 1), "");
    LLVMValueRef bytes = emit_int(e, type_bytes(memory->type));
    LLVMValueRef row = emit_offset(e, emit_value(e, memory), emit_mul(e, start, bytes));
    prefetches->total_bytes =
        emit_add(e, prefetches->total_bytes, emit_mul(e, memory_stride(e, memory, -1), bytes));
    LLVMValueRef bypassed = memory_wants_streaming(e, memory);
    if (bypassed) {
        row = LLVMBuildSelect(e->builder, bypassed, e->function->context, row, "");
        bytes = LLVMBuildSelect(e->builder, bypassed, emit_int(e, 0), bytes, "");
    }
    prefetches->streams[prefetches->count].access = access;
    prefetches->streams[prefetches->count].row = row;
    prefetches->streams[prefetches->count++].bytes = bytes;
}

Prefetches prefetch_plan(Emitter *e, const Value *fused) {
    Prefetches prefetches = {0};
    const Value *loop = fused->block->owner;
    if (!loop || loop->op != OP_FOR || !is_heaviest(fused))
        return prefetches;
    FOR_EACH_VALUE (sibling, fused->block) {
        if (!is_sibling(sibling, fused))
            continue;
        FOR_EACH_VALUE (value, sibling->body) {
            if (value->access && value->args[0]->op == OP_TENSOR &&
                access_is_contiguous(value->access) && prefetches.count < MOST_NEXT_ROWS)
                add_stream(e, &prefetches, value, loop);
        }
    }
    return prefetches;
}

static bool reads_tensor_row(const Value *value) {
    return value->op == OP_LOAD && value->shape.rank > 0 && value->args[0]->op == OP_TENSOR &&
           access_is_contiguous(value->access) && !ir_is_packed(value->args[0]);
}

static int rows_read(const Value *fused, const Value *tensor) {
    int rows = 0;
    FOR_EACH_VALUE (value, fused->body)
        rows += reads_tensor_row(value) && value->args[0] == tensor;
    return rows;
}

// A matrix is likely to be cold: other layers' have pushed it out of the cache. The hardware keeps
// ahead by itself, unless the rows are short, or take many instructions a line because they are
// bytes.
Prefetches prefetch_plan_matrix(Emitter *e, const Value *fused) {
    Prefetches prefetches = {0};
    int sums = 0;
    FOR_EACH_VALUE (value, fused->body)
        sums += value->op == OP_REDUCE;
    if (sums > TILE_WEIGHT_STREAMS) // several vectors share each line
        return prefetches;
    int64_t longest = prove_upper_bound(e->kernel, fused->shape.dims[0]);
    FOR_EACH_VALUE (value, fused->body) {
        int rows = reads_tensor_row(value) ? rows_read(fused, value->args[0]) : 0;
        if (rows < TILE_WEIGHT_STREAMS || prefetches.count == MOST_PREFETCHES)
            continue;
        Address address = address_of(e, value);
        if (longest > SHORT_ROW_BYTES / address.bytes && !(sums && address.bytes == 1))
            continue;
        prefetches.total_bytes = emit_int(e, INT64_MAX);
        prefetches.line_positions = LINE_BYTES / address.bytes;
        prefetches.streams[prefetches.count].access = value;
        prefetches.streams[prefetches.count].row =
            emit_offset(e, address.base, emit_int(e, (int64_t)rows * LEAD_FOR_A_ROW));
        prefetches.streams[prefetches.count++].bytes = emit_int(e, address.bytes);
    }
    return prefetches;
}

// A read of data. The higher the locality, the nearer the cache.
static void fetch(Emitter *e, LLVMValueRef pointer, unsigned locality) {
    LLVMValueRef args[] = {pointer, LLVMConstInt(e->i32, 0, false),
                           LLVMConstInt(e->i32, locality, false), LLVMConstInt(e->i32, 1, false)};
    lanes_intrinsic(e->lanes, "llvm.prefetch", &e->pointer, 1, args, COUNT_OF(args));
}

void prefetch_line(Emitter *e, LLVMValueRef pointer) {
    fetch(e, pointer, 2);
}

void prefetch_line_near(Emitter *e, LLVMValueRef pointer) {
    fetch(e, pointer, 3);
}

void prefetch_emit(Emitter *e, const Prefetches *prefetches, LLVMValueRef at, int lanes) {
    if (!prefetches->total_bytes)
        return;
    LLVMBasicBlockRef done =
        emit_when(e, emit_less(e, emit_int(e, CACHED_BYTES), prefetches->total_bytes));
    for (int i = 0; i < prefetches->count; i++) {
        const Value *memory = prefetches->streams[i].access->args[0];
        int per_line = 8 * LINE_BYTES / type_table[memory->type].bits;
        for (int lane = 0; lane < lanes; lane += per_line) {
            LLVMValueRef offset =
                emit_mul(e, emit_add(e, at, emit_int(e, lane)), prefetches->streams[i].bytes);
            if (ir_is_packed(memory))
                offset = LLVMBuildLShr(e->builder, offset, emit_int(e, 1), "");
            prefetch_line(e, emit_offset(e, prefetches->streams[i].row, offset));
        }
    }
    emit_jump(e, done, done);
}
