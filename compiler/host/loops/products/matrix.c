#include "compiler/host/loops/products/matrix.h"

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
