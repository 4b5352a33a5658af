#include "tools/sim/instructions/execute.h"

#include "tools/sim/instructions/cube.h"

#include <string.h>

// Fills the part of a loaded burst's blocks that lies outside [begin, end).
static void pad_burst(const SimCommand *command, uint8_t *burst, int64_t begin, int64_t end) {
    int64_t bytes = command->accesses[NPU_ROLE_DST].row_bytes;
    if (command_int(command, NPU_ROLE_PAD_LEFT) + command_int(command, NPU_ROLE_PAD_RIGHT) == 0) {
        sim_fill_garbage(burst + end, bytes - end);
        return;
    }
    int size = type_bytes(command->opcode.type);
    for (int64_t at = 0; at < begin; at += size)
        memcpy(burst + at, &command->operands[NPU_ROLE_SCALAR], size);
    for (int64_t at = end; at < bytes; at += size)
        memcpy(burst + at, &command->operands[NPU_ROLE_SCALAR], size);
}

static void move_bursts(const SimCommand *command) {
    const SimAccess *dst = &command->accesses[NPU_ROLE_DST];
    const SimAccess *src = &command->accesses[NPU_ROLE_SRC0];
    int64_t left = command_int(command, NPU_ROLE_PAD_LEFT) * type_bytes(command->opcode.type);
    for (int64_t row = 0; row < src->rows; row++) {
        uint8_t *burst = access_in_place(dst, row, 1);
        memmove(burst + left, access_in_place(src, row, 1), src->row_bytes);
        if (dst->row_bytes > src->row_bytes)
            pad_burst(command, burst, left, left + src->row_bytes);
    }
}

bool sim_execute(SimCore *core, SimCommand *command) {
    Type type = command->opcode.type;
    if (is_rearrangement(command->opcode.op))
        return execute_rearrangement(core, command, NULL);
    switch (command_info(command)->form) {
    case NPU_FORM_LOAD_BLOCKS:
    case NPU_FORM_STORE_BLOCKS:
    case NPU_FORM_LOAD_BYTES:
    case NPU_FORM_STORE_BYTES:
        move_bursts(command);
        break;
    case NPU_FORM_LOAD_MATRIX ... NPU_FORM_SQUARES_TO_B:
        cube_move(command, &command->accesses[NPU_ROLE_DST], &command->accesses[NPU_ROLE_SRC0]);
        break;
    case NPU_FORM_PRODUCT:
        if (command->accesses[NPU_ROLE_DST].rows > 0)
            cube_multiply(core, command);
        break;
    case NPU_FORM_STORE_MATRIX:
        cube_store(command);
        break;
    case NPU_FORM_LOAD_UB:
    case NPU_FORM_LOAD_GM:
        command->operands[NPU_ROLE_DST] =
            scalar_load(type, access_in_place(&command->accesses[NPU_ROLE_SRC0], 0, 1), 0);
        break;
    case NPU_FORM_STORE_UB:
    case NPU_FORM_STORE_GM:
        scalar_store(type, access_in_place(&command->accesses[NPU_ROLE_DST], 0, 1), 0,
                     command->operands[NPU_ROLE_SCALAR]);
        break;
    default:
        (is_reduction(command->opcode.op) ? execute_reduction : execute_lane_wise)(core, command);
        break;
    }
    return true;
}
