// Rows and columns of elements somewhere in memory, and the scalar unit's access to them.
#ifndef TILEC_NPU_SELECT_TILE_H
#define TILEC_NPU_SELECT_TILE_H

#include "compiler/ir/intrinsic.h"
#include "compiler/npu/machine/number.h"

// The offset and the strides count elements. A vector is one row.
typedef struct {
    Buffer *buffer;
    Type type;
    Number *rows;
    Number *columns;
    Number *offset;
    Number *row_stride;
    Number *column_stride;
    bool owns_gaps; // what lies after the end of each row may be overwritten
    bool in_blocks; // all of a row is one value, which fills a block
} Tile;

// Whether the vector unit has lanes of this width.
static inline bool has_lanes(Type type) {
    return type_bytes(type) == 2 || type_bytes(type) == 4;
}

// A dense tile without a buffer, whose rows start at multiples of `unit` elements.
Tile tile_layout(Machine *m, Type type, Number *rows, Number *columns, int unit);
// Makes known that the rows, gaps included, never have more elements than this.
void limit_area(Machine *m, const Tile *tile, int64_t elements);
// The most that a dense tile can take.
int64_t tile_bytes(Machine *m, const Tile *tile);
// These three give a dense tile in a new buffer.
Tile tile_new(Machine *m, Type type, Number *rows, Number *columns);
Tile tile_vector(Machine *m, Type type, Number *count);
Tile tile_like(Machine *m, const Tile *dense, Type type);

Tile tile_rows(Machine *m, const Tile *tile, Number *first, Number *count);
Tile tile_columns(Machine *m, const Tile *tile, Number *first, Number *count);
Tile tile_transposed(const Tile *tile);
// The same bytes as elements of another type; a row's last element may be only partly in it.
Tile tile_as(Machine *m, const Tile *tile, Type type);
// All from the first element to the last as one row, gaps included.
Tile tile_flat(Machine *m, const Tile *tile);

// Whether every row starts a block and its elements are adjacent; a constant where that is known.
Number *tile_is_aligned(Machine *m, const Tile *tile);

Operand tile_address(Machine *m, const Tile *tile, Number *row, Number *column);
Operand tile_start(Machine *m, const Tile *tile);

// A step of the scalar unit that visits each element in row-major order.
typedef struct {
    Pieces rows;
    Pieces columns;
    Number *row;
    Number *column;
} Elements;

Elements begin_elements(Machine *m, const Tile *tile);
void end_elements(Machine *m, const Elements *elements);
Number *read_element(Machine *m, const Tile *tile, Number *row, Number *column);
void write_element(Machine *m, const Tile *tile, Number *row, Number *column, Number *value);

#endif
