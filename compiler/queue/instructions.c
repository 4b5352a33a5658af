// An instruction becomes one statement if its operands are dense, and otherwise a loop over its
// repeats or bursts, in the hardware's order.
#include "compiler/ir/fold.h"
#include "compiler/queue/lowering.h"

// The lanes that one statement covers.
typedef struct {
    Lowering *l;
    const Intrinsic *intrinsic;
    Value *repeat;
    Value *count;
} Row;

static void lower_move(Lowering *l, const Intrinsic *move) {
    Builder *b = l->b;
    Bursts from = intrinsic_bursts(b, move, SITE_SRC0);
    Bursts to = intrinsic_bursts(b, move, SITE_DST);
    Value *filler = move->numbers[NPU_ROLE_SCALAR];
    Value *burst = begin_trips(l, move->numbers[NPU_ROLE_REPEAT]);
    Site dst = site_ahead(b, move->sites[SITE_DST], ir_mul(b, burst, to.pitch));
    Value *payload = read_run(
        l, site_ahead(b, move->sites[SITE_SRC0], ir_mul(b, burst, from.pitch)), from.payload);
    if (filler) {
        Value *left = move->numbers[NPU_ROLE_PAD_LEFT];
        Value *is_padded = ir_with(b, OP_GT, ir_add(b, left, move->numbers[NPU_ROLE_PAD_RIGHT]), 0);
        Value *fills = ir_binary(b, OP_AND, is_padded, ir_with(b, OP_GT, from.payload, 0));
        write_run(l, dst, ir_select(b, fills, to.length, ir_int(b, 0)), filler);
        dst = site_ahead(b, dst, left);
    }
    write_run(l, dst, from.payload, payload);
    end_trips(l, burst);
}

// Whether each of the lanes numbered in `lanes` is on; null if the mask has no holes.
static Value *lanes_on(Builder *b, const Intrinsic *intrinsic, Value *lanes) {
    if (intrinsic->lanes != LANES_BITS)
        return NULL;
    Value *word =
        ir_select(b, ir_with(b, OP_LT, lanes, 64), intrinsic->mask[0], intrinsic->mask[1]);
    Value *bit = ir_with(b, OP_AND, ir_binary(b, OP_SHR, word, ir_with(b, OP_AND, lanes, 63)), 1);
    return ir_with(b, OP_NE, bit, 0);
}

// Where an operand has lanes [first, first + count) of the row's repeat.
static Index lane_index(const Row *row, int site, Value *first) {
    Builder *b = row->l->b;
    const Intrinsic *intrinsic = row->intrinsic;
    int block = elements_in_block(intrinsic->sites[site].memory->type);
    Value *stride = intrinsic->numbers[NPU_ROLE_DST_BLOCK + site];
    Value *pitch = intrinsic->numbers[NPU_ROLE_DST_REPEAT + site];
    pitch = pitch ? ir_with(b, OP_MUL, pitch, block) : ir_int(b, intrinsic_lanes(intrinsic));
    Value *start = ir_mul(b, row->repeat, pitch);
    if (!stride || ir_is(stride, 1))
        return (Index){ir_add(b, start, first), {ir_int(b, 1)}};
    Value *lanes = ir_add(b, ir_iota(b, row->count), first);
    Value *blocks = ir_mul(b, ir_with(b, OP_DIV, lanes, block), ir_with(b, OP_MUL, stride, block));
    return (Index){ir_add(b, ir_add(b, blocks, ir_with(b, OP_MOD, lanes, block)), start), {NULL}};
}

static Value *read_lanes(const Row *row, int site, Value *first) {
    Site where = row->intrinsic->sites[site];
    return where.memory ? read_elements(row->l, where, &(Shape){1, {row->count}},
                                        lane_index(row, site, first))
                        : NULL;
}

// A site with a bit for each lane.
static Site bits_site(const Row *row, int site) {
    Builder *b = row->l->b;
    int bytes = intrinsic_lanes(row->intrinsic) / 8;
    return site_ahead(b, row->intrinsic->sites[site], ir_with(b, OP_MUL, row->repeat, bytes));
}

