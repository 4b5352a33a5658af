#include "tools/sim/instructions/footprint.h"

#include "tools/sim/instructions/cube.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

// Which lanes an instruction acts on.
typedef struct {
    int64_t repeats;
    int64_t count;      // in a repeat, up to the last that is on
    int64_t last_count; // in the last repeat
    bool sparse;
    SimMask mask;
} Lanes;

bool footprint_place(SimCore *core, SimCommand *command, NpuRole role, SimAccess access,
                     int alignment) {
    access.region = command->bases[role];
    access.space = command->spaces[role];
    access.memory = access_in_gm(&access) ? core->machine->tensors[access.region->index].data
                                          : core->memories[access.space];
    access.address = command_int(command, role);
    access.writes = role == NPU_ROLE_DST;
    command->accesses[role] = access;
    return footprint_check(core, command, &access, alignment);
}

static bool place_bytes(SimCore *core, SimCommand *command, NpuRole role, int64_t bytes,
                        int alignment) {
    return footprint_place(core, command, role, dense_rows(1, bytes, bytes), alignment);
}

static bool describe_block_move(SimCore *core, SimCommand *command) {
    int64_t bytes = command_int(command, NPU_ROLE_LENGTH) * NPU_BLOCK_BYTES;
    for (NpuRole role = NPU_ROLE_DST; role <= NPU_ROLE_SRC0; role++) {
        const NpuRegion *base = command->bases[role];
        int64_t gap =
            command_int(command, role == NPU_ROLE_DST ? NPU_ROLE_DST_GAP : NPU_ROLE_SRC_GAP);
        int alignment = base && base->memory == NPU_MEMORY_GM ? (base->spec->type_bits + 7) / 8
                                                              : NPU_BLOCK_BYTES;
        SimAccess bursts =
            dense_rows(command_int(command, NPU_ROLE_REPEAT), bytes, bytes + gap * NPU_BLOCK_BYTES);
        if (!footprint_place(core, command, role, bursts, alignment))
            return false;
    }
    return true;
}

static bool describe_byte_move(SimCore *core, SimCommand *command, bool loads) {
    int size = type_bytes(command->opcode.type);
    int64_t bursts = command_int(command, NPU_ROLE_REPEAT);
    int64_t bytes = command_int(command, NPU_ROLE_LENGTH);
    int64_t left = command_int(command, NPU_ROLE_PAD_LEFT) * size;
    int64_t right = command_int(command, NPU_ROLE_PAD_RIGHT) * size;
    if (bytes % size)
        return sim_fail(core, command->instruction,
                        "length is %" PRId64 " bytes, which is not whole elements of %d", bytes,
                        size);
    if (MAX(left, right) > NPU_BLOCK_BYTES)
        return sim_fail(core, command->instruction, "padding is at most %d bytes on each side",
                        NPU_BLOCK_BYTES);
    command->operands[NPU_ROLE_SCALAR].i = core->settings.pad_bits;
    command->scalar_origin = loads ? core->settings.pad_origin : NULL;
    int64_t blocks = bytes ? divide_up(left + bytes + right, NPU_BLOCK_BYTES) : 0;
    int64_t gm_gap = command_int(command, loads ? NPU_ROLE_SRC_GAP : NPU_ROLE_DST_GAP);
    int64_t ub_gap = command_int(command, loads ? NPU_ROLE_DST_GAP : NPU_ROLE_SRC_GAP);
    SimAccess gm = dense_rows(bursts, bytes, bytes + gm_gap);
    SimAccess ub = dense_rows(bursts, loads ? blocks * NPU_BLOCK_BYTES : bytes,
                              (blocks + ub_gap) * NPU_BLOCK_BYTES);
    return footprint_place(core, command, loads ? NPU_ROLE_SRC0 : NPU_ROLE_DST, gm, 1) &&
           footprint_place(core, command, loads ? NPU_ROLE_DST : NPU_ROLE_SRC0, ub,
                           NPU_BLOCK_BYTES);
}

