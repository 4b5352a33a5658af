#include "compiler/host/loops/products/products.h"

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

LLVMValueRef panel_column(Emitter *e, LLVMValueRef base, LLVMValueRef panel, LLVMValueRef column) {
    LLVMValueRef columns = emit_int(e, unit_columns(&e->lanes->cpu.products));
    base = pointer_step(e, base, LLVMBuildUDiv(e->builder, column, columns, ""), panel);
    return pointer_step(e, base, LLVMBuildURem(e->builder, column, columns, ""),
                        emit_int(e, WORD_BYTES));
}

// An access to panels starts at a whole step.
Matrix matrix_of(Emitter *e, const Value *access) {
    const Value *memory = access->args[0];
    int64_t columns = unit_columns(&e->lanes->cpu.products);
    LLVMValueRef bytes = emit_int(e, type_bytes(memory->type));
    if (memory->in_panels) {
        LLVMValueRef row = emit_int(e, columns * type_bytes(memory->type));
        LLVMValueRef panel =
            LLVMBuildMul(e->builder, emit_plain(e, memory->shape.dims[0]), row, "");
        LLVMValueRef first = panel_column(e, emit_value(e, memory), panel,
                                          emit_plain(e, access->access->at[1].offset));
        return (Matrix){pointer_step(e, first, emit_plain(e, access->access->at[0].offset), row),
                        {emit_int(e, columns * WORD_BYTES), emit_int(e, WORD_BYTES)},
                        panel};
    }
    Address address = address_of(e, access);
    Matrix matrix = {.base = address.base, .panel = emit_int(e, columns * WORD_BYTES)};
    for (int axis = 0; axis < 2; axis++) {
        LLVMValueRef stride = emit_mul(e, address.strides[axis], bytes);
        matrix.strides[axis] = stride ? stride : emit_int(e, 0);
    }
    return matrix;
}
