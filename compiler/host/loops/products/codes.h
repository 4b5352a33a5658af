// Few rows times a factor of 4-bit codes. A lane loads a word of eight codes, and a permute of a
// register of their sixteen values decodes one of the eight in every lane. Scales multiply sums.
//
// Against a left factor of i8, the values are bytes, made unsigned by adding LARGEST_WHOLE_CODE.
// Each integer sum starts from what takes that back, and so is exact.
#ifndef TILEC_HOST_LOOPS_PRODUCTS_CODES_H
#define TILEC_HOST_LOOPS_PRODUCTS_CODES_H

#include "compiler/host/lanes/vector.h"
#include "compiler/host/loops/products/matrix.h"

enum {
    SEGMENT_WORDS = CODES_PER_SEGMENT / CODES_PER_WORD,
    SEGMENT_BYTES = SEGMENT_WORDS * WORD_BYTES, // within which shuffles are cheap
    // So many registers of unsigned values and of i8 suit dot_add_small_bytes.
    MOST_WHOLE_DOTS = INT16_MIN / (2 * 2 * LARGEST_WHOLE_CODE * INT8_MIN),
};

// The parameters of the routines, which add to what CODED_OUT holds. Strides are in bytes.
enum {
    CODED_TABLE,
    CODED_LEFT,
    CODED_LEFT_STRIDE,
    CODED_LEFT_SCALES, // of a left factor of i8: f32, with a local's slack
    CODED_LEFT_SCALES_STRIDE,
    CODED_CODES,
    CODED_CODES_STRIDE,
    CODED_SCALES, // f32, in the order of the codes, with a local's slack
    CODED_SCALES_STRIDE,
    CODED_OUT,
    CODED_OUT_STRIDE,
    CODED_ROWS,
    CODED_COLUMNS,
    CODED_DEPTH,
    CODED_ROOM, // of coded_dots: for the left factor, with its rows padded to vectors of words
    CODED_PARAM_COUNT
};

typedef struct {
    int64_t group;
    Type plain; // of the codes, if they stand for themselves and no one permute holds their values
    // f32; i8; or bf16 to multiply in pairs: codes 0 and 4 of a word, then 1 and 5, and so on.
    Type left;
    int64_t left_group; // of i8
} Coding;

// RoutineBodies, whose setting is a Coding.
void coded_dots(Emitter *e, const LLVMValueRef *params, const void *coding); // codes run along K
void coded_rows(Emitter *e, const LLVMValueRef *params, const void *coding); // along N
// Along K, for a left factor of i8. It needs a segment of codes, and groups of whole segments.
void coded_whole_dots(Emitter *e, const LLVMValueRef *params, const void *coding);
// The bytes of its CODED_ROOM.
LLVMValueRef coded_whole_dots_room(Emitter *e, LLVMValueRef depth);

// Adds to a row of the result from `column` on, as far as it goes.
void codes_add_to_out(Emitter *e, const LLVMValueRef *params, LLVMValueRef row, LLVMValueRef column,
                      Vec totals);

// Calls `visit` on each vector of `count` words. The last has a mask, even if it is full.
typedef void (*WordsVisit)(const void *state, const Step *step);
void codes_each_vector(Emitter *e, LLVMValueRef count, WordsVisit visit, const void *state);
// Such a vector as bytes.
Vec codes_read_bytes(Emitter *e, LLVMValueRef line, const Step *step);
// The unsigned values of the low and the high codes of each byte.
void codes_decode_bytes(Emitter *e, Vec table, Vec bytes, Vec values[2]);
// The i32 that an integer sum starts from, for these bytes of the left factor.
LLVMValueRef codes_first_sum(Emitter *e, Vec left);
// The plain f32 that scales an element of the left factor.
LLVMValueRef codes_left_scale(Emitter *e, const LLVMValueRef *params, const Coding *coding,
                              LLVMValueRef row, LLVMValueRef place);
// A word of memory in every lane.
Vec codes_splat_word(Emitter *e, LLVMValueRef pointer);
// Four vectors of bytes give `size` bytes each in turn. That makes four segments of each of theirs,
// which go to the same place in the four of `mixed`.
void codes_interleave(Emitter *e, const Vec vectors[4], int size, Vec mixed[4]);
// The value of code `place` of each word of a vector, or that pair of them.
Vec codes_decode(Emitter *e, const Coding *coding, Vec table, LLVMValueRef line, const Step *step,
                 int place);

// The f32s that the codes of a vector of words stand beside make eight vectors. These read and
// write one of them.
Vec codes_read_floats(Emitter *e, Type type, LLVMValueRef line, const Step *step, int part);
void codes_write_floats(Emitter *e, Vec floats, LLVMValueRef line, const Step *step, int part);

#endif
