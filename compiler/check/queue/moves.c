// data_copy and data_copy_pad, with a count or in bursts.
#include "compiler/check/queue/instructions.h"
#include "compiler/ir/prove.h"

static const char *const site_names[SITE_COUNT] = {"dst", "src"};

static bool is_given(const Call *call, const char *parameter) {
    return call_argument(call, parameter).kind != ITEM_NONE;
}

static bool read_sites(Checker *c, const Call *call, Intrinsic *move) {
    bool fine = as_site(c, call, "dst", &move->sites[SITE_DST]);
    if (!as_site(c, call, "src", &move->sites[SITE_SRC0]) || !fine)
        return false;
    const Value *dst = move->sites[SITE_DST].memory;
    const Value *src = move->sites[SITE_SRC0].memory;
    bool has_bursts = is_given(call, "bursts") || is_given(call, "length") ||
                      is_given(call, "src_gap") || is_given(call, "dst_gap");
    if (dst->type != src->type)
        fail(c, call->span, "%s converts nothing, but this is from %s to %s; use vconv on chip",
             call->builtin->name, type_name(src->type), type_name(dst->type));
    else if (!dst->storage && !src->storage)
        fail(c, call->span, "the A2 has no move from tensor to tensor; go through a buffer");
    else if (is_given(call, "count") ? has_bursts : !is_given(call, "length"))
        fail(c, call->span, "%s takes either a count, or a `length` with `bursts` and gaps",
             call->builtin->name);
    else
        return true;
    return false;
}

static bool read_numbers(Checker *c, const Call *call, Intrinsic *move) {
    bool fine = true;
    for (const NpuOperandInfo *operand = npu_op_table[move->opcode.op].operands;
         operand->kind != NPU_OPERAND_END; operand++) {
        if (operand->kind != NPU_OPERAND_INTEGER || operand->role == NPU_ROLE_NONE)
            continue;
        move->numbers[operand->role] =
            as_operand(c, call, operand->name, operand->min, operand->max,
                       ir_int(c->b, operand->role == NPU_ROLE_REPEAT));
        fine &= move->numbers[operand->role] != NULL;
    }
    move->lanes = is_given(call, "count") ? LANES_COUNT : LANES_ALL;
    if (move->lanes == LANES_COUNT)
        move->mask[0] = as_operand(c, call, "count", 0, NPU_UB_BYTES, NULL);
    return fine && (move->lanes != LANES_COUNT || move->mask[0]);
}

Item builtin_data_copy(Checker *c, const Call *call) {
    Intrinsic move = {0};
    if (!read_sites(c, call, &move))
        return POISON;
    const Value *dst = move.sites[SITE_DST].memory;
    move.opcode = npu_opcode(!dst->storage                           ? NPU_COPY_UBUF_TO_GM
                             : move.sites[SITE_SRC0].memory->storage ? NPU_COPY_UBUF_TO_UBUF
                                                                     : NPU_COPY_GM_TO_UBUF,
                             TYPE_NONE);
    if (!read_numbers(c, call, &move))
        return POISON;
    if (move.lanes == LANES_COUNT) {
        int block = elements_in_block(dst->type);
        warn_of_dropped(c, call, move.mask[0], block, "; data_copy_pad moves them all");
        move.numbers[NPU_ROLE_LENGTH] = ir_binary(c->b, OP_DIV, move.mask[0], ir_int(c->b, block));
        if (!prove_multiple(c->b->kernel, move.mask[0], block))
            move.mask[0] = ir_mul(c->b, move.numbers[NPU_ROLE_LENGTH], ir_int(c->b, block));
    }
    return issue(c, call, &move, site_names);
}

static bool check_whole_elements(Checker *c, const Call *call, const char *parameter, Value *bytes,
                                 int size) {
    Message message = {arena_printf(c->arena, "%s is %%d bytes, which is not whole elements of %d",
                                    parameter, size),
                       {bytes},
                       1};
    Value *rest = ir_binary(c->b, OP_MOD, bytes, ir_int(c->b, size));
    return prove_multiple(c->b->kernel, bytes, size) ||
           demand(c, call_argument(call, parameter).span,
                  ir_binary(c->b, OP_EQ, rest, ir_int(c->b, 0)), &message);
}

static bool read_padding(Checker *c, const Call *call, Intrinsic *move) {
    const Value *dst = move->sites[SITE_DST].memory;
    if (!is_given(call, "pad_left") && !is_given(call, "pad_right") && !is_given(call, "pad_value"))
        return true;
    if (!dst->storage || type_bytes(dst->type) > 4) {
        fail(c, call->span, "only a load of elements of up to 32 bits can be padded");
        return false;
    }
    Value **numbers = move->numbers;
    Value *zero = ir_int(c->b, 0);
    int block = elements_in_block(dst->type);
    Item value = is_given(call, "pad_value") ? call_argument(call, "pad_value") : int_item(0);
    numbers[NPU_ROLE_PAD_LEFT] = as_operand(c, call, "pad_left", 0, block, zero);
    numbers[NPU_ROLE_PAD_RIGHT] = as_operand(c, call, "pad_right", 0, block, zero);
    numbers[NPU_ROLE_SCALAR] = as_scalar(c, value, dst->type, "pad_value");
    return numbers[NPU_ROLE_PAD_LEFT] && numbers[NPU_ROLE_PAD_RIGHT] && numbers[NPU_ROLE_SCALAR];
}

Item builtin_data_copy_pad(Checker *c, const Call *call) {
    Intrinsic move = {0};
    if (!read_sites(c, call, &move))
        return POISON;
    const Value *dst = move.sites[SITE_DST].memory;
    if (dst->storage && move.sites[SITE_SRC0].memory->storage)
        return fail(c, call->span, "data_copy_pad moves to or from a tensor; on chip, use vcopy");
    int size = type_bytes(dst->type);
    NpuOp narrowest = dst->storage ? NPU_COPY_GM_TO_UBUF_ALIGN_B8 : NPU_COPY_UBUF_TO_GM_ALIGN_B8;
    move.opcode = npu_opcode(narrowest + (size >= 2) + (size >= 4), TYPE_NONE);
    if (!read_numbers(c, call, &move) || !read_padding(c, call, &move))
        return POISON;
    Value **length = &move.numbers[NPU_ROLE_LENGTH];
    if (move.lanes == LANES_COUNT)
        *length = ir_mul(c->b, move.mask[0], ir_int(c->b, size));
    if (!check_whole_elements(c, call, "length", *length, size) ||
        !check_whole_elements(c, call, dst->storage ? "src_gap" : "dst_gap",
                              move.numbers[dst->storage ? NPU_ROLE_SRC_GAP : NPU_ROLE_DST_GAP],
                              size))
        return POISON;
    return issue(c, call, &move, site_names);
}
