#include "compiler/npu/select/move.h"

#include "compiler/npu/select/sweep.h"

#include <math.h>
#include <sys/param.h>

enum {
    RAMP_LENGTH = NPU_REPEAT_BYTES / sizeof(int32_t),
    BROADCAST_BATCH = 254 * NPU_REPEAT_BLOCKS, // an even number of repeats keeps 16 bits aligned
    LIST_BLOCKS = TRANSPOSE_ROWS / 2,
    DST_LIST = 0,
    SRC_LIST = 2,
};

static Type integer_lanes(Type type) {
    return type_bytes(type) <= 2 ? TYPE_I16 : TYPE_I32;
}

void move_elements(Machine *m, const Tile *dst, const Tile *src) {
    Elements at = begin_elements(m, dst);
    write_element(m, dst, at.row, at.column, read_element(m, src, at.row, at.column));
    end_elements(m, &at);
}

// Adding an integer 0 keeps every bit, and unlike vcopy it counts lanes as the arithmetic does.
static void copy_aligned(Machine *m, const Tile *dst, const Tile *src) {
    Tile to = tile_as(m, dst, integer_lanes(dst->type));
    Tile from = tile_as(m, src, to.type);
    sweep_scalar(m, NPU_VADDS, &to, &from, constant(m, 0));
}

static void gather_rows(Machine *m, const Tile *dst, const Tile *src) {
    Tile indices = iota_tile(m, dst->columns);
    Tile offsets = tile_like(m, &indices, TYPE_I32);
    Number *step = scaled(m, src->column_stride, type_bytes(src->type));
    sweep_scalar(m, NPU_VMULS, &offsets, &indices, converted(m, TYPE_I32, TYPE_I64, step));
    begin_step(m);
    set_count_mode(m, dst->columns);
    Pieces rows = begin_each(m, dst->rows, 1);
    Roles roles = {.of = {[NPU_ROLE_DST] = tile_address(m, dst, rows.begin, constant(m, 0)),
                          [NPU_ROLE_SRC0] = tile_start(m, &offsets),
                          [NPU_ROLE_SRC1] = tile_address(m, src, rows.begin, constant(m, 0)),
                          [NPU_ROLE_DST_REPEAT].number = constant(m, NPU_REPEAT_BLOCKS),
                          [NPU_ROLE_REPEAT].number = constant(m, 1)}};
    emit_roles(m, npu_opcode(NPU_VGATHER, dst->type), &roles);
    end_pieces(m, &rows);
    end_step(m);
}

// Lists the first `per_row` blocks of each row, until there are 16.
static void list_blocks(Machine *m, int list, const Tile *tile, int per_row) {
    for (int half = 0; half < 2; half++) {
        Operand operands[1 + LIST_BLOCKS] = {{.number = constant(m, list + half)}};
        for (int i = 0; i < LIST_BLOCKS; i++) {
            int block = half * LIST_BLOCKS + i;
            int column = block % per_row * elements_in_block(tile->type);
            operands[1 + i] =
                tile_address(m, tile, constant(m, block / per_row), constant(m, column));
        }
        emit_npu(m, npu_opcode(NPU_SET_VA_REG_SB, TYPE_NONE), operands, COUNT_OF(operands));
    }
}

static void allow_more_rows(const Tile *tile, int rows) {
    int64_t bytes = rows * MIN(tile->row_stride->high, NPU_UB_BYTES) * type_bytes(tile->type);
    tile->buffer->slack = MAX(tile->buffer->slack, bytes);
}

