// Rows that each start a byte go through the vector unit, and others through the scalar unit.
#include "compiler/npu/select/nibbles.h"

#include "compiler/npu/select/move.h"
#include "compiler/npu/select/sweep.h"

enum {
    SPREAD = 1 + (1 << 12), // times a byte, it has a nibble at the foot of each half of a word
};

typedef struct {
    Tile byte;
    Number *height; // 0 or 4
} Nibble;

static Nibble find_nibble(Machine *m, const Tile *tensor, Number *row, Number *column) {
    Tile byte = *tensor;
    byte.type = TYPE_U8;
    Number *place = tile_address(m, &byte, row, column).number;
    byte.offset = divided(m, place, 2);
    return (Nibble){byte, scaled(m, minus(m, place, scaled(m, byte.offset, 2)), 4)};
}

static Number *shifted_down(Machine *m, const Nibble *nibble, Number *byte) {
    return compute2(m, NPU_SHR, TYPE_I64, converted(m, TYPE_I64, TYPE_U8, byte), nibble->height);
}

Number *read_nibble(Machine *m, const Tile *tensor, Number *row, Number *column) {
    Nibble nibble = find_nibble(m, tensor, row, column);
    Number *byte = read_element(m, &nibble.byte, constant(m, 0), constant(m, 0));
    return converted(m, TYPE_I16, TYPE_I64, shifted_down(m, &nibble, byte));
}

void write_nibble(Machine *m, const Tile *tensor, Number *row, Number *column, Number *value) {
    Nibble nibble = find_nibble(m, tensor, row, column);
    Number *byte = read_element(m, &nibble.byte, constant(m, 0), constant(m, 0));
    Number *old = compute2(m, NPU_AND, TYPE_I64, shifted_down(m, &nibble, byte), constant(m, 0xF));
    Number *change = compute2(m, NPU_XOR, TYPE_I64, old, converted(m, TYPE_I64, TYPE_I16, value));
    change = converted(m, TYPE_U8, TYPE_I64, compute2(m, NPU_SHL, TYPE_I64, change, nibble.height));
    write_element(m, &nibble.byte, constant(m, 0), constant(m, 0),
                  compute2(m, NPU_XOR, TYPE_U8, byte, change));
}

static Tile converted_tile(Machine *m, const Tile *tile, Type type, NpuRounding rounding) {
    Tile result = tile_new(m, type, tile->rows, tile->columns);
    sweep_conversion(m, &result, tile, rounding);
    return result;
}

static Tile bytes_of(Machine *m, const Tile *tensor, Number *pairs) {
    Tile bytes = *tensor;
    bytes.type = TYPE_U8;
    bytes.columns = pairs;
    bytes.offset = divided(m, tensor->offset, 2);
    bytes.row_stride = divided(m, tensor->row_stride, 2);
    return bytes;
}

static void unpack(Machine *m, const Tile *chip, const Tile *tensor) {
    Tile words = tile_as(m, chip, TYPE_I32);
    Tile bytes = bytes_of(m, tensor, words.columns);
    Tile staged = tile_new(m, TYPE_U8, words.rows, words.columns);
    load_tile(m, &staged, &bytes);
    staged = converted_tile(m, &staged, TYPE_F16, NPU_ROUND_PLAIN);
    sweep_conversion(m, &words, &staged, NPU_ROUND_TRUNC);
    sweep_scalar(m, NPU_VMULS, &words, &words, typed_constant(m, TYPE_I32, (Scalar){.i = SPREAD}));
}

// One product brings both halves of a word to its top byte. An odd last column goes by itself.
static void pack(Machine *m, const Tile *chip, const Tile *tensor) {
    Tile words = tile_as(m, chip, TYPE_I32);
    words.columns = divided(m, chip->columns, 2);
    words.owns_gaps = false;
    Tile top = tile_new(m, TYPE_I32, words.rows, words.columns);
    sweep_scalar(m, NPU_VMULS, &top, &words,
                 typed_constant(m, TYPE_I32, (Scalar){.i = SPREAD << 12}));
    sweep_scalar(m, NPU_VSHR, &top, &top, typed_constant(m, TYPE_I32, (Scalar){.i = 24}));
    Tile staged = converted_tile(m, &top, TYPE_F32, NPU_ROUND_PLAIN);
    staged = converted_tile(m, &staged, TYPE_F16, NPU_ROUND_PLAIN);
    staged = converted_tile(m, &staged, TYPE_I8, NPU_ROUND_TRUNC);
    Tile bytes = bytes_of(m, tensor, words.columns);
    store_tile(m, &bytes, &staged);
    if (number_is(is_multiple(m, chip->columns, 2), 1))
        return;
    Number *paired = scaled(m, words.columns, 2);
    Number *left = minus(m, chip->columns, paired);
    Tile near = tile_columns(m, chip, paired, left);
    Tile far = tile_columns(m, tensor, paired, left);
    begin_if(m, is_positive(m, left));
    move_elements(m, &far, &near);
    end_construct(m);
}

void transfer_nibbles(Machine *m, const Tile *chip, const Tile *tensor, bool loads) {
    Number *even_rows = either_holds(m, is_less(m, chip->rows, constant(m, 2)),
                                     is_multiple(m, tensor->row_stride, 2));
    Number *whole_bytes = both_hold(m, is_multiple(m, tensor->offset, 2), even_rows);
    if (!whole_bytes->is_constant)
        begin_if(m, whole_bytes);
    if (!number_is(whole_bytes, 0))
        (loads ? unpack : pack)(m, chip, tensor);
    if (!whole_bytes->is_constant)
        begin_else(m);
    if (!number_is(whole_bytes, 1))
        move_elements(m, loads ? chip : tensor, loads ? tensor : chip);
    if (!whole_bytes->is_constant)
        end_construct(m);
}
