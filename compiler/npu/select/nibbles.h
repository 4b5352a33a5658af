// Tensors of 4-bit elements. Their tiles have the type i16, as those on chip do, or u8 for their
// bytes.
#ifndef TILEC_NPU_SELECT_NIBBLES_H
#define TILEC_NPU_SELECT_NIBBLES_H

#include "compiler/npu/select/tile.h"

static inline bool param_is_packed(const Machine *m, int param) {
    return param >= 0 && m->signature->params[param].type_bits == 4;
}

static inline bool tile_is_packed(const Machine *m, const Tile *tile) {
    return type_bytes(tile->type) > 1 && param_is_packed(m, tile->buffer->param);
}

Number *read_nibble(Machine *m, const Tile *tensor, Number *row, Number *column);
void write_nibble(Machine *m, const Tile *tensor, Number *row, Number *column, Number *value);
// Between a dense tile and adjacent columns of a tensor.
void transfer_nibbles(Machine *m, const Tile *chip, const Tile *tensor, bool loads);

#endif
