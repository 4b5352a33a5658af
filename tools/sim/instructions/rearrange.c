// Instructions that move elements about within UB without changing them.
#include "tools/sim/instructions/execute.h"
#include "tools/sim/instructions/footprint.h"

#include <string.h>

typedef struct {
    SimCore *core;
    const SimCommand *command;
    const SimMirror *mirror; // may be null
    // Where the elements are. Offsets and bits that steer them are always the core's own.
    uint8_t *ub;
    uint8_t *compare_register;
    SimAccess dst;
    SimAccess src;
    int size; // of an element
    uint8_t *out;
    uint8_t *spare;
} Move;

static void copy_element(uint8_t *to, const uint8_t *from, int size) {
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 2)
        memcpy(to, from, 2);
    else
        *to = *from;
}

static bool has_bit(const uint8_t *bits, int64_t lane) {
    return (bits[lane / 8] >> lane % 8 & 1) != 0;
}

static bool reach(const Move *move, const SimAccess *access, int alignment) {
    return footprint_check(move->core, move->command, access, alignment) &&
           (!move->mirror || move->mirror->reach(move->mirror->state, access));
}

static bool reach_bytes(const Move *move, const NpuRegion *region, int64_t address, int64_t bytes,
                        bool writes, int alignment) {
    SimAccess access = access_of_bytes(move->core->ub, region, address, bytes, writes);
    return reach(move, &access, alignment);
}

static SimAccess elements_of(const Move *move, SimAccess access) {
    access.memory =
        access.memory == move->core->compare_register ? move->compare_register : move->ub;
    return access;
}

static bool copy(const Move *move) {
    bool at_once = access_in_place(&move->dst, 0, move->dst.rows) &&
                   access_is_disjoint(&move->dst, &move->src);
    int64_t step = at_once ? move->dst.rows : 1;
    for (int64_t row = 0; row < move->dst.rows; row += step) {
        const uint8_t *packed = access_read(&move->src, row, step, move->spare);
        if (!access_in_place(&move->dst, row, step) && packed != move->spare)
            packed = memcpy(move->spare, packed, access_packed_bytes(&move->src, row, step));
        access_write(&move->dst, row, step, packed);
    }
    return true;
}

static bool broadcast(const Move *move) {
    for (int64_t row = 0; row < move->dst.rows; row++) {
        const uint8_t *elements = access_in_place(&move->src, row, 1);
        for (int at = 0; at < NPU_REPEAT_BYTES; at += move->size)
            copy_element(move->out + at, elements + at / NPU_BLOCK_BYTES * move->size, move->size);
        access_write(&move->dst, row, 1, move->out);
    }
    return true;
}

static bool gather(const Move *move) {
    const SimCommand *command = move->command;
    const SimAccess *offsets = &command->accesses[NPU_ROLE_SRC0];
    uint64_t base = (uint64_t)command_int(command, NPU_ROLE_SRC1);
    const NpuRegion *table = command->bases[NPU_ROLE_SRC1];
    int64_t begin = table ? table->address : 0;
    int64_t last = begin + (table ? table->bytes : NPU_UB_BYTES) - move->size;
    for (int64_t row = 0; row < move->dst.rows; row++) {
        const uint8_t *packed = access_read(offsets, row, 1, move->spare);
        for (int64_t lane = 0; lane * move->size < access_row_bytes(&move->dst, row); lane++) {
            if (move->dst.sparse && !mask_has(&move->dst.mask, lane))
                continue;
            uint32_t offset;
            memcpy(&offset, packed + lane * sizeof offset, sizeof offset);
            int64_t at = (int64_t)(base + offset);
            bool plainly_fine =
                !move->mirror && at >= begin && at <= last && (at & (move->size - 1)) == 0;
            if (!plainly_fine && !reach_bytes(move, table, at, move->size, false, move->size))
                return false;
            copy_element(move->out + lane * move->size, move->ub + at, move->size);
        }
        access_write(&move->dst, row, 1, move->out);
    }
    return true;
}