static Value *read_bits(const Row *row) {
    Builder *b = row->l->b;
    Value *lanes = ir_iota(b, row->count);
    Value *bytes = read_elements(row->l, bits_site(row, SITE_BITS), &lanes->shape,
                                 (Index){ir_with(b, OP_SHR, lanes, 3), {NULL}});
    Value *shifts = ir_cast(b, ir_with(b, OP_AND, lanes, 7), TYPE_U8, ROUND_TRUNC);
    return ir_with(b, OP_NE, ir_with(b, OP_AND, ir_binary(b, OP_SHR, bytes, shifts), 1), 0);
}

static void write_bits(const Row *row, Value *truths) {
    Builder *b = row->l->b;
    Shape shape = {2, {ir_with(b, OP_DIV, row->count, 8), ir_int(b, 8)}};
    Value *places = ir_cast(b, ir_iota(b, shape.dims[1]), TYPE_U8, ROUND_TRUNC);
    Value *bits =
        ir_binary(b, OP_SHL, ir_reshape(b, ir_cast(b, truths, TYPE_U8, ROUND_TRUNC), &shape),
                  ir_broadcast(b, places, &shape));
    write_run(row->l, bits_site(row, SITE_DST), shape.dims[0], ir_reduce(b, OP_ADD, bits, 2));
}

// The offsets count bytes. Lanes that are off fetch the first element.
static Value *gather(const Row *row, Value *offsets, Value *on) {
    Lowering *l = row->l;
    Builder *b = l->b;
    Site source = row->intrinsic->sites[SITE_SRC1];
    const Storage *storage = source.memory->storage;
    int size = type_bytes(storage->type);
    offsets = ir_cast(b, offsets, TYPE_I64, ROUND_TRUNC);
    offsets = on ? ir_select(b, on, offsets, ir_int(b, 0)) : offsets;
    Value *excess =
        ir_bound(b, ir_with(b, OP_MOD, offsets, size), ir_int(b, 1),
                 "an offset of vgather counts bytes, and this one is %d past an element");
    int64_t room = NPU_UB_BYTES - storage->address - (storage->count - 1) * storage->bytes;
    bool strict = l->options->strict;
    Value *index =
        ir_bound(b, ir_add(b, ir_add(b, ir_with(b, OP_DIV, offsets, size), excess), source.offset),
                 ir_int(b, (strict ? storage->bytes : room) / size),
                 arena_printf(&b->context->arena, "%svgather reads element %%d of '%s', %s",
                              strict ? "overrun: " : "", storage->name,
                              strict ? "which has %d" : "and so leaves on-chip memory"));
    return read_elements(l, (Site){source.memory, ir_int(b, 0)}, &index->shape,
                         (Index){index, {NULL}});
}

static Value *broadcast(const Row *row) {
    Builder *b = row->l->b;
    Site source = row->intrinsic->sites[SITE_SRC0];
    Value *lanes = ir_iota(b, row->count);
    return read_elements(
        row->l, site_ahead(b, source, ir_with(b, OP_MUL, row->repeat, NPU_REPEAT_BLOCKS)),
        &lanes->shape,
        (Index){ir_with(b, OP_DIV, lanes, elements_in_block(source.memory->type)), {NULL}});
}

