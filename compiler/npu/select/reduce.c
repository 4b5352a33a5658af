// Reductions and scans. Rows shrink through the reduction instructions, and columns by combining
// one half of the rows with the other until one is left.
#include "compiler/ir/fold.h"
#include "compiler/npu/select/move.h"
#include "compiler/npu/select/scalar.h"
#include "compiler/npu/select/selector.h"
#include "compiler/npu/select/sweep.h"

enum {
    // A reduction of repeats takes seven times as long as one of blocks, so from this many rows on
    // two steps by blocks are faster.
    MANY_ROWS = 8
};

// Those left out are 0, an instruction that takes no type.
static const struct {
    NpuOp pairs;
    NpuOp blocks;
    NpuOp repeats;
} instructions[OP_COUNT] = {
    [OP_ADD] = {NPU_VADD, NPU_VCGADD, NPU_VCADD},
    [OP_MIN] = {NPU_VMIN, NPU_VCGMIN, NPU_VCMIN},
    [OP_MAX] = {NPU_VMAX, NPU_VCGMAX, NPU_VCMAX},
    [OP_MUL] = {.pairs = NPU_VMUL},
};

static Number *identity(Machine *m, Op combine, Type type) {
    return typed_constant(m, type, fold_identity(combine, type));
}

// Opens what is to run unless `count` is 0, in which case the result is the identity.
static void begin_unless_empty(Machine *m, Op combine, const Tile *result, Number *count) {
    begin_if(m, is_less(m, count, constant(m, 1)));
    if (count->low < 1)
        fill_tile(m, result, identity(m, combine, result->type));
    begin_else(m);
}

// `running`, if not null, gets each partial result, and `totals` the last of each row.
static void accumulate(Machine *m, Op combine, const Tile *src, const Tile *running,
                       const Tile *totals) {
    Type type = src->type;
    begin_step(m);
    Pieces row = begin_each(m, src->rows, 1);
    Number *total = snapshot(m, type, identity(m, combine, type));
    Pieces column = begin_each(m, src->columns, 1);
    Number *next = scalar_arithmetic(m, combine, type, snapshot(m, type, total),
                                     read_element(m, src, row.begin, column.begin));
    assign(m, type, total, next);
    if (running)
        write_element(m, running, row.begin, column.begin, next);
    end_pieces(m, &column);
    if (totals)
        write_element(m, totals, constant(m, 0), row.begin, total);
    end_pieces(m, &row);
    end_step(m);
}

// Combines the last half of the first `count` rows with the first half; an odd one stays between.
static Number *fold_rows(Machine *m, Op combine, const Tile *dst, const Tile *src, Number *count) {
    Number *half = divided(m, count, 2);
    Number *kept = divided_up(m, count, 2);
    Tile result = tile_rows(m, dst, constant(m, 0), half);
    Tile last = tile_rows(m, src, kept, half);
    begin_step(m);
    sweep_binary(m, instructions[combine].pairs, &result, src, &last);
    if (dst != src) {
        Tile odd = tile_rows(m, src, half, minus(m, kept, half));
        result = tile_rows(m, dst, half, odd.rows);
        move_tile(m, &result, &odd);
    }
    end_step(m);
    return kept;
}

static Tile reduce_columns(Machine *m, Op combine, const Tile *src) {
    Tile result = tile_vector(m, src->type, src->columns);
    if (!npu_supports(instructions[combine].pairs, src->type)) {
        Tile turned = tile_transposed(src);
        accumulate(m, combine, &turned, NULL, &result);
        return result;
    }
    begin_unless_empty(m, combine, &result, src->rows);
    Tile upper = tile_rows(m, src, constant(m, 0), divided_up(m, src->rows, 2));
    Tile partial = tile_like(m, &upper, src->type);
    Number *left = snapshot(m, TYPE_I64, fold_rows(m, combine, &partial, src, src->rows));
    Node *loop = begin_repeating(m);
    Number *count = snapshot(m, TYPE_I64, left);
    count->low = 1;
    count->high = partial.rows->high;
    break_unless(m, is_less(m, constant(m, 1), count), loop);
    assign(m, TYPE_I64, left, fold_rows(m, combine, &partial, &partial, count));
    end_construct(m);
    move_tile(m, &result, &partial);
    end_construct(m);
    return result;
}

// Leaves rows of at most two blocks with one.
static void fold_second_block(Machine *m, NpuOp op, Tile *tile) {
    Number *width = constant(m, elements_in_block(tile->type));
    begin_if(m, is_less(m, width, tile->columns));
    Tile second = tile_columns(m, tile, width, minus(m, tile->columns, width));
    sweep_short_rows(m, op, tile, tile, &second);
    end_construct(m);
    tile->columns = least(m, tile->columns, width);
}