static Lanes lanes_of_bits(SimMask mask, int width, int64_t repeats) {
    if (width <= 64)
        mask = (SimMask){{mask.words[0] & UINT64_MAX >> (64 - width), 0}};
    int count = 0;
    for (int word = 0; word < 2; word++)
        if (mask.words[word])
            count = 64 * (word + 1) - __builtin_clzll(mask.words[word]);
    int on = __builtin_popcountll(mask.words[0]) + __builtin_popcountll(mask.words[1]);
    return (Lanes){count ? repeats : 0, count, count, on != count, mask};
}

static bool choose_lanes(SimCore *core, const SimCommand *command, Lanes *lanes) {
    NpuMaskUse use = command_info(command)->mask;
    int size = MAX(type_bytes(command->opcode.type), type_bytes(command->opcode.source));
    int width = NPU_REPEAT_BYTES / size;
    int64_t repeats = command_int(command, NPU_ROLE_REPEAT);
    const SimMask *mask = &core->settings.mask;
    if (!core->settings.count_mode) {
        bool obeys = use == NPU_MASK_LANES || use == NPU_MASK_EACH_REPEAT;
        *lanes = lanes_of_bits(obeys ? *mask : (SimMask){{UINT64_MAX, UINT64_MAX}}, width, repeats);
        return true;
    }
    if (use == NPU_MASK_WHOLE)
        return sim_fail(core, command->instruction,
                        "what this does in count mode is not published; use set_mask_norm first");
    int64_t count = (int64_t)mask->words[0];
    int64_t most = use == NPU_MASK_LANES ? (int64_t)UINT32_MAX : NPU_UB_BYTES / size;
    if (mask->words[1] != 0 || count < 0 || count > most)
        return sim_fail(core, command->instruction,
                        "in count mode the mask must be 0 and a count up to %" PRId64
                        ", not %" PRId64 " and %" PRId64,
                        most, (int64_t)mask->words[1], count);
    if (use == NPU_MASK_LANES)
        *lanes = (Lanes){.repeats = divide_up(count, width),
                         .count = MIN(count, width),
                         .last_count = (count - 1) % width + 1};
    else
        *lanes = (Lanes){.repeats = count ? repeats : 0, .count = count, .last_count = count};
    return true;
}

static SimAccess strided(const Lanes *lanes, int size, int64_t row_stride, int64_t block_stride) {
    return (SimAccess){.rows = lanes->repeats,
                       .row_stride = row_stride,
                       .block_stride = block_stride,
                       .row_bytes = lanes->count * size,
                       .last_bytes = lanes->last_count * size,
                       .lane_bytes = size,
                       .sparse = lanes->sparse,
                       .mask = lanes->mask};
}

// An operand with its own block and repeat strides.
static bool place_lanes(SimCore *core, SimCommand *command, NpuRole role, const Lanes *lanes) {
    int size = type_bytes(role == NPU_ROLE_DST ? command->opcode.type : command->opcode.source);
    SimAccess access =
        strided(lanes, size, command_int(command, NPU_ROLE_DST_REPEAT + role) * NPU_BLOCK_BYTES,
                command_int(command, NPU_ROLE_DST_BLOCK + role) * NPU_BLOCK_BYTES);
    if (role == NPU_ROLE_DST && access.block_stride == 0 && access.rows > 0 &&
        access.row_bytes > NPU_BLOCK_BYTES)
        return sim_fail(core, command->instruction, "a %s of 0 is undefined",
                        command_operand_name(command, NPU_ROLE_DST_BLOCK));
    return footprint_place(core, command, role, access, NPU_BLOCK_BYTES);
}

SimAccess footprint_bits(const SimAccess *lanes, uint8_t *memory, const NpuRegion *region,
                         int64_t address) {
    int64_t lanes_a_byte = 8 * lanes->lane_bytes;
    SimAccess bits =
        access_of_bytes(memory, region, address, divide_up(lanes->row_bytes, lanes_a_byte), false);
    bits.rows = lanes->rows;
    bits.row_stride = NPU_REPEAT_BYTES / lanes_a_byte;
    bits.last_bytes = divide_up(lanes->last_bytes, lanes_a_byte);
    return bits;
}

