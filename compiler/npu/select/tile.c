#include "compiler/npu/select/tile.h"

#include "compiler/npu/select/nibbles.h"

#include <sys/param.h>

// Far more than fits, yet safe to add up.
#define MAX_TILE_BYTES ((int64_t)1 << 44)

Tile tile_layout(Machine *m, Type type, Number *rows, Number *columns, int unit) {
    return (Tile){.type = type,
                  .rows = rows,
                  .columns = columns,
                  .offset = constant(m, 0),
                  .row_stride = number_is(rows, 1) ? columns : rounded_up(m, columns, unit),
                  .column_stride = constant(m, 1),
                  .owns_gaps = true};
}

void limit_area(Machine *m, const Tile *tile, int64_t elements) {
    Number *area = times(m, tile->rows, tile->row_stride);
    if (!area->is_constant)
        area->high = MIN(area->high, elements);
}

int64_t tile_bytes(Machine *m, const Tile *tile) {
    Number *bytes = scaled(m, times(m, tile->rows, tile->row_stride), type_bytes(tile->type));
    return MIN(bytes->high, MAX_TILE_BYTES);
}

Tile tile_like(Machine *m, const Tile *dense, Type type) {
    Tile tile = *dense;
    tile.type = type;
    tile.offset = constant(m, 0);
    tile.owns_gaps = true;
    tile.buffer = machine_buffer(m, tile_bytes(m, &tile));
    return tile;
}

Tile tile_new(Machine *m, Type type, Number *rows, Number *columns) {
    Tile layout = tile_layout(m, type, rows, columns, elements_in_block(type));
    return tile_like(m, &layout, type);
}

Tile tile_vector(Machine *m, Type type, Number *count) {
    return tile_new(m, type, constant(m, 1), count);
}

Tile tile_rows(Machine *m, const Tile *tile, Number *first, Number *count) {
    Tile part = *tile;
    part.offset = plus(m, tile->offset, times(m, first, tile->row_stride));
    part.rows = count;
    return part;
}

Tile tile_columns(Machine *m, const Tile *tile, Number *first, Number *count) {
    Tile part = *tile;
    part.offset = plus(m, tile->offset, times(m, first, tile->column_stride));
    part.columns = count;
    part.owns_gaps &= count == tile->columns;
    return part;
}

Tile tile_transposed(const Tile *tile) {
    return (Tile){.buffer = tile->buffer,
                  .type = tile->type,
                  .rows = tile->columns,
                  .columns = tile->rows,
                  .offset = tile->offset,
                  .row_stride = tile->column_stride,
                  .column_stride = tile->row_stride};
}

Tile tile_as(Machine *m, const Tile *tile, Type type) {
    Tile result = *tile;
    result.type = type;
    int from = type_bytes(tile->type);
    int to = type_bytes(type);
    Number **counts[] = {&result.columns, &result.offset, &result.row_stride};
    for (int i = 0; i < COUNT_OF(counts); i++)
        *counts[i] =
            from >= to ? scaled(m, *counts[i], from / to) : divided_up(m, *counts[i], to / from);
    return result;
}

Tile tile_flat(Machine *m, const Tile *tile) {
    if (number_is(tile->rows, 1))
        return *tile;
    Tile flat = *tile;
    Number *gap = minus(m, tile->row_stride, tile->columns);
    flat.rows = constant(m, 1);
    flat.columns =
        greatest(m, minus(m, times(m, tile->rows, tile->row_stride), gap), constant(m, 0));
    return flat;
}

Number *tile_is_aligned(Machine *m, const Tile *tile) {
    if (!tile->in_blocks && !number_is(tile->column_stride, 1))
        return constant(m, 0);
    int unit = elements_in_block(tile->type);
    Number *start = is_multiple(m, tile->offset, unit);
    return tile->rows->high <= 1 ? start
                                 : both_hold(m, start, is_multiple(m, tile->row_stride, unit));
}

Operand tile_address(Machine *m, const Tile *tile, Number *row, Number *column) {
    Number *start = plus(m, tile->offset, times(m, row, tile->row_stride));
    Number *element = plus(m, start, times(m, column, tile->column_stride));
    return (Operand){.buffer = tile->buffer, .number = scaled(m, element, type_bytes(tile->type))};
}

Operand tile_start(Machine *m, const Tile *tile) {
    return tile_address(m, tile, constant(m, 0), constant(m, 0));
}

Elements begin_elements(Machine *m, const Tile *tile) {
    Elements elements;
    begin_step(m);
    elements.rows = begin_each(m, tile->rows, 1);
    elements.columns = begin_each(m, tile->columns, 1);
    elements.row = elements.rows.begin;
    elements.column = elements.columns.begin;
    return elements;
}

void end_elements(Machine *m, const Elements *elements) {
    end_pieces(m, &elements->columns);
    end_pieces(m, &elements->rows);
    end_step(m);
}

Number *read_element(Machine *m, const Tile *tile, Number *row, Number *column) {
    if (tile_is_packed(m, tile))
        return read_nibble(m, tile, row, column);
    Number *value = variable(m, tile->type);
    Operand operands[] = {{.number = value}, tile_address(m, tile, row, column)};
    NpuOp op = tile->buffer->param < 0 ? NPU_LOAD_UB : NPU_LOAD_GM;
    emit_npu(m, npu_opcode(op, tile->type), operands, COUNT_OF(operands));
    return value;
}

void write_element(Machine *m, const Tile *tile, Number *row, Number *column, Number *value) {
    if (tile_is_packed(m, tile)) {
        write_nibble(m, tile, row, column, value);
        return;
    }
    Operand operands[] = {tile_address(m, tile, row, column), {.number = value}};
    NpuOp op = tile->buffer->param < 0 ? NPU_STORE_UB : NPU_STORE_GM;
    emit_npu(m, npu_opcode(op, tile->type), operands, COUNT_OF(operands));
}
