#include "compiler/host/loops/routine.h"

void call_routine_once(Emitter *e, const char *name, RoutineBody body, const void *settings,
                       const LLVMValueRef *args, int count) {
    LLVMTypeRef types[MOST_ROUTINE_PARAMS];
    for (int i = 0; i < count; i++)
        types[i] = LLVMTypeOf(args[i]);
    LLVMTypeRef type =
        LLVMFunctionType(LLVMVoidTypeInContext(e->lanes->llvm), types, (unsigned)count, false);
    LLVMValueRef llvm = lanes_find_function(e->lanes, name);
    if (!llvm) {
        Function *caller = e->function;
        LLVMBasicBlockRef resume = LLVMGetInsertBlock(e->builder);
        Function function = {.llvm = lanes_add_function(e->lanes, name, type)};
        llvm = function.llvm;
        e->function = &function;
        function.start = emit_new_block(e);
        LLVMPositionBuilderAtEnd(e->builder, function.start);
        LLVMValueRef params[MOST_ROUTINE_PARAMS];
        LLVMGetParams(llvm, params);
        body(e, params, settings);
        LLVMBuildRetVoid(e->builder);
        LLVMPositionBuilderAtEnd(e->builder, LLVMGetEntryBasicBlock(llvm));
        emit_jump(e, function.start, resume);
        e->function = caller;
    }
    LLVMBuildCall2(e->builder, type, llvm, (LLVMValueRef *)args, (unsigned)count, "");
}

LLVMValueRef pointer_step(Emitter *e, LLVMValueRef pointer, LLVMValueRef count,
                          LLVMValueRef bytes) {
    return emit_offset(e, pointer, emit_mul(e, count, bytes));
}
