// An instruction that the author has named, with the settings that it depends on.
#include "compiler/ir/intrinsic.h"
#include "compiler/npu/select/move.h"
#include "compiler/npu/select/selector.h"
#include "compiler/npu/select/sweep.h"

static Operand address_of(const Selector *s, Site site) {
    Machine *m = s->m;
    const Value *memory = site.memory;
    const Tile *held = &form_of(s, memory)->dense;
    Number *offset = number_of(s, site.offset);
    if (memory->op == OP_BUFFER)
        offset = plus(m, held->offset, offset);
    return (Operand){.buffer = memory->op == OP_BUFFER ? held->buffer : m->tensors[memory->slot],
                     .number = scaled(m, offset, type_bytes(memory->type))};
}

static void set_lanes(const Selector *s, const Intrinsic *intrinsic) {
    Machine *m = s->m;
    switch (intrinsic->lanes) {
    case LANES_ALL:
        reset_mask(m);
        break;
    case LANES_COUNT:
        set_count_mode(m, number_of(s, intrinsic->mask[0]));
        break;
    case LANES_FIRST:
        set_bit_mode(m);
        set_first_lanes(m, number_of(s, intrinsic->mask[0]));
        break;
    case LANES_BITS:
        set_bit_mode(m);
        set_mask(m, number_of(s, intrinsic->mask[1]), number_of(s, intrinsic->mask[0]));
        break;
    }
}

static void set_padding(Machine *m, Type type, Number *filler) {
    if (type_is(type, KIND_FLOAT)) {
        Type bits = type_bytes(type) == 2 ? TYPE_U16 : TYPE_U32;
        filler = compute(m, npu_conversion(NPU_BITCAST, bits, type, NPU_ROUND_PLAIN), filler, NULL,
                         NULL);
    }
    emit_npu(m, npu_opcode(NPU_SET_MOV_PAD_VAL, TYPE_NONE), &(Operand){.number = filler}, 1);
}

// A block for the compare register: the scalar of a vsel, or else the address of its bits.
static Tile stage_choice(Machine *m, Type type, Number *scalar, Operand bits) {
    if (!scalar) {
        type = TYPE_U32;
        scalar = plus(m, bits.number, constant(m, bits.buffer->address));
    }
    m->name = "choice";
    Tile block = tile_vector(m, type, constant(m, elements_in_block(type)));
    fill_tile(m, &block, scalar);
    return block;
}

static void begin_choice(const Selector *s, const Intrinsic *choice, Roles *roles) {
    Machine *m = s->m;
    Operand bits = address_of(s, choice->sites[SITE_BITS]);
    Tile block = stage_choice(m, choice->opcode.type, roles->of[NPU_ROLE_SCALAR].number, bits);
    Operand staged = tile_start(m, &block);
    if (!choice->sites[SITE_SRC1].memory)
        roles->of[NPU_ROLE_SRC1] = bits;
    begin_step(m);
    emit_npu(m, npu_opcode(NPU_SET_CMPMASK, TYPE_NONE), &staged, 1);
    emit_barrier(m, NPU_PIPE_V);
    note_touch(m, bits.buffer, false);
}

void select_intrinsic(const Selector *s, const Value *value) {
    Machine *m = s->m;
    const Intrinsic *intrinsic = value->intrinsic;
    NpuOp op = intrinsic->opcode.op;
    Roles roles = {0};
    for (NpuRole role = 0; role < NPU_ROLE_COUNT; role++)
        if (intrinsic->numbers[role])
            roles.of[role].number = number_of(s, intrinsic->numbers[role]);
    if (!intrinsic->sites[SITE_DST].memory) {
        if (npu_op_table[op].form == NPU_FORM_FLAG)
            check_event(s, value);
        emit_roles(m, intrinsic->opcode, &roles);
        return;
    }
    for (int site = 0; site < SITE_BITS; site++)
        if (intrinsic->sites[site].memory)
            roles.of[NPU_ROLE_DST + site] = address_of(s, intrinsic->sites[site]);
    if (op == NPU_VSEL)
        begin_choice(s, intrinsic, &roles);
    else
        begin_step(m);
    if (npu_op_table[op].mask != NPU_MASK_IGNORED)
        set_lanes(s, intrinsic);
    if (intrinsic_moves(op) && intrinsic->numbers[NPU_ROLE_SCALAR])
        set_padding(m, intrinsic->numbers[NPU_ROLE_SCALAR]->type, roles.of[NPU_ROLE_SCALAR].number);
    emit_roles(m, intrinsic->opcode, &roles);
    for (int site = 0; site < SITE_COUNT; site++) {
        const Value *memory = intrinsic->sites[site].memory;
        if (memory && memory->storage && memory->storage->position == POSITION_NONE)
            note_overrun(s, memory->storage, s->survey.reaches[value->id].ends[site],
                         site == SITE_DST);
    }
    end_step(m);
}
