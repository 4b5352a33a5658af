// Tiles of one layout take one instruction in count mode, gaps included. Others take one for each
// row or, if that is fewer, one for each repeat's worth of columns, with a repeat for each row.
#include "compiler/npu/select/sweep.h"

#include <assert.h>
#include <sys/param.h>

enum {
    STREAMS = 3, // dst, src0 and src1, as the roles run
    MASK_WORD_BITS = 64,
};

// How an operand moves on as an instruction goes along a row.
typedef struct {
    const Tile *tile;
    int repeat_bytes;
    int stride_unit; // the bytes that its repeat stride counts
} Stream;

typedef struct {
    const Sweep *work;
    int lanes;
    const Tile *extent; // has the rows and columns to cover
    Stream streams[STREAMS];
} Plan;

void set_mask(Machine *m, Number *high, Number *low) {
    emit_npu(m, npu_opcode(NPU_SET_VECTOR_MASK, TYPE_NONE),
             (Operand[]){{.number = high}, {.number = low}}, 2);
}

void set_count_mode(Machine *m, Number *count) {
    emit_npu(m, npu_opcode(NPU_SET_MASK_COUNT, TYPE_NONE), NULL, 0);
    set_mask(m, constant(m, 0), count);
}

void set_bit_mode(Machine *m) {
    emit_npu(m, npu_opcode(NPU_SET_MASK_NORM, TYPE_NONE), NULL, 0);
}

void reset_mask(Machine *m) {
    set_bit_mode(m);
    set_mask(m, constant(m, -1), constant(m, -1));
}

static Number *lowest_bits(Machine *m, Number *count) {
    if (count->is_constant) {
        int64_t bits = count->constant.i;
        return constant(m, bits >= MASK_WORD_BITS ? -1 : (int64_t)(((uint64_t)1 << bits) - 1));
    }
    Number *one = constant(m, 1);
    return compute2(m, NPU_SUB, TYPE_I64, compute2(m, NPU_SHL, TYPE_I64, one, count), one);
}

static Number *beyond_first_word(Machine *m, Number *count) {
    return greatest(m, minus(m, count, constant(m, MASK_WORD_BITS)), constant(m, 0));
}

void set_first_lanes(Machine *m, Number *count) {
    set_mask(m, lowest_bits(m, beyond_first_word(m, count)), lowest_bits(m, count));
}

// The results of each repeat, or 0 if it is no reduction.
static int reduction_results(NpuOp op) {
    NpuForm form = npu_op_table[op].form;
    if (form == NPU_FORM_REDUCE)
        return NPU_REPEAT_BLOCKS;
    return form == NPU_FORM_REDUCE_SUM || form == NPU_FORM_REDUCE_EXTREME;
}

static Plan plan_sweep(const Sweep *work) {
    NpuOpcode opcode = work->opcode;
    Plan plan = {.work = work,
                 .lanes =
                     NPU_REPEAT_BYTES / MAX(type_bytes(opcode.type), type_bytes(opcode.source)),
                 .extent = work->dst};
    const Tile *tiles[STREAMS] = {work->dst, work->a, work->b};
    for (int i = 0; i < STREAMS && tiles[i]; i++)
        plan.streams[i] =
            (Stream){tiles[i], tiles[i]->in_blocks ? 0 : plan.lanes * type_bytes(tiles[i]->type),
                     NPU_BLOCK_BYTES};
    int result_bytes = reduction_results(opcode.op) * type_bytes(opcode.type);
    if (result_bytes) {
        plan.streams[NPU_ROLE_DST] = (Stream){work->dst, result_bytes, result_bytes};
        plan.extent = work->a;
    }
    assert(plan.extent);
    return plan;
}

static Number *row_step(Machine *m, const Stream *stream) {
    return divided(m, scaled(m, stream->tile->row_stride, type_bytes(stream->tile->type)),
                   stream->stride_unit);
}