// The bits that a `vsel` chooses by, in UB or in the compare register.
static SimAccess select_bits(SimCore *core, const SimCommand *command) {
    NpuSelectMode mode = (NpuSelectMode)command_int(command, NPU_ROLE_MODE);
    const SimAccess *lanes = &command->accesses[NPU_ROLE_SRC0];
    if (mode == NPU_SELECT_SCALAR)
        return command->accesses[NPU_ROLE_SRC1];
    if (mode == NPU_SELECT_TENSORS)
        return footprint_bits(lanes, core->ub, NULL,
                              scalar_load(TYPE_U32, core->compare_register, 0).i);
    SimAccess bits = footprint_bits(lanes, core->compare_register, NULL, 0);
    bits.row_stride = 0;
    return bits;
}

static bool choose(const Move *move) {
    SimCore *core = move->core;
    NpuSelectMode mode = (NpuSelectMode)command_int(move->command, NPU_ROLE_MODE);
    SimAccess bits = select_bits(core, move->command);
    if (mode == NPU_SELECT_TENSORS && !reach(move, &bits, NPU_BLOCK_BYTES))
        return false;
    SimAccess other = elements_of(move, move->command->accesses[NPU_ROLE_SRC1]);
    SimAccess doubts = elements_of(move, bits);
    int other_step = mode == NPU_SELECT_SCALAR ? 0 : move->size;
    for (int64_t row = 0; row < move->dst.rows; row++) {
        const uint8_t *chosen = access_in_place(&bits, row, 1);
        const uint8_t *a = access_read(&move->src, row, 1, move->spare);
        const uint8_t *b = mode == NPU_SELECT_SCALAR
                               ? move->compare_register
                               : access_read(&other, row, 1, move->spare + NPU_REPEAT_BYTES);
        int64_t lanes = access_row_bytes(&move->dst, row) / move->size;
        for (int64_t lane = 0; lane < lanes; lane++)
            copy_element(move->out + lane * move->size,
                         has_bit(chosen, lane) ? a + lane * move->size : b + lane * other_step,
                         move->size);
        for (int64_t lane = 0; move->mirror && lane < lanes; lane++)
            if (has_bit(access_in_place(&doubts, row, 1), lane))
                memset(move->out + lane * move->size, 0xFF, move->size);
        access_write(&move->dst, row, 1, move->out);
    }
    return true;
}

static bool compress(const Move *move) {
    static const uint8_t patterns[] = {0, 0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF};
    const SimCommand *command = move->command;
    const uint8_t *pattern = &patterns[command_int(command, NPU_ROLE_MODE)];
    uint64_t start = (uint64_t)command_int(command, NPU_ROLE_DST);
    int64_t total = 0;
    for (int64_t row = 0; row < move->src.rows; row++) {
        const uint8_t *lanes = access_read(&move->src, row, 1, move->spare);
        const uint8_t *bits =
            *pattern ? NULL : access_in_place(&command->accesses[NPU_ROLE_SRC1], row, 1);
        int64_t kept = 0;
        for (int64_t lane = 0; lane * move->size < move->src.row_bytes; lane++) {
            if (bits ? has_bit(bits, lane) : has_bit(pattern, lane % 8)) {
                copy_element(move->out + kept, lanes + lane * move->size, move->size);
                kept += move->size;
            }
        }
        if (!reach_bytes(move, command->bases[NPU_ROLE_DST], (int64_t)(start + total), kept, true,
                         total ? 1 : NPU_BLOCK_BYTES))
            return false;
        if (kept)
            memcpy(move->ub + start + total, move->out, kept);
        total += kept;
    }
    move->core->kept_count = total / move->size;
    return true;
}

// Element c of each of 16 blocks becomes row c of `out`.
static void transpose_blocks(const Move *move, const uint8_t *const *blocks, int columns) {
    for (int column = 0; column < columns; column++)
        for (int block = 0; block < SIM_LIST_BLOCKS; block++)
            copy_element(move->out + (column * SIM_LIST_BLOCKS + block) * move->size,
                         blocks[block] + column * move->size, move->size);
}

