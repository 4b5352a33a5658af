// The last, partial vector of a row. Where the CPU has no masked access for the element width,
// LLVM would test and move each lane by itself, so the lanes go through a buffer instead.
#include "compiler/host/loops/memory.h"

static bool uses_mask(const Emitter *e, int element_bytes, const Step *step) {
    return !step->count || e->lanes->cpu.has_avx512 ||
           (e->lanes->cpu.has_avx2 && element_bytes >= 4);
}

// Copies a count of bytes as one piece for each bit that is set in it.
static LLVMValueRef copy_function(Emitter *e, LLVMTypeRef type) {
    static const char name[] = "tile.copy_tail";
    LLVMValueRef llvm = lanes_find_function(e->lanes, name);
    if (llvm)
        return llvm;
    Function *caller = e->function;
    LLVMBasicBlockRef resume = LLVMGetInsertBlock(e->builder);
    Function function = {.llvm = lanes_add_function(e->lanes, name, type)};
    e->function = &function;
    LLVMPositionBuilderAtEnd(e->builder, LLVMGetEntryBasicBlock(function.llvm));
    LLVMValueRef bytes = LLVMGetParam(function.llvm, 2);
    for (int64_t piece = 64; piece > 0; piece /= 2) {
        LLVMValueRef bit = LLVMBuildAnd(e->builder, bytes, emit_int(e, piece), "");
        LLVMBasicBlockRef next = emit_when(e, LLVMBuildIsNotNull(e->builder, bit, ""));
        LLVMValueRef done = LLVMBuildAnd(e->builder, bytes, emit_int(e, -2 * piece), "");
        LLVMValueRef data = memory_read(e, LLVMVectorType(e->i8, (unsigned)piece),
                                        emit_offset(e, LLVMGetParam(function.llvm, 1), done));
        memory_write(e, data, emit_offset(e, LLVMGetParam(function.llvm, 0), done));
        emit_jump(e, next, next);
    }
    LLVMBuildRetVoid(e->builder);
    e->function = caller;
    LLVMPositionBuilderAtEnd(e->builder, resume);
    return function.llvm;
}

static void copy_lanes(Emitter *e, LLVMValueRef to, LLVMValueRef from, int element_bytes,
                       const Step *step) {
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(e->lanes->llvm),
                                        (LLVMTypeRef[]){e->pointer, e->pointer, e->i64}, 3, false);
    LLVMValueRef bytes = LLVMBuildMul(e->builder, step->count, emit_int(e, element_bytes), "");
    LLVMValueRef copy = copy_function(e, type);
    LLVMBuildCall2(e->builder, type, copy, (LLVMValueRef[]){to, from, bytes}, 3, "");
}

LLVMValueRef tail_read(Emitter *e, LLVMTypeRef type, int element_bytes, LLVMValueRef pointer,
                       const Step *step) {
    if (uses_mask(e, element_bytes, step)) {
        LLVMValueRef args[] = {pointer, LLVMConstInt(e->i32, 1, false), step->mask,
                               LLVMConstNull(type)};
        return lanes_intrinsic(e->lanes, "llvm.masked.load", (LLVMTypeRef[]){type, e->pointer}, 2,
                               args, 4);
    }
    LLVMValueRef buffer = emit_variable(e, LLVMConstNull(type));
    copy_lanes(e, buffer, pointer, element_bytes, step);
    return emit_read(e, buffer);
}

void tail_write(Emitter *e, LLVMValueRef value, int element_bytes, LLVMValueRef pointer,
                const Step *step) {
    if (uses_mask(e, element_bytes, step)) {
        LLVMValueRef args[] = {value, pointer, LLVMConstInt(e->i32, 1, false), step->mask};
        lanes_intrinsic(e->lanes, "llvm.masked.store",
                        (LLVMTypeRef[]){LLVMTypeOf(value), e->pointer}, 2, args, 4);
    } else {
        copy_lanes(e, pointer, emit_variable(e, value), element_bytes, step);
    }
}
