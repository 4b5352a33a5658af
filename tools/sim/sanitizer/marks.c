// Arithmetic spoils a whole lane. Bitwise instructions and comparisons are followed bit by bit,
// since the bits of a ragged row share a byte with those of its padding.
#include "tools/sim/sanitizer/marks.h"

#include "tools/sim/arithmetic/lanes.h"
#include "tools/sim/instructions/execute.h"
#include "tools/sim/instructions/footprint.h"

#include <string.h>

// Sets the lanes of `out` in which `marks` has any bit.
VECTORISED static void add_spoiled(uint8_t *out, const void *marks, int size, int count) {
    if (size == 1)
        EACH_LANE(out[i] | (((const uint8_t *)marks)[i] != 0));
    else if (size == 2)
        EACH_LANE(out[i] | (((const uint16_t *)marks)[i] != 0));
    else if (size == 4)
        EACH_LANE(out[i] | (((const uint32_t *)marks)[i] != 0));
    else
        EACH_LANE(out[i] | (((const uint64_t *)marks)[i] != 0));
}

VECTORISED static void spread(void *marks, const uint8_t *spoiled, int size, int count) {
    if (size == 2) {
        uint16_t *out = marks;
        EACH_LANE(-spoiled[i]);
    } else if (size == 4) {
        uint32_t *out = marks;
        EACH_LANE(-spoiled[i]);
    } else {
        for (int i = 0; i < count * size; i++)
            ((uint8_t *)marks)[i] = -spoiled[i / size];
    }
}

static void pack_bits(uint8_t *bits, const uint8_t *spoiled, int count) {
    memset(bits, 0, count / 8);
    for (int lane = 0; lane < count; lane++)
        bits[lane / 8] |= spoiled[lane] << lane % 8;
}

// A bit that is known to be 0 settles an `and`, and one known to be 1 an `or`.
static void follow_logic(SimCore *core, const SimCommand *command, const SimAccess *marked,
                         int64_t row, uint8_t *out) {
    const uint8_t *values[SIM_ACCESSES];
    const uint8_t *marks[SIM_ACCESSES];
    for (NpuRole role = NPU_ROLE_SRC0; role <= NPU_ROLE_SRC1; role++) {
        uint8_t *spare = core->machine->spare[role];
        values[role] = access_read(&command->accesses[role], row, 1, spare);
        marks[role] = access_read(&marked[role], row, 1, spare + NPU_REPEAT_BYTES);
    }
    uint8_t settles = command->opcode.op == NPU_VAND ? 0 : 0xFF;
    for (int64_t i = 0; i < access_row_bytes(&marked[NPU_ROLE_DST], row); i++) {
        uint8_t a = marks[NPU_ROLE_SRC0][i];
        uint8_t b = marks[NPU_ROLE_SRC1][i];
        out[i] = (a & b) | (a & (values[NPU_ROLE_SRC1][i] ^ settles)) |
                 (b & (values[NPU_ROLE_SRC0][i] ^ settles));
    }
}

static void follow_arithmetic(SimCore *core, const SimCommand *command, const SimAccess *marked,
                              int64_t row, int count, uint8_t *out) {
    uint8_t spoiled[NPU_REPEAT_BYTES];
    memset(spoiled, command->scalar_origin != NULL, sizeof spoiled);
    NpuRole first = reads_destination(command->opcode.op) ? NPU_ROLE_DST : NPU_ROLE_SRC0;
    for (NpuRole role = first; role <= NPU_ROLE_SRC1; role++)
        if (marked[role].rows)
            add_spoiled(spoiled,
                        access_read(&marked[role], row, 1, core->machine->spare[NPU_ROLE_SRC0]),
                        marked[role].lane_bytes, count);
    if (command_info(command)->mask == NPU_MASK_WHOLE)
        pack_bits(out, spoiled, count);
    else
        spread(out, spoiled, marked[NPU_ROLE_DST].lane_bytes, count);
}

// Adding an integer 0 is how bytes are copied, two or four to a lane.
static bool keeps_bits_apart(const SimCommand *command) {
    NpuOpcode opcode = command->opcode;
    return opcode.op == NPU_VNOT ||
           (opcode.op == NPU_VADDS && !type_is(opcode.type, KIND_FLOAT) &&
            command_int(command, NPU_ROLE_SCALAR) == 0 && !command->scalar_origin);
}

void marks_of_lane_wise(SimCore *core, const SimCommand *command, const SimAccess *marked) {
    const SimAccess *dst = &marked[NPU_ROLE_DST];
    const SimAccess *src = &marked[NPU_ROLE_SRC0];
    const SimAccess *counted = src->rows ? src : dst;
    uint8_t *out = core->machine->spare[NPU_ROLE_DST];
    uint8_t *spare = core->machine->spare[NPU_ROLE_SRC0];
    NpuOp op = command->opcode.op;
    for (int64_t row = 0; row < dst->rows; row++) {
        int count = (int)access_row_bytes(counted, row) / counted->lane_bytes;
        if (op == NPU_VAND || op == NPU_VOR)
            follow_logic(core, command, marked, row, out);
        else if (keeps_bits_apart(command))
            memcpy(out, access_read(src, row, 1, spare), access_row_bytes(src, row));
        else if (op == NPU_VSHL || (op == NPU_VSHR && !command_int(command, NPU_ROLE_MODE)))
            lanes_shift(command->opcode, out, access_read(src, row, 1, spare), count,
                        (int)command_int(command, NPU_ROLE_SCALAR), false);
        else
            follow_arithmetic(core, command, marked, row, count, out);
        access_write(dst, row, 1, out);
    }
}

void marks_of_reduction(SimCore *core, const SimCommand *command, const SimAccess *marked) {
    const SimAccess *dst = &marked[NPU_ROLE_DST];
    const SimAccess *src = &marked[NPU_ROLE_SRC0];
    int group = footprint_group_lanes(command);
    for (int64_t row = 0; row < src->rows; row++) {
        int count = (int)access_row_bytes(src, row) / src->lane_bytes;
        uint8_t spoiled[NPU_REPEAT_BYTES] = {0};
        add_spoiled(spoiled, access_read(src, row, 1, core->machine->spare[NPU_ROLE_SRC0]),
                    src->lane_bytes, count);
        uint8_t results[NPU_REPEAT_BYTES] = {0};
        for (int lane = 0; lane < count; lane++)
            if (spoiled[lane] && (!src->sparse || mask_has(&src->mask, lane)))
                memset(results + lane / group * dst->lane_bytes, 0xFF, dst->lane_bytes);
        access_write(dst, row, 1, results);
    }
}