static bool transpose_tile(const Move *move) {
    const uint8_t *blocks[SIM_LIST_BLOCKS];
    for (int block = 0; block < SIM_LIST_BLOCKS; block++)
        blocks[block] = access_in_place(&move->src, 0, 1) + block * NPU_BLOCK_BYTES;
    transpose_blocks(move, blocks, SIM_LIST_BLOCKS);
    access_write(&move->dst, 0, 1, move->out);
    return true;
}

// The 16 blocks, or halves of blocks, that one side names in a repeat.
static bool find_listed(const Move *move, NpuRole role, int64_t repeat, int bytes,
                        uint8_t **found) {
    const SimCommand *command = move->command;
    int64_t strides = command_int(command, NPU_ROLE_REPEAT) == 1 ? 1 : repeat;
    int64_t shift = strides * command_int(command, NPU_ROLE_DST_REPEAT + role) * NPU_BLOCK_BYTES +
                    command_int(command, NPU_ROLE_DST_HALF + role) * bytes;
    for (int block = 0; block < SIM_LIST_BLOCKS; block++) {
        int64_t address = command->lists[role][block] + shift;
        if (!reach_bytes(move, NULL, address, bytes, role == NPU_ROLE_DST, bytes))
            return false;
        found[block] = move->ub + address;
    }
    return true;
}

static bool transpose_lists(const Move *move) {
    int bytes = move->size == 1 ? NPU_BLOCK_BYTES / 2 : NPU_BLOCK_BYTES;
    for (int64_t repeat = 0; repeat < command_int(move->command, NPU_ROLE_REPEAT); repeat++) {
        uint8_t *from[SIM_LIST_BLOCKS];
        uint8_t *to[SIM_LIST_BLOCKS];
        if (!find_listed(move, NPU_ROLE_SRC0, repeat, bytes, from) ||
            !find_listed(move, NPU_ROLE_DST, repeat, bytes, to))
            return false;
        transpose_blocks(move, (const uint8_t *const *)from, bytes / move->size);
        for (int block = 0; block < SIM_LIST_BLOCKS; block++)
            memcpy(to[block], move->out + block * bytes, bytes);
        move->core->steps += move->mirror ? 0 : SIM_LIST_BLOCKS;
    }
    return true;
}

static bool load_compare_register(const Move *move) {
    memcpy(move->compare_register, access_in_place(&move->src, 0, 1), SIM_COMPARE_BYTES);
    return true;
}

static bool (*const movers[NPU_OP_COUNT])(const Move *move) = {
    [NPU_COPY_UBUF_TO_UBUF] = copy,
    [NPU_VCOPY] = copy,
    [NPU_VBRCB] = broadcast,
    [NPU_VGATHER] = gather,
    [NPU_VSEL] = choose,
    [NPU_VREDUCEV2] = compress,
    [NPU_VTRANSPOSE] = transpose_tile,
    [NPU_SCATTER_VNCHWCONV_B8] = transpose_lists,
    [NPU_SCATTER_VNCHWCONV_B16] = transpose_lists,
    [NPU_SCATTER_VNCHWCONV_B32] = transpose_lists,
    [NPU_SET_CMPMASK] = load_compare_register,
};

bool is_rearrangement(NpuOp op) {
    return movers[op] != NULL;
}

bool execute_rearrangement(SimCore *core, const SimCommand *command, const SimMirror *mirror) {
    Move move = {.core = core,
                 .command = command,
                 .mirror = mirror,
                 .ub = mirror ? mirror->ub : core->ub,
                 .compare_register = mirror ? mirror->compare_register : core->compare_register,
                 .size = type_bytes(command->opcode.type),
                 .out = core->machine->spare[NPU_ROLE_DST],
                 .spare = core->machine->spare[NPU_ROLE_SRC0]};
    move.dst = elements_of(&move, command->accesses[NPU_ROLE_DST]);
    move.src = elements_of(&move, command->accesses[NPU_ROLE_SRC0]);
    bool idle = move.src.rows == 0 && movers[command->opcode.op] != transpose_lists &&
                command->opcode.op != NPU_VREDUCEV2;
    return idle || movers[command->opcode.op](&move);
}
