// Moves between tensors and UB. A burst is a run of adjacent elements, and starts a block in UB.
#include "compiler/npu/select/move.h"
#include "compiler/npu/select/nibbles.h"

enum {
    STAGED_ELEMENTS = 256, // that travel a block each
    MAX_SPANNED_STRIDE = 4 // up to here it is cheaper to load what lies between elements too
};

static NpuOpcode move_opcode(Type type, bool loads) {
    int width = type_bytes(type) >= 4 ? 2 : type_bytes(type) - 1;
    NpuOp narrowest = loads ? NPU_COPY_GM_TO_UBUF_ALIGN_B8 : NPU_COPY_UBUF_TO_GM_ALIGN_B8;
    return npu_opcode(narrowest + width, TYPE_NONE);
}

// A burst for each row.
static void transfer(Machine *m, const Tile *chip, const Tile *tensor, bool loads) {
    if (tile_is_packed(m, tensor)) {
        Tile adjacent = *tensor;
        adjacent.column_stride = constant(m, 1);
        transfer_nibbles(m, chip, &adjacent, loads);
        return;
    }
    NpuOpcode opcode = move_opcode(chip->type, loads);
    NpuRole tensor_gap = loads ? NPU_ROLE_SRC_GAP : NPU_ROLE_DST_GAP;
    int size = type_bytes(chip->type);
    Number *bytes = scaled(m, chip->columns, size);
    Number *bursts = constant(m, npu_operand_max(opcode.op, NPU_ROLE_REPEAT));
    Roles roles = {.of = {[NPU_ROLE_LENGTH].number = bytes}};
    if (chip->rows->high > 1) {
        // Rows that overlap, or lie further apart than a gap can say, go one at a time.
        Number *gap = minus(m, scaled(m, tensor->row_stride, size), bytes);
        Number *limit = constant(m, npu_operand_max(opcode.op, tensor_gap) + 1);
        Number *fits = both_hold(m, is_less(m, constant(m, -1), gap), is_less(m, gap, limit));
        bursts = greatest(m, times(m, fits, bursts), constant(m, 1));
        roles.of[tensor_gap].number = times(m, fits, gap);
        roles.of[loads ? NPU_ROLE_DST_GAP : NPU_ROLE_SRC_GAP].number =
            minus(m, divided(m, chip->row_stride, elements_in_block(chip->type)),
                  divided_up(m, bytes, NPU_BLOCK_BYTES));
    }
    begin_step(m);
    Pieces rows = begin_batches(m, chip->rows, bursts);
    roles.of[loads ? NPU_ROLE_DST : NPU_ROLE_SRC0] =
        tile_address(m, chip, rows.begin, constant(m, 0));
    roles.of[loads ? NPU_ROLE_SRC0 : NPU_ROLE_DST] =
        tile_address(m, tensor, rows.begin, constant(m, 0));
    roles.of[NPU_ROLE_REPEAT].number = rows.size;
    emit_roles(m, opcode, &roles);
    end_pieces(m, &rows);
    end_step(m);
}

// Whole columns, which are adjacent in the tensor, as the rows of a tile in between.
static void transfer_turned(Machine *m, const Tile *chip, const Tile *tensor, bool loads) {
    Tile columns = tile_transposed(tensor);
    Tile layout = tile_layout(m, chip->type, columns.rows, columns.columns, 2 * TRANSPOSE_ROWS);
    Tile staged = tile_like(m, &layout, chip->type);
    Tile turned = tile_transposed(loads ? &staged : chip);
    if (!loads)
        move_tile(m, &staged, &turned);
    transfer(m, &staged, &columns, loads);
    if (loads)
        move_tile(m, chip, &turned);
}

static void load_spanning(Machine *m, const Tile *dst, const Tile *src) {
    Number *unused = minus(m, src->column_stride, constant(m, 1));
    Number *span = minus(m, times(m, src->columns, src->column_stride), unused);
    Tile staged = tile_new(m, dst->type, dst->rows, greatest(m, span, constant(m, 0)));
    transfer(m, &staged, src, true);
    staged.columns = dst->columns;
    staged.column_stride = src->column_stride;
    move_tile(m, dst, &staged);
}

// A burst, and a block of a tile in between, for each element.
static void transfer_singly(Machine *m, const Tile *chip, const Tile *tensor, bool loads) {
    Pieces row = begin_each(m, chip->rows, 1);
    Pieces part = begin_each(m, chip->columns, STAGED_ELEMENTS);
    Tile near = tile_rows(m, chip, row.begin, constant(m, 1));
    near = tile_columns(m, &near, part.begin, part.size);
    Tile far = tile_rows(m, tensor, row.begin, constant(m, 1));
    far = tile_columns(m, &far, part.begin, part.size);
    far = tile_transposed(&far);
    Tile staged = loads ? tile_new(m, chip->type, part.size, constant(m, 1))
                        : blocks_of(m, &near, constant(m, 1));
    transfer(m, &staged, &far, loads);
    if (loads) {
        Tile spaced = tile_transposed(&staged);
        move_tile(m, &near, &spaced);
    }
    end_pieces(m, &part);
    end_pieces(m, &row);
}

static void transfer_any(Machine *m, const Tile *chip, const Tile *tensor, bool loads) {
    Number *stride = tensor->column_stride;
    bool read_only = m->signature->params[tensor->buffer->param].role == TILE_PARAM_IN;
    if (number_is(stride, 1))
        transfer(m, chip, tensor, loads);
    else if (!has_lanes(chip->type))
        move_elements(m, loads ? chip : tensor, loads ? tensor : chip);
    else if (chip->rows->high > 1 && number_is(tensor->row_stride, 1))
        transfer_turned(m, chip, tensor, loads);
    else if (read_only && stride->low > 1 && stride->high <= MAX_SPANNED_STRIDE)
        load_spanning(m, chip, tensor);
    else if (tile_is_packed(m, tensor))
        move_elements(m, loads ? chip : tensor, loads ? tensor : chip);
    else
        transfer_singly(m, chip, tensor, loads);
}

void load_tile(Machine *m, const Tile *dst, const Tile *src) {
    transfer_any(m, dst, src, true);
}

void store_tile(Machine *m, const Tile *dst, const Tile *src) {
    transfer_any(m, src, dst, false);
}