// One instruction from `row` and the column `repeat * lanes`. With `rows`, its repeats go down.
static void emit_part(Machine *m, const Plan *plan, Number *row, Number *repeat, Number *rows) {
    Roles roles = {.of = {[NPU_ROLE_SCALAR].number = plan->work->scalar,
                          [NPU_ROLE_MODE].number = constant(m, plan->work->mode),
                          [NPU_ROLE_REPEAT].number = rows ? rows : constant(m, 1)}};
    for (int i = 0; i < STREAMS && plan->streams[i].tile; i++) {
        const Stream *stream = &plan->streams[i];
        Operand *address = &roles.of[NPU_ROLE_DST + i];
        *address = tile_address(m, stream->tile, row, constant(m, 0));
        address->number = plus(m, address->number, scaled(m, repeat, stream->repeat_bytes));
        roles.of[NPU_ROLE_DST_BLOCK + i].number = constant(m, !stream->tile->in_blocks);
        roles.of[NPU_ROLE_DST_REPEAT + i].number =
            rows ? row_step(m, stream) : constant(m, stream->repeat_bytes / stream->stride_unit);
    }
    emit_roles(m, plan->work->opcode, &roles);
}

static bool is_flat(const Plan *plan) {
    const Tile *dst = plan->work->dst;
    bool flat = plan->extent == dst && dst->owns_gaps;
    for (int i = 1; i < STREAMS && plan->streams[i].tile; i++) {
        const Tile *tile = plan->streams[i].tile;
        flat &=
            tile->in_blocks ? number_is(tile->row_stride, 0) : tile->row_stride == dst->row_stride;
    }
    return flat;
}

static bool goes_down_columns(Machine *m, const Plan *plan) {
    int64_t rows = plan->extent->rows->high;
    bool worthwhile = rows > 1 && plan->extent->columns->high / plan->lanes < rows;
    for (int i = 0; i < STREAMS && plan->streams[i].tile; i++)
        worthwhile &= row_step(m, &plan->streams[i])->high <=
                      npu_operand_max(plan->work->opcode.op, NPU_ROLE_DST_REPEAT + i);
    return worthwhile;
}

static void sweep_columns(Machine *m, const Plan *plan) {
    set_bit_mode(m);
    Pieces columns = begin_batches(m, plan->extent->columns, constant(m, plan->lanes));
    set_first_lanes(m, columns.size);
    int64_t most = npu_operand_max(plan->work->opcode.op, NPU_ROLE_REPEAT);
    Pieces rows = begin_batches(m, plan->extent->rows, constant(m, most));
    emit_part(m, plan, rows.begin, divided(m, columns.begin, plan->lanes), rows.size);
    end_pieces(m, &rows);
    end_pieces(m, &columns);
}

static void sweep_rows(Machine *m, const Plan *plan, const Tile *extent) {
    set_count_mode(m, extent->columns);
    Pieces rows = begin_each(m, extent->rows, 1);
    emit_part(m, plan, rows.begin, constant(m, 0), NULL);
    end_pieces(m, &rows);
}

static bool coincides(const Tile *a, const Tile *b) {
    return !a->in_blocks && a->offset == b->offset && type_bytes(a->type) == type_bytes(b->type) &&
           (a->row_stride == b->row_stride || b->rows->high <= 1);
}

static void allow_in_place(Node *step, const Plan *plan) {
    for (int i = 0; i < step->touches.count; i++) {
        Touch *use = &step->touches.items[i];
        use->lane_by_lane = !use->writes;
        for (int j = 1; j < STREAMS && plan->streams[j].tile; j++)
            if (plan->streams[j].tile->buffer == use->buffer)
                use->lane_by_lane &= coincides(plan->streams[j].tile, plan->work->dst);
    }
}

void sweep(Machine *m, const Sweep *work) {
    Plan plan = plan_sweep(work);
    begin_step(m);
    if (is_flat(&plan)) {
        Tile flat = tile_flat(m, work->dst);
        sweep_rows(m, &plan, &flat);
    } else if (goes_down_columns(m, &plan)) {
        sweep_columns(m, &plan);
    } else {
        sweep_rows(m, &plan, plan.extent);
    }
    if (m->step_depth == 1 && plan.extent == work->dst)
        allow_in_place(m->step, &plan);
    end_step(m);
}

void sweep_row_scalars(Machine *m, NpuOp op, const Tile *dst, const Tile *a,
                       Number *const *scalars) {
    Sweep work = {.opcode = npu_opcode(op, dst->type), .dst = dst, .a = a};
    Plan plan = plan_sweep(&work);
    begin_step(m);
    set_count_mode(m, dst->columns);
    Node *block = begin_block(m);
    for (int row = 0; row < dst->rows->high; row++) {
        break_unless(m, is_less(m, constant(m, row), dst->rows), block);
        work.scalar = scalars[row];
        emit_part(m, &plan, constant(m, row), constant(m, 0), NULL);
    }
    end_construct(m);
    allow_in_place(m->step, &plan);
    end_step(m);
}