static bool place_bits(SimCore *core, SimCommand *command, NpuRole role) {
    SimAccess bits = footprint_bits(&command->accesses[NPU_ROLE_SRC0], NULL, NULL, 0);
    if (command->opcode.op == NPU_VREDUCEV2)
        bits.row_stride = command_int(command, NPU_ROLE_SRC1_REPEAT) * NPU_BLOCK_BYTES;
    return footprint_place(core, command, role, bits, NPU_BLOCK_BYTES);
}

int footprint_group_lanes(const SimCommand *command) {
    int size = type_bytes(command->opcode.type);
    if (command->opcode.op == NPU_VCPADD)
        return 2;
    return (command_info(command)->form == NPU_FORM_REDUCE ? NPU_BLOCK_BYTES : NPU_REPEAT_BYTES) /
           size;
}

// A group whose lanes are all off has no result.
static bool place_results(SimCore *core, SimCommand *command, const Lanes *lanes) {
    int size = type_bytes(command->opcode.type);
    int group = footprint_group_lanes(command);
    int groups = NPU_REPEAT_BYTES / size / group;
    if (command_info(command)->form == NPU_FORM_REDUCE_EXTREME) {
        NpuOrder order = (NpuOrder)command_int(command, NPU_ROLE_MODE);
        if (order != NPU_ONLY_VALUE)
            size = order == NPU_ONLY_INDEX ? (int)sizeof(uint32_t) : 2 * size;
    }
    Lanes results = {.repeats = lanes->repeats,
                     .count = divide_up(lanes->count, group),
                     .last_count = divide_up(lanes->last_count, group),
                     .sparse = lanes->sparse};
    for (int lane = 0; lanes->sparse && lane < lanes->count; lane++)
        results.mask.words[0] |= (uint64_t)mask_has(&lanes->mask, lane) << lane / group;
    int64_t stride = command_int(command, NPU_ROLE_DST_REPEAT) * groups * size;
    return footprint_place(core, command, NPU_ROLE_DST,
                           strided(&results, size, stride, NPU_BLOCK_BYTES),
                           MIN(groups * size, NPU_BLOCK_BYTES));
}

static bool describe_lane_wise(SimCore *core, SimCommand *command, const Lanes *lanes) {
    NpuForm form = command_info(command)->form;
    int bits = type_table[command->opcode.type].bits;
    if ((form == NPU_FORM_SHIFT_LEFT || form == NPU_FORM_SHIFT_RIGHT) &&
        command_int(command, NPU_ROLE_SCALAR) > bits)
        return sim_fail(core, command->instruction, "distance must be from 0 to %d", bits);
    if (command->opcode.op == NPU_VCONV_DEQ) {
        command->operands[NPU_ROLE_SCALAR] = core->settings.dequantise_scale;
        command->scalar_origin = core->settings.scale_origin;
    }
    if (form != NPU_FORM_DUPLICATE && !place_lanes(core, command, NPU_ROLE_SRC0, lanes))
        return false;
    if (form == NPU_FORM_SELECT && command_int(command, NPU_ROLE_MODE) == NPU_SELECT_SCALAR) {
        if (!place_bits(core, command, NPU_ROLE_SRC1))
            return false;
    } else if (form == NPU_FORM_SELECT || form == NPU_FORM_BINARY) {
        if (!place_lanes(core, command, NPU_ROLE_SRC1, lanes))
            return false;
    }
    bool compares = command_info(command)->mask == NPU_MASK_WHOLE;
    return compares ? place_bits(core, command, NPU_ROLE_DST)
                    : place_lanes(core, command, NPU_ROLE_DST, lanes);
}

