#include "compiler/ir/intrinsic.h"

#include "compiler/ir/prove.h"

#include <sys/param.h>

const char *const queue_action_names[] = {"alloc", "enque", "deque", "free"};

bool intrinsic_moves(NpuOp op) {
    return npu_operand_index(op, NPU_ROLE_LENGTH) >= 0;
}

// Rather than blocks.
static bool moves_bytes(NpuOp op) {
    NpuForm form = npu_op_table[op].form;
    return form == NPU_FORM_LOAD_BYTES || form == NPU_FORM_STORE_BYTES;
}

bool intrinsic_compares(NpuOp op) {
    return npu_op_table[op].mask == NPU_MASK_WHOLE && op != NPU_VBRCB;
}

bool intrinsic_reduces(NpuOp op) {
    NpuForm form = npu_op_table[op].form;
    return form == NPU_FORM_REDUCE || form == NPU_FORM_REDUCE_SUM ||
           form == NPU_FORM_REDUCE_EXTREME;
}

int intrinsic_lanes(const Intrinsic *intrinsic) {
    NpuOpcode opcode = intrinsic->opcode;
    return NPU_REPEAT_BYTES / MAX(type_bytes(opcode.type), type_bytes(opcode.source));
}

Value *intrinsic_repeats(Builder *b, const Intrinsic *intrinsic) {
    return intrinsic->lanes == LANES_COUNT
               ? ir_ceil_div(b, intrinsic->mask[0], ir_int(b, intrinsic_lanes(intrinsic)))
               : intrinsic->numbers[NPU_ROLE_REPEAT];
}

static Value *less_one(Builder *b, Value *count) {
    return ir_sub(b, count, ir_int(b, 1));
}

Value *intrinsic_last_lanes(Builder *b, const Intrinsic *intrinsic) {
    Value *all = ir_int(b, intrinsic_lanes(intrinsic));
    if (intrinsic->lanes == LANES_COUNT)
        return ir_sub(b, intrinsic->mask[0],
                      ir_mul(b, less_one(b, intrinsic_repeats(b, intrinsic)), all));
    if (intrinsic->lanes != LANES_BITS)
        return intrinsic->lanes == LANES_FIRST ? intrinsic->mask[0] : all;
    int count = 0;
    for (int word = 0; word < 2; word++)
        if (intrinsic->mask[word]->constant.i)
            count = 64 * (word + 1) - __builtin_clzll((uint64_t)intrinsic->mask[word]->constant.i);
    return ir_int(b, count);
}

ReductionGroup intrinsic_group(const Intrinsic *intrinsic) {
    NpuOpcode opcode = intrinsic->opcode;
    NpuForm form = npu_op_table[opcode.op].form;
    if (form == NPU_FORM_REDUCE)
        return (ReductionGroup){opcode.op == NPU_VCPADD ? 2 : elements_in_block(opcode.type), 1};
    const Value *order = intrinsic->numbers[NPU_ROLE_MODE];
    int width = !order || ir_is(order, NPU_ONLY_VALUE) ? 1
                : ir_is(order, NPU_ONLY_INDEX)         ? 4 / type_bytes(opcode.type)
                                                       : 2;
    return (ReductionGroup){intrinsic_lanes(intrinsic), width};
}

Bursts intrinsic_bursts(Builder *b, const Intrinsic *intrinsic, int site) {
    Value *const *numbers = intrinsic->numbers;
    const Value *memory = intrinsic->sites[site].memory;
    Value *block = ir_int(b, elements_in_block(memory->type));
    Value *size = ir_int(b, type_bytes(memory->type));
    Value *gap = numbers[site == SITE_DST ? NPU_ROLE_DST_GAP : NPU_ROLE_SRC_GAP];
    bool in_bytes = moves_bytes(intrinsic->opcode.op);
    Value *payload = intrinsic->lanes == LANES_COUNT ? intrinsic->mask[0]
                     : in_bytes ? ir_binary(b, OP_DIV, numbers[NPU_ROLE_LENGTH], size)
                                : ir_mul(b, numbers[NPU_ROLE_LENGTH], block);
    if (!in_bytes)
        return (Bursts){payload, payload, ir_add(b, payload, ir_mul(b, gap, block))};
    if (memory->op == OP_TENSOR)
        return (Bursts){payload, payload, ir_add(b, payload, ir_binary(b, OP_DIV, gap, size))};
    Value *padded = payload;
    if (site == SITE_DST)
        padded =
            ir_add(b, payload, ir_add(b, numbers[NPU_ROLE_PAD_LEFT], numbers[NPU_ROLE_PAD_RIGHT]));
    Value *filled = ir_mul(b, ir_ceil_div(b, padded, block), block);
    return (Bursts){payload, site == SITE_DST ? filled : payload,
                    ir_add(b, filled, ir_mul(b, gap, block))};
}