// Eight rows a repeat, from the repeat `first`.
static void emit_across_blocks(Machine *m, const Plan *plan, Number *first, Number *repeats) {
    Number *zero = constant(m, 0);
    Number *row = scaled(m, first, NPU_REPEAT_BLOCKS);
    Roles roles = {.of = {[NPU_ROLE_REPEAT].number = repeats}};
    for (int i = 0; i < STREAMS && plan->streams[i].tile; i++) {
        const Stream *stream = &plan->streams[i];
        if (i == NPU_ROLE_DST && reduction_results(plan->work->opcode.op)) {
            roles.of[NPU_ROLE_DST] = tile_address(m, stream->tile, zero, row);
            roles.of[NPU_ROLE_DST_REPEAT].number = constant(m, 1);
            continue;
        }
        roles.of[NPU_ROLE_DST + i] = tile_address(m, stream->tile, row, zero);
        roles.of[NPU_ROLE_DST_BLOCK + i].number = row_step(m, stream);
        roles.of[NPU_ROLE_DST_REPEAT + i].number =
            scaled(m, row_step(m, stream), NPU_REPEAT_BLOCKS);
    }
    emit_roles(m, plan->work->opcode, &roles);
}

static Number *common_bits(Machine *m, Number *a, Number *b) {
    if (a->is_constant && b->is_constant)
        return constant(m, a->constant.i & b->constant.i);
    return compute2(m, NPU_AND, TYPE_I64, a, b);
}

void sweep_short_rows(Machine *m, NpuOp op, const Tile *dst, const Tile *a, const Tile *b) {
    Sweep work = {.opcode = npu_opcode(op, a->type), .dst = dst, .a = a, .b = b};
    Plan plan = plan_sweep(&work);
    const Tile *src = b ? b : a;
    int width = elements_in_block(src->type);
    Number *first_lanes = constant(m, (int64_t)(UINT64_MAX / (((uint64_t)1 << width) - 1)));
    Number *lanes = lowest_bits(m, src->columns);
    Number *word = lanes->is_constant ? constant(m, (int64_t)((uint64_t)lanes->constant.i *
                                                              (uint64_t)first_lanes->constant.i))
                                      : compute2(m, NPU_MUL, TYPE_I64, lanes, first_lanes);
    Number *whole = divided(m, src->rows, NPU_REPEAT_BLOCKS);
    Number *left = minus(m, src->rows, scaled(m, whole, NPU_REPEAT_BLOCKS));
    begin_step(m);
    set_bit_mode(m);
    set_mask(m, width == elements_in_block(TYPE_F32) ? constant(m, 0) : word, word);
    Pieces batch = begin_each(m, whole, npu_operand_max(op, NPU_ROLE_REPEAT));
    emit_across_blocks(m, &plan, batch.begin, batch.size);
    end_pieces(m, &batch);
    begin_if(m, is_positive(m, left));
    Number *count = scaled(m, left, width);
    set_mask(m, common_bits(m, word, lowest_bits(m, beyond_first_word(m, count))),
             common_bits(m, word, lowest_bits(m, count)));
    emit_across_blocks(m, &plan, whole, constant(m, 1));
    end_construct(m);
    end_step(m);
}

void sweep_binary(Machine *m, NpuOp op, const Tile *dst, const Tile *a, const Tile *b) {
    sweep(m, &(Sweep){.opcode = npu_opcode(op, dst->type), .dst = dst, .a = a, .b = b});
}

void sweep_scalar(Machine *m, NpuOp op, const Tile *dst, const Tile *a, Number *scalar) {
    sweep(m, &(Sweep){.opcode = npu_opcode(op, dst->type), .dst = dst, .a = a, .scalar = scalar});
}

void sweep_conversion(Machine *m, const Tile *dst, const Tile *src, NpuRounding rounding) {
    NpuOpcode opcode = npu_conversion(NPU_VCONV, dst->type, src->type, rounding);
    sweep(m, &(Sweep){.opcode = opcode, .dst = dst, .a = src});
}