static bool describe_vector(SimCore *core, SimCommand *command) {
    Lanes lanes = {0};
    if (!choose_lanes(core, command, &lanes))
        return false;
    int size = type_bytes(command->opcode.type);
    switch (command_info(command)->form) {
    case NPU_FORM_REDUCE:
    case NPU_FORM_REDUCE_SUM:
    case NPU_FORM_REDUCE_EXTREME:
        return place_lanes(core, command, NPU_ROLE_SRC0, &lanes) &&
               place_results(core, command, &lanes);
    case NPU_FORM_BROADCAST:
        return place_lanes(core, command, NPU_ROLE_DST, &lanes) &&
               footprint_place(
                   core, command, NPU_ROLE_SRC0,
                   dense_rows(lanes.repeats, NPU_REPEAT_BLOCKS * size, NPU_REPEAT_BLOCKS * size),
                   NPU_BLOCK_BYTES);
    case NPU_FORM_GATHER:
        command->operands[NPU_ROLE_DST_BLOCK].i = 1;
        return place_lanes(core, command, NPU_ROLE_DST, &lanes) &&
               footprint_place(core, command, NPU_ROLE_SRC0,
                               strided(&lanes, sizeof(uint32_t),
                                       NPU_REPEAT_BYTES / size * sizeof(uint32_t), NPU_BLOCK_BYTES),
                               NPU_BLOCK_BYTES);
    case NPU_FORM_COMPRESS:
        return place_lanes(core, command, NPU_ROLE_SRC0, &lanes) &&
               (command_int(command, NPU_ROLE_MODE) != 0 ||
                place_bits(core, command, NPU_ROLE_SRC1));
    default:
        return describe_lane_wise(core, command, &lanes);
    }
}

static bool take_lists(SimCore *core, SimCommand *command) {
    for (NpuRole role = NPU_ROLE_DST; role <= NPU_ROLE_SRC0; role++) {
        int64_t list = command_int(command, role);
        if (list % 2)
            return sim_fail(core, command->instruction, "%s must be an even list",
                            command_operand_name(command, role));
        memcpy(command->lists[role],
               (const char *)core->settings.lists + list * sizeof *core->settings.lists,
               sizeof command->lists[role]);
        if (command->lists[role][0] < 0 || command->lists[role][SIM_LIST_BLOCKS / 2] < 0)
            return sim_fail(core, command->instruction,
                            "set_va_reg_sb has not set both va%" PRId64 " and va%" PRId64, list,
                            list + 1);
    }
    return true;
}

bool footprint_describe(SimCore *core, SimCommand *command) {
    int size = type_bytes(command->opcode.type);
    int tile_bytes = SIM_LIST_BLOCKS * NPU_BLOCK_BYTES;
    switch (command_info(command)->form) {
    case NPU_FORM_LOAD_BLOCKS:
    case NPU_FORM_STORE_BLOCKS:
    case NPU_FORM_COPY_BLOCKS:
        return describe_block_move(core, command);
    case NPU_FORM_LOAD_BYTES:
        return describe_byte_move(core, command, true);
    case NPU_FORM_STORE_BYTES:
        return describe_byte_move(core, command, false);
    case NPU_FORM_TRANSPOSE:
        return place_bytes(core, command, NPU_ROLE_SRC0, tile_bytes, NPU_BLOCK_BYTES) &&
               place_bytes(core, command, NPU_ROLE_DST, tile_bytes, NPU_BLOCK_BYTES);
    case NPU_FORM_TRANSPOSE_LISTS:
    case NPU_FORM_TRANSPOSE_HALVES:
        return take_lists(core, command);
    case NPU_FORM_READ_UB:
        return place_bytes(core, command, NPU_ROLE_SRC0, SIM_COMPARE_BYTES, NPU_BLOCK_BYTES);
    case NPU_FORM_LOAD_UB:
    case NPU_FORM_LOAD_GM:
        return place_bytes(core, command, NPU_ROLE_SRC0, size, size);
    case NPU_FORM_STORE_UB:
    case NPU_FORM_STORE_GM:
        return place_bytes(core, command, NPU_ROLE_DST, size, size);
    default:
        if (is_cube_work(command->opcode.op))
            return cube_describe(core, command);
        return command_info(command)->mask == NPU_MASK_IGNORED || describe_vector(core, command);
    }
}