static void lower_row(const Row *row) {
    Builder *b = row->l->b;
    const Intrinsic *intrinsic = row->intrinsic;
    NpuOp op = intrinsic->opcode.op;
    Value *zero = ir_int(b, 0);
    Value *on = lanes_on(b, intrinsic, ir_iota(b, row->count));
    Value *old = on || reads_destination(op) ? read_lanes(row, SITE_DST, zero) : NULL;
    Value *a = op == NPU_VBRCB ? broadcast(row) : read_lanes(row, SITE_SRC0, zero);
    Value *second = op == NPU_VGATHER ? NULL : read_lanes(row, SITE_SRC1, zero);
    Value *result = a;
    if (op == NPU_VGATHER)
        result = gather(row, a, on);
    else if (op == NPU_VSEL)
        result =
            ir_select(b, read_bits(row), a, second ? second : intrinsic->numbers[NPU_ROLE_SCALAR]);
    else if (op != NPU_VBRCB)
        result = lane_results(b, intrinsic, a, second, old);
    if (intrinsic_compares(op))
        write_bits(row, result);
    else
        write_elements(row->l, intrinsic->sites[SITE_DST], &(Shape){1, {row->count}},
                       lane_index(row, SITE_DST, zero),
                       on ? ir_select(b, on, result, old) : result);
}

static bool is_dense(const Intrinsic *intrinsic) {
    int lanes = intrinsic_lanes(intrinsic);
    bool dense = intrinsic->lanes == LANES_ALL ||
                 (intrinsic->lanes == LANES_FIRST && ir_is(intrinsic->mask[0], lanes));
    for (int site = 0; site < SITE_BITS; site++) {
        const Value *memory = intrinsic->sites[site].memory;
        const Value *block = intrinsic->numbers[NPU_ROLE_DST_BLOCK + site];
        const Value *repeat = intrinsic->numbers[NPU_ROLE_DST_REPEAT + site];
        if (memory && repeat && !(site == SITE_DST && intrinsic_compares(intrinsic->opcode.op)))
            dense &= (!block || ir_is(block, 1)) &&
                     ir_is(repeat, lanes / elements_in_block(memory->type));
    }
    return dense;
}

static void lower_lane_wise(Lowering *l, const Intrinsic *intrinsic) {
    Builder *b = l->b;
    Value *repeats = intrinsic->numbers[NPU_ROLE_REPEAT];
    if (intrinsic->lanes == LANES_COUNT || is_dense(intrinsic)) {
        Value *count = intrinsic->lanes == LANES_COUNT
                           ? intrinsic->mask[0]
                           : ir_with(b, OP_MUL, repeats, intrinsic_lanes(intrinsic));
        lower_row(&(Row){l, intrinsic, ir_int(b, 0), count});
        return;
    }
    Value *repeat = begin_trips(l, repeats);
    lower_row(&(Row){l, intrinsic, repeat, intrinsic_last_lanes(b, intrinsic)});
    end_trips(l, repeat);
}

// The lane of an extreme is stored as the raw bits of an integer.
static void write_extreme(Lowering *l, const Intrinsic *intrinsic, Site dst, Value *extreme,
                          Value *lane) {
    Builder *b = l->b;
    NpuOrder order = (NpuOrder)intrinsic->numbers[NPU_ROLE_MODE]->constant.i;
    Type type = extreme->type;
    Value *index = ir_bitcast(b, ir_cast(b, lane, unsigned_like(type), ROUND_TRUNC), type);
    bool value_first = order == NPU_VALUE_INDEX || order == NPU_ONLY_VALUE;
    write_run(l, dst, NULL, value_first ? extreme : index);
    if (intrinsic_group(intrinsic).width == 2)
        write_run(l, site_ahead(b, dst, ir_int(b, 1)), NULL,
                  value_first               ? index
                  : order == NPU_ONLY_INDEX ? ir_number(b, type, 0)
                                            : extreme);
}

