// Exact products of bytes on a CPU that has only `pmaddubsw`, which adds each two products in 16
// bits and saturates. It cannot if the two signed bytes add up to no more than 128 either way. Few
// pairs of quantised numbers exceed that, so the second byte of each that does is left out of the
// register kernel's rows, and multiplied by itself afterwards. Where many do, all are widened.
#ifndef TILEC_HOST_LOOPS_PRODUCTS_BYTES_H
#define TILEC_HOST_LOOPS_PRODUCTS_BYTES_H

#include "compiler/host/loops/products/matrix.h"

enum {
    // A row's room has two halves, each for the words of DEPTH_BYTES.
    BYTE_ROOM = 2 * DEPTH_BYTES + 64,
};

typedef struct {
    Emitter *e;
    int lanes;
    LLVMValueRef steps;
    LLVMValueRef words; // as they are stored
    LLVMValueRef room;
} ByteRow;

// The even or odd bytes as i16.
LLVMValueRef bytes_widen(Lanes *l, LLVMValueRef words, bool odd, bool is_signed);

// What BYTE_BIAS adds to every sum of the row, negated.
LLVMValueRef bytes_bias_correction(const ByteRow *row);
// Fills the room with the words that cannot saturate, then with what they leave out. Gives how many
// words leave something out.
LLVMValueRef bytes_set_excess_aside(const ByteRow *row);
// Adds the product of what was left out and the panels to `columns` sums at `out`.
void bytes_add_excess(const ByteRow *row, const Matrix *panels, LLVMValueRef out,
                      LLVMValueRef columns);
// Fills the room with the even bytes, then the odd ones, as i16.
void bytes_split(const ByteRow *row);

#endif