// Each repeat turns a block's width of 16 rows, so the edges spill into gaps and spare rows.
static void transpose(Machine *m, const Tile *dst, const Tile *src) {
    int width = elements_in_block(dst->type);
    if (dst->rows->multiple % width != 0)
        allow_more_rows(dst, width - 1);
    if (src->rows->multiple % TRANSPOSE_ROWS != 0)
        allow_more_rows(src, TRANSPOSE_ROWS - 1);
    NpuOp op = type_bytes(dst->type) == 2 ? NPU_SCATTER_VNCHWCONV_B16 : NPU_SCATTER_VNCHWCONV_B32;
    begin_step(m);
    Pieces rows = begin_each(m, src->rows, TRANSPOSE_ROWS);
    Pieces columns = begin_each(m, src->columns, npu_operand_max(op, NPU_ROLE_REPEAT) * width);
    Tile band = tile_rows(m, src, rows.begin, rows.size);
    band = tile_columns(m, &band, columns.begin, columns.size);
    Tile turned = tile_rows(m, dst, columns.begin, columns.size);
    turned = tile_columns(m, &turned, rows.begin, rows.size);
    list_blocks(m, DST_LIST, &turned, TRANSPOSE_ROWS / width);
    list_blocks(m, SRC_LIST, &band, 1);
    Number *repeats = divided_up(m, columns.size, width);
    // A lone repeat adds the strides before it starts.
    Number *several = is_less(m, constant(m, 1), repeats);
    Roles roles = {.of = {[NPU_ROLE_DST].number = constant(m, DST_LIST),
                          [NPU_ROLE_SRC0].number = constant(m, SRC_LIST),
                          [NPU_ROLE_REPEAT].number = repeats,
                          [NPU_ROLE_DST_REPEAT].number = times(m, several, dst->row_stride),
                          [NPU_ROLE_SRC0_REPEAT].number = several}};
    emit_roles(m, npu_opcode(op, TYPE_NONE), &roles);
    m->step->pipe = NPU_PIPE_V;
    note_touch(m, dst->buffer, true);
    end_pieces(m, &columns);
    end_pieces(m, &rows);
    end_step(m);
}

static bool is_whole_buffer(Machine *m, const Tile *tile) {
    return tile->owns_gaps && number_is(tile->offset, 0) &&
           tile->buffer->bytes == tile_bytes(m, tile);
}

static void move_unaligned(Machine *m, const Tile *dst, const Tile *src) {
    Tile turned = tile_transposed(src);
    if (!has_lanes(dst->type) || !number_is(tile_is_aligned(m, dst), 1))
        move_elements(m, dst, src);
    else if (dst->rows->high > 1 && turned.rows->high > 1 && is_whole_buffer(m, dst) &&
             dst->row_stride->multiple % TRANSPOSE_ROWS == 0 &&
             number_is(tile_is_aligned(m, &turned), 1))
        transpose(m, dst, &turned);
    else
        gather_rows(m, dst, src);
}

void move_tile(Machine *m, const Tile *dst, const Tile *src) {
    Number *plain = both_hold(m, tile_is_aligned(m, dst), tile_is_aligned(m, src));
    if (type_bytes(dst->type) == 1 && !dst->owns_gaps)
        plain = both_hold(m, plain, is_multiple(m, dst->columns, 2));
    begin_if(m, plain);
    if (!number_is(plain, 0))
        copy_aligned(m, dst, src);
    begin_else(m);
    if (!number_is(plain, 1))
        move_unaligned(m, dst, src);
    end_construct(m);
}

Tile aligned(Machine *m, const Tile *tile) {
    if (number_is(tile_is_aligned(m, tile), 1))
        return *tile;
    Tile copy = tile_new(m, tile->type, tile->rows, tile->columns);
    move_tile(m, &copy, tile);
    return copy;
}

static void duplicate(Machine *m, const Tile *dst, Number *value) {
    Tile tile = *dst;
    // The assembly has only one spelling for all NaNs.
    if (value->is_constant && value->is_float && isnan(value->constant.f)) {
        tile.type = integer_lanes(dst->type);
        value = typed_constant(
            m, tile.type, scalar_from_bits(tile.type, scalar_to_bits(dst->type, value->constant)));
    }
    sweep_scalar(m, NPU_VECTOR_DUP, &tile, NULL, value);
}