static void reduce_float_rows(Machine *m, Op combine, const Tile *result, const Tile *src) {
    Type type = src->type;
    begin_unless_empty(m, combine, result, src->columns);
    Tile level = *src;
    bool by_blocks = src->rows->high >= MANY_ROWS;
    while (level.columns->high >
           (by_blocks ? NPU_BLOCK_BYTES : NPU_REPEAT_BYTES) / type_bytes(type)) {
        int width = elements_in_block(type);
        if (by_blocks && level.buffer != src->buffer && level.columns->high <= 2 * width) {
            fold_second_block(m, instructions[combine].pairs, &level);
            break;
        }
        Tile next = tile_layout(m, type, level.rows, divided_up(m, level.columns, width), width);
        limit_area(m, &next,
                   times(m, level.rows, level.row_stride)->high / width + level.rows->high * width);
        next = tile_like(m, &next, type);
        sweep_binary(m, instructions[combine].blocks, &next, &level, NULL);
        level = next;
    }
    Tile column = tile_transposed(result);
    if (by_blocks)
        sweep_short_rows(m, instructions[combine].blocks, result, &level, NULL);
    else
        sweep(m, &(Sweep){.opcode = npu_opcode(instructions[combine].repeats, type),
                          .dst = &column,
                          .a = &level,
                          .mode = NPU_ONLY_VALUE});
    end_construct(m);
}

// Only the few elements that the halving of rows leaves go through the scalar unit.
static void reduce_vector_by_folding(Machine *m, Op combine, const Tile *result, const Tile *src) {
    Number *zero = constant(m, 0);
    Number *width = constant(m, elements_in_block(src->type));
    Tile folded = *src;
    folded.rows = divided(m, src->columns, width->constant.i);
    folded.columns = folded.row_stride = width;
    Tile partial = reduce_columns(m, combine, &folded);
    Number *covered = times(m, folded.rows, width);
    Number *left = greatest(m, least(m, minus(m, src->columns, covered), width), zero);
    Tile tail = tile_columns(m, src, covered, left);
    Tile start = tile_columns(m, &partial, zero, left);
    start.owns_gaps = false;
    sweep_binary(m, instructions[combine].pairs, &start, &start, &tail);
    accumulate(m, combine, &partial, NULL, result);
}

static Tile reduce_rows(Machine *m, Op combine, const Tile *src) {
    Type type = src->type;
    Tile result = tile_vector(m, type, src->rows);
    if (npu_supports(instructions[combine].blocks, type)) {
        reduce_float_rows(m, combine, &result, src);
    } else if (npu_supports(instructions[combine].pairs, type) &&
               src->columns->high > NPU_REPEAT_BYTES / type_bytes(type)) {
        Pieces each = begin_each(m, src->rows, 1);
        Tile row = tile_rows(m, src, each.begin, constant(m, 1));
        Tile total = tile_columns(m, &result, each.begin, constant(m, 1));
        reduce_vector_by_folding(m, combine, &total, &row);
        end_pieces(m, &each);
    } else {
        accumulate(m, combine, src, NULL, &result);
    }
    return result;
}

Tile reduce_tile(Machine *m, Op combine, const Tile *src, bool down) {
    return down ? reduce_columns(m, combine, src) : reduce_rows(m, combine, src);
}

bool runs_along(const Value *value, int axis) {
    return axis >= 0 && (value->axes >> axis & 1) != 0;
}

void select_reduce(const Selector *s, const Value *reduce) {
    Machine *m = s->m;
    Axes axes = axes_of(&reduce->args[0]->shape);
    const Tile *src = &form_of(s, reduce->args[0])->dense;
    Tile result = *src;
    if (runs_along(reduce, axes.rows))
        result = reduce_columns(m, reduce->combine, &result);
    if (runs_along(reduce, axes.columns))
        result = reduce_rows(m, reduce->combine, &result);
    define_reduced(s, reduce, &result, result.buffer != src->buffer);
}

static void scan_columns(Machine *m, const Tile *result, const Tile *src) {
    Number *one = constant(m, 1);
    move_tile(m, result, src);
    Pieces each = begin_each(m, minus(m, src->rows, one), 1);
    Tile above = tile_rows(m, result, each.begin, one);
    Tile row = tile_rows(m, result, plus(m, each.begin, one), one);
    sweep_binary(m, NPU_VADD, &row, &row, &above);
    end_pieces(m, &each);
}

void select_scan(const Selector *s, const Value *scan) {
    Machine *m = s->m;
    Axes axes = axes_of(&scan->shape);
    const Tile *src = &form_of(s, scan->args[0])->dense;
    Tile result = new_result(s, scan);
    if (runs_along(scan, axes.columns)) {
        accumulate(m, OP_ADD, src, &result, NULL);
    } else if (npu_supports(NPU_VADD, scan->type)) {
        scan_columns(m, &result, src);
    } else {
        Tile from = tile_transposed(src);
        Tile to = tile_transposed(&result);
        accumulate(m, OP_ADD, &from, &to, NULL);
    }
    define_dense(s, scan, &result);
}
