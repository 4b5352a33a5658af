// Where a product's operands lie.
//
// A local in panels is cut into strips of unit_columns columns. A strip holds one 32-bit word for
// each column and step, the columns running fastest; a word holds the one, two or four elements of
// a column that a lane takes at that step.
#ifndef TILEC_HOST_LOOPS_PRODUCTS_MATRIX_H
#define TILEC_HOST_LOOPS_PRODUCTS_MATRIX_H

#include "compiler/host/loops/memory.h"
#include "compiler/host/loops/products.h"
#include "compiler/host/loops/routine.h"

enum {
    WORD_BYTES = 4,
    // The byte dot product takes one factor unsigned, so panels of i8 hold each element plus 128.
    BYTE_BIAS = 0x80,
};

// Where an access to a matrix starts, and how many bytes further its next row, column and panel
// are.
typedef struct {
    LLVMValueRef base;
    LLVMValueRef strides[2];
    LLVMValueRef panel;
} Matrix;

Matrix matrix_of(Emitter *e, const Value *access);
// The word of a column in the first step of its panel.
LLVMValueRef panel_column(Emitter *e, LLVMValueRef base, LLVMValueRef panel, LLVMValueRef column);

#endif