static Tile in_blocks(Machine *m, const Tile *blocks, const Tile *like, int row_stride) {
    Tile tile = *blocks;
    tile.rows = like->rows;
    tile.columns = like->columns;
    tile.row_stride = constant(m, row_stride);
    tile.column_stride = constant(m, 0);
    tile.in_blocks = true;
    return tile;
}

Tile block_of(Machine *m, const Tile *like, Number *value) {
    Tile block = tile_vector(m, like->type, constant(m, elements_in_block(like->type)));
    if (has_lanes(like->type)) {
        duplicate(m, &block, value);
    } else if (type_bytes(like->type) == 1) {
        Tile pairs = tile_as(m, &block, TYPE_U16);
        duplicate(m, &pairs, scaled(m, converted(m, TYPE_U8, like->type, value), 0x101));
    } else {
        Elements at = begin_elements(m, &block);
        write_element(m, &block, at.row, at.column, value);
        end_elements(m, &at);
    }
    return in_blocks(m, &block, like, 0);
}

void fill_tile(Machine *m, const Tile *dst, Number *value) {
    if (has_lanes(dst->type) && number_is(tile_is_aligned(m, dst), 1)) {
        duplicate(m, dst, value);
        return;
    }
    Tile block = block_of(m, dst, value);
    move_tile(m, dst, &block);
}

Tile blocks_of(Machine *m, const Tile *vector, Number *columns) {
    Tile src = aligned(m, vector);
    int width = elements_in_block(src.type);
    Tile dst =
        tile_new(m, src.type, rounded_up(m, src.columns, NPU_REPEAT_BLOCKS), constant(m, width));
    begin_step(m);
    set_bit_mode(m);
    Pieces batch = begin_batches(m, src.columns, constant(m, BROADCAST_BATCH));
    Roles roles = {.of = {[NPU_ROLE_DST] = tile_address(m, &dst, batch.begin, constant(m, 0)),
                          [NPU_ROLE_SRC0] = tile_address(m, &src, constant(m, 0), batch.begin),
                          [NPU_ROLE_DST_BLOCK].number = constant(m, 1),
                          [NPU_ROLE_DST_REPEAT].number = constant(m, NPU_REPEAT_BLOCKS),
                          [NPU_ROLE_REPEAT].number = divided_up(m, batch.size, NPU_REPEAT_BLOCKS)}};
    emit_roles(m, npu_opcode(NPU_VBRCB, src.type), &roles);
    end_pieces(m, &batch);
    end_step(m);
    return in_blocks(m, &dst, &(Tile){.rows = src.columns, .columns = columns}, width);
}

// Doubles the first `done` elements until the vector is full.
static void extend_ramp(Machine *m, const Tile *ramp, int64_t done) {
    for (; done < MIN(ramp->columns->high, NPU_UB_BYTES); done *= 2) {
        Number *half = constant(m, done);
        Number *count = greatest(m, least(m, minus(m, ramp->columns, half), half), constant(m, 0));
        Tile next = tile_columns(m, ramp, half, count);
        sweep_scalar(m, NPU_VADDS, &next, ramp, half);
    }
}

void prepare_ramp(Machine *m) {
    Tile ramp = tile_vector(m, TYPE_I32, constant(m, RAMP_LENGTH));
    begin_step(m);
    for (int i = 0; i < elements_in_block(TYPE_I32); i++)
        write_element(m, &ramp, constant(m, 0), constant(m, i), constant(m, i));
    end_step(m);
    extend_ramp(m, &ramp, elements_in_block(TYPE_I32));
    m->ramp = ramp.buffer;
}

Tile iota_tile(Machine *m, Number *count) {
    Tile ramp = tile_layout(m, TYPE_I32, constant(m, 1), count, 1);
    ramp.buffer = m->ramp;
    if (count->high <= RAMP_LENGTH)
        return ramp;
    Tile result = tile_like(m, &ramp, TYPE_I32);
    Tile start = tile_columns(m, &result, constant(m, 0), constant(m, RAMP_LENGTH));
    copy_aligned(m, &start, &ramp);
    extend_ramp(m, &result, RAMP_LENGTH);
    return result;
}