// `first` is the group's first lane. A group whose lanes are all off leaves its result alone.
static void reduce_group(const Row *row, Value *first, Site dst) {
    Builder *b = row->l->b;
    const Intrinsic *intrinsic = row->intrinsic;
    NpuOp op = intrinsic->opcode.op;
    Type type = intrinsic->opcode.type;
    Op combine = op == NPU_VCMAX || op == NPU_VCGMAX   ? OP_MAX
                 : op == NPU_VCMIN || op == NPU_VCGMIN ? OP_MIN
                                                       : OP_ADD;
    Value *numbers = ir_iota(b, row->count);
    Value *on = lanes_on(b, intrinsic, ir_add(b, numbers, first));
    Value *lanes = ir_cast(b, read_lanes(row, SITE_SRC0, first), TYPE_F32, ROUND_TRUNC);
    if (on)
        lanes = ir_select(b, on, lanes, ir_const(b, TYPE_F32, fold_identity(combine, TYPE_F32)));
    Value *total = ir_reduce(b, combine, lanes, 1);
    Value *result = ir_cast(b, total, type, ROUND_TRUNC);
    if (op == NPU_VCADD && type == TYPE_F16) { // finite sums stop at the largest f16
        Value *limited = ir_with(b, OP_MAX, ir_with(b, OP_MIN, total, 65504), -65504);
        Value *is_finite = ir_with(b, OP_EQ, ir_sub(b, total, total), 0);
        result = ir_select(b, is_finite, ir_cast(b, limited, type, ROUND_TRUNC), result);
    }
    if (npu_op_table[op].form != NPU_FORM_REDUCE_EXTREME) {
        Value *any = on ? ir_reduce(b, OP_MAX, on, 1) : NULL;
        write_run(row->l, dst, NULL,
                  any ? ir_select(b, any, result, read_run(row->l, dst, NULL)) : result);
        return;
    }
    Value *found =
        ir_binary(b, OP_OR, ir_binary(b, OP_EQ, lanes, total), ir_binary(b, OP_NE, lanes, lanes));
    found = on ? ir_binary(b, OP_AND, found, on) : found;
    write_extreme(row->l, intrinsic, dst, result,
                  ir_reduce(b, OP_MIN, ir_select(b, found, numbers, row->count), 1));
}

static void lower_reduction(Lowering *l, const Intrinsic *intrinsic) {
    Builder *b = l->b;
    ReductionGroup group = intrinsic_group(intrinsic);
    int all = intrinsic_lanes(intrinsic);
    Value *repeat = begin_trips(l, intrinsic_repeats(b, intrinsic));
    Value *lanes = intrinsic_last_lanes(b, intrinsic);
    if (intrinsic->lanes == LANES_COUNT)
        lanes = ir_min(b, ir_sub(b, intrinsic->mask[0], ir_with(b, OP_MUL, repeat, all)),
                       ir_int(b, all));
    Value *index = begin_trips(l, ir_ceil_div(b, lanes, ir_int(b, group.lanes)));
    Value *first = ir_with(b, OP_MUL, index, group.lanes);
    int groups = all / group.lanes;
    Value *earlier =
        ir_with(b, OP_MUL, ir_mul(b, repeat, intrinsic->numbers[NPU_ROLE_DST_REPEAT]), groups);
    Row row = {l, intrinsic, repeat, ir_min(b, ir_sub(b, lanes, first), ir_int(b, group.lanes))};
    reduce_group(&row, first,
                 site_ahead(b, intrinsic->sites[SITE_DST],
                            ir_with(b, OP_MUL, ir_add(b, earlier, index), group.width)));
    end_trips(l, index);
    end_trips(l, repeat);
}

static void lower_transpose(Lowering *l, const Intrinsic *intrinsic) {
    Value *zero = ir_int(l->b, 0);
    Value *one = ir_int(l->b, 1);
    Value *side = ir_int(l->b, 16);
    Shape square = {2, {side, side}};
    Value *turned =
        read_elements(l, intrinsic->sites[SITE_SRC0], &square, (Index){zero, {one, side}});
    write_elements(l, intrinsic->sites[SITE_DST], &square, (Index){zero, {side, one}}, turned);
}

void lower_intrinsic(Lowering *l, const Intrinsic *intrinsic) {
    NpuOp op = intrinsic->opcode.op;
    if (intrinsic_moves(op))
        lower_move(l, intrinsic);
    else if (intrinsic_reduces(op))
        lower_reduction(l, intrinsic);
    else if (op == NPU_VTRANSPOSE)
        lower_transpose(l, intrinsic);
    else if (npu_op_table[op].pipe == NPU_PIPE_V)
        lower_lane_wise(l, intrinsic);
}