// `rows` runs of which the last has `last` elements, or 0 if `rows` or `width` is.
static Value *span_of(Builder *b, Value *rows, Value *pitch, Value *last, Value *width) {
    Value *span = ir_add(b, ir_mul(b, less_one(b, rows), pitch), last);
    Value *const counts[] = {rows, span == width ? NULL : width};
    for (int i = 0; i < 2; i++)
        if (counts[i] && !prove_gap(b->kernel, NULL, 1, counts[i]))
            span = ir_select(b, ir_binary(b, OP_GT, counts[i], ir_int(b, 0)), span, ir_int(b, 0));
    return span;
}

static Value *reach_of_strides(Builder *b, const Intrinsic *intrinsic, int site) {
    Value *block = ir_int(b, elements_in_block(intrinsic->sites[site].memory->type));
    Value *lanes = intrinsic_last_lanes(b, intrinsic);
    Value *stride = intrinsic->numbers[NPU_ROLE_DST_BLOCK + site];
    Value *last = lanes;
    if (stride && !ir_is(stride, 1)) {
        Value *gaps = ir_mul(b, ir_binary(b, OP_DIV, less_one(b, lanes), block), block);
        last = ir_max(b, ir_add(b, lanes, ir_mul(b, gaps, less_one(b, stride))),
                      ir_min(b, lanes, block));
    }
    return span_of(b, intrinsic->numbers[NPU_ROLE_REPEAT],
                   ir_mul(b, intrinsic->numbers[NPU_ROLE_DST_REPEAT + site], block), last, lanes);
}

// A site that has `width` elements for each `group` lanes, with repeats `pitch` of those apart.
static Value *reach_of_groups(Builder *b, const Intrinsic *intrinsic, ReductionGroup group,
                              Value *pitch) {
    Value *size = ir_int(b, group.lanes);
    Value *width = ir_int(b, group.width);
    if (intrinsic->lanes == LANES_COUNT)
        return ir_mul(b, ir_ceil_div(b, intrinsic->mask[0], size), width);
    Value *lanes = intrinsic_last_lanes(b, intrinsic);
    Value *each = ir_int(b, intrinsic_lanes(intrinsic) / group.lanes * group.width);
    return span_of(b, intrinsic->numbers[NPU_ROLE_REPEAT], ir_mul(b, pitch, each),
                   ir_mul(b, ir_ceil_div(b, lanes, size), width), lanes);
}

Value *intrinsic_reach(Builder *b, const Intrinsic *intrinsic, int site) {
    NpuOp op = intrinsic->opcode.op;
    Value *one = ir_int(b, 1);
    if (intrinsic_moves(op)) {
        Bursts bursts = intrinsic_bursts(b, intrinsic, site);
        bool is_padded = intrinsic->numbers[NPU_ROLE_SCALAR] != NULL;
        return span_of(b, intrinsic->numbers[NPU_ROLE_REPEAT], bursts.pitch, bursts.length,
                       is_padded ? bursts.payload : bursts.length);
    }
    if (op == NPU_VTRANSPOSE)
        return ir_int(b, 16 * 16);
    if (op == NPU_VGATHER && site != SITE_DST)
        return site == SITE_SRC0 ? reach_of_groups(b, intrinsic, (ReductionGroup){1, 1}, one)
                                 : NULL;
    if (op == NPU_VBRCB && site == SITE_SRC0)
        return ir_mul(b, intrinsic->numbers[NPU_ROLE_REPEAT], ir_int(b, NPU_REPEAT_BLOCKS));
    if (site == SITE_BITS || (site == SITE_DST && intrinsic_compares(op)))
        return reach_of_groups(b, intrinsic, (ReductionGroup){8, 1}, one);
    if (site == SITE_DST && intrinsic_reduces(op))
        return reach_of_groups(b, intrinsic, intrinsic_group(intrinsic),
                               intrinsic->numbers[NPU_ROLE_DST_REPEAT]);
    return intrinsic->lanes == LANES_COUNT ? intrinsic->mask[0]
                                           : reach_of_strides(b, intrinsic, site);
}
