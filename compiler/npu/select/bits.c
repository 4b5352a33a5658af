#include "compiler/npu/select/bits.h"

#include "compiler/npu/select/move.h"
#include "compiler/npu/select/sweep.h"

#include <sys/param.h>

enum {
    WORD_BITS = 16,
    MAX_LANES = NPU_REPEAT_BYTES / 2,
    COMPARE_BATCH = 252, // repeats whose bits fill whole blocks
};

static Tile new_bits(Machine *m, const Tile *dense) {
    Number *places = rounded_up(m, tile_flat(m, dense).columns, MAX_LANES);
    return tile_vector(m, TYPE_U16, divided(m, places, WORD_BITS));
}

// A comparison has no mask, so it reads to the end of its last repeat.
static Tile compare(Machine *m, NpuOp op, const Tile *a, const Tile *b, Number *scalar) {
    Tile bits = new_bits(m, a);
    int lanes = NPU_REPEAT_BYTES / type_bytes(a->type);
    Number *places = tile_flat(m, a).columns;
    begin_step(m);
    set_bit_mode(m);
    Pieces batch = begin_batches(m, divided_up(m, places, lanes), constant(m, COMPARE_BATCH));
    Number *zero = constant(m, 0);
    Roles roles = {.of = {[NPU_ROLE_DST] = tile_address(m, &bits, zero,
                                                        scaled(m, batch.begin, lanes / WORD_BITS)),
                          [NPU_ROLE_DST_BLOCK].number = constant(m, 1),
                          [NPU_ROLE_DST_REPEAT].number = constant(m, NPU_REPEAT_BLOCKS),
                          [NPU_ROLE_SCALAR].number = scalar,
                          [NPU_ROLE_REPEAT].number = batch.size}};
    const Tile *sources[] = {a, b};
    for (int i = 0; i < COUNT_OF(sources) && sources[i]; i++) {
        const Tile *tile = sources[i];
        roles.of[NPU_ROLE_SRC0 + i] = tile_address(m, tile, zero, scaled(m, batch.begin, lanes));
        if (tile->in_blocks)
            continue;
        roles.of[NPU_ROLE_SRC0_BLOCK + i].number = constant(m, 1);
        roles.of[NPU_ROLE_SRC0_REPEAT + i].number = constant(m, NPU_REPEAT_BLOCKS);
        tile->buffer->slack = MAX(tile->buffer->slack, NPU_REPEAT_BYTES);
    }
    emit_roles(m, npu_opcode(op, a->type), &roles);
    end_pieces(m, &batch);
    end_step(m);
    return bits;
}

Tile compare_tiles(Machine *m, NpuOp op, const Tile *a, const Tile *b) {
    return compare(m, op, a, b, NULL);
}

Tile compare_with_scalar(Machine *m, NpuOp op, const Tile *a, Number *scalar) {
    return compare(m, op, a, NULL, scalar);
}

Tile uniform_bits(Machine *m, const Tile *dense, Number *truth) {
    Tile bits = new_bits(m, dense);
    fill_tile(m, &bits, scaled(m, truth, UINT16_MAX));
    return bits;
}

// The address of the bits reaches vsel through UB and the compare register.
void choose_lanes(Machine *m, const Tile *dst, const Tile *bits, const Tile *a, const Tile *b) {
    Tile pointer = tile_vector(m, TYPE_U32, constant(m, elements_in_block(TYPE_U32)));
    begin_step(m);
    set_count_mode(m, pointer.columns);
    Roles roles = {.of = {[NPU_ROLE_DST] = tile_start(m, &pointer),
                          [NPU_ROLE_SCALAR] = tile_start(m, bits),
                          [NPU_ROLE_REPEAT].number = constant(m, 1),
                          [NPU_ROLE_DST_BLOCK].number = constant(m, 1),
                          [NPU_ROLE_DST_REPEAT].number = constant(m, NPU_REPEAT_BLOCKS)}};
    emit_roles(m, npu_opcode(NPU_VECTOR_DUP, TYPE_U32), &roles);
    end_step(m);

    begin_step(m);
    emit_npu(m, npu_opcode(NPU_SET_CMPMASK, TYPE_NONE), &roles.of[NPU_ROLE_DST], 1);
    emit_barrier(m, NPU_PIPE_V);
    note_touch(m, bits->buffer, false);
    sweep(m, &(Sweep){.opcode = npu_opcode(NPU_VSEL, dst->type),
                      .dst = dst,
                      .a = a,
                      .b = b,
                      .mode = NPU_SELECT_TENSORS});
    end_step(m);
}

static Number *half(Machine *m, double value) {
    return typed_constant(m, TYPE_F16, scalar_from_double(TYPE_F16, value));
}

Tile bits_from_bytes(Machine *m, const Tile *bytes) {
    Tile numbers = tile_as(m, bytes, TYPE_U8);
    Tile halves = tile_like(m, bytes, TYPE_F16);
    sweep_conversion(m, &halves, &numbers, NPU_ROUND_PLAIN);
    return compare_with_scalar(m, NPU_VCMPVS_GT, &halves, half(m, 0));
}

void bytes_from_bits(Machine *m, const Tile *bytes, const Tile *bits) {
    Tile numbers = tile_as(m, bytes, TYPE_U8);
    Tile halves = tile_like(m, bytes, TYPE_F16);
    Tile one = block_of(m, &halves, half(m, 1));
    Tile zero = block_of(m, &halves, half(m, 0));
    choose_lanes(m, &halves, bits, &one, &zero);
    sweep_conversion(m, &numbers, &halves, NPU_ROUND_PLAIN);
}
