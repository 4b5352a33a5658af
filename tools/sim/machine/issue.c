// What the scalar unit hands to the machine: settings, and commands for the pipes.
#include "tools/sim/arithmetic/scalar.h"
#include "tools/sim/instructions/cube.h"
#include "tools/sim/instructions/footprint.h"
#include "tools/sim/instructions/placement.h"
#include "tools/sim/machine/pipes.h"
#include "tools/sim/machine/signals.h"
#include "tools/sim/sanitizer/sanitizer.h"
#include "tools/sim/sanitizer/slots.h"

#include <inttypes.h>
#include <string.h>

enum {
    REPEAT_STEPS = 4, // for each operand; about its cost in scalar instructions
};

static bool check_ranges(SimCore *core, const NpuInstruction *instruction,
                         const SimOperand *operands) {
    const NpuOperandInfo *info = npu_op_table[instruction->opcode.op].operands;
    for (; info->kind != NPU_OPERAND_END; info++, operands++) {
        int64_t value = operands->value.i;
        bool steers =
            info->kind != NPU_OPERAND_VALUE && instruction->opcode.op != NPU_SET_MOV_PAD_VAL;
        if (operands->origin && steers)
            return sim_refuse_unwritten(core, instruction,
                                        arena_printf(&core->machine->arena, "its %s", info->name),
                                        operands->origin);
        if (value < info->min || value > info->max)
            return sim_fail(core, instruction,
                            "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                            info->name, value, info->min, info->max);
    }
    return true;
}

static SimCommand *reserve(SimCore *core, const NpuInstruction *instruction, NpuPipe pipe) {
    SimCommand *command = pipes_reserve(core, pipe);
    if (!command)
        return NULL;
    command->instruction = instruction;
    command->opcode = instruction->opcode;
    command->pipe = pipe;
    command->part = 0;
    command->scalar_origin = NULL;
    memset(command->operands, 0, sizeof command->operands);
    for (int role = 0; role < SIM_ACCESSES; role++) {
        command->bases[role] = NULL;
        command->accesses[role].rows = 0;
    }
    return command;
}

static bool submit_part(SimCore *core, const NpuInstruction *instruction, NpuPipe pipe,
                        SimOperand *operands, int part) {
    SimCommand *command = reserve(core, instruction, pipe);
    if (!command)
        return false;
    command->part = part;
    const NpuOperandInfo *info = command_info(command)->operands;
    for (int i = 0; info[i].kind != NPU_OPERAND_END; i++) {
        command->operands[info[i].role] = info[i].kind == NPU_OPERAND_VALUE
                                              ? scalar_as(command->opcode.type, operands[i].value)
                                              : operands[i].value;
        if (npu_is_address(&info[i])) {
            command->bases[info[i].role] = operands[i].base;
            command->spaces[info[i].role] = npu_operand_memory(&info[i]);
        }
        if (info[i].kind == NPU_OPERAND_VALUE)
            command->scalar_origin = operands[i].origin;
    }
    if (!footprint_describe(core, command))
        return false;
    for (int role = 0; role < SIM_ACCESSES; role++) {
        const SimAccess *access = &command->accesses[role];
        if (access->rows > 0)
            core->steps +=
                REPEAT_STEPS * access->rows * (1 + (access->row_bytes - 1) / NPU_REPEAT_BYTES);
    }
    core->issued = command;
    if (!pipes_submit(core, command))
        return false;
    if (npu_has_result(command->opcode.op))
        operands[0] =
            (SimOperand){command->operands[NPU_ROLE_DST], .origin = command->scalar_origin};
    return true;
}

static bool submit(SimCore *core, const NpuInstruction *instruction, NpuPipe pipe,
                   SimOperand *operands) {
    bool done = submit_part(core, instruction, pipe, operands, 0);
    int parts = done && is_cube_work(instruction->opcode.op) ? cube_part_count(core->issued) : 1;
    for (int part = 1; done && part < parts; part++)
        done = submit_part(core, instruction, pipe, operands, part);
    return done;
}

static bool set_list(SimCore *core, const NpuInstruction *instruction, const SimOperand *operands) {
    for (int i = 0; i < SIM_LIST_BLOCKS / 2; i++) {
        int64_t address = operands[1 + i].value.i;
        if (address < 0 || address >= NPU_UB_BYTES || address % NPU_BLOCK_BYTES)
            return sim_fail(core, instruction,
                            "block%d is at byte %" PRId64 ", which starts no block of UB", i,
                            address);
        core->settings.lists[operands[0].value.i][i] = (int32_t)address;
    }
    return true;
}

static bool join_pipes(SimCore *core) {
    if (!pipes_drain(core, NPU_PIPE_ALL))
        return false;
    if (core->machine->sanitizer)
        sanitizer_join_pipes(core);
    return true;
}

static bool issue_sync(SimCore *core, const NpuInstruction *instruction, SimOperand *operands) {
    NpuOp op = instruction->opcode.op;
    const char *error = sim_placement_error(core->kind, op, operands[0].value.i,
                                            op == NPU_PIPE_BARRIER ? 0 : operands[1].value.i);
    if (error)
        return sim_fail(core, instruction, "%s", error);
    NpuPipe pipe = (NpuPipe)operands[op == NPU_WAIT_FLAG].value.i;
    return pipe == NPU_PIPE_ALL ? join_pipes(core) : submit(core, instruction, pipe, operands);
}

bool sim_issue(SimCore *core, const NpuInstruction *instruction, SimOperand *operands) {
    if (!check_ranges(core, instruction, operands))
        return false;
    core->steps++;
    SimSettings *settings = &core->settings;
    NpuOp op = instruction->opcode.op;
    switch (op) {
    case NPU_SET_MASK_NORM:
    case NPU_SET_MASK_COUNT:
        settings->count_mode = op == NPU_SET_MASK_COUNT;
        return true;
    case NPU_SET_VECTOR_MASK:
        settings->mask = (SimMask){{operands[1].value.i, operands[0].value.i}};
        return true;
    case NPU_SET_MOV_PAD_VAL:
        settings->pad_bits = operands[0].value.i;
        settings->pad_origin = operands[0].origin;
        return true;
    case NPU_SET_DEQSCALE:
        settings->dequantise_scale = scalar_as(TYPE_F16, operands[0].value);
        settings->scale_origin = operands[0].origin;
        return true;
    case NPU_SET_VA_REG_SB:
        return set_list(core, instruction, operands);
    case NPU_SET_FLAG:
    case NPU_WAIT_FLAG:
    case NPU_PIPE_BARRIER:
    case NPU_FFTS_CROSS_CORE_SYNC:
        return issue_sync(core, instruction, operands);
    case NPU_WAIT_FLAG_DEV:
        return signals_take(core, instruction, (int)operands[0].value.i);
    case NPU_SET_ND_PARA:
        settings->stores_one_matrix = true;
        return true;
    case NPU_GET_SUBBLOCKID:
        operands[0].value.i = core->member == SIM_BLOCK_CORES - 1;
        return true;
    case NPU_SYNC_ALL:
        core->syncs_passed++;
        return join_pipes(core);
    case NPU_MARK_QUEUE:
        return !core->machine->sanitizer || slots_mark(core, instruction, operands);
    case NPU_GET_RSVD_CNT:
        if (!pipes_drain(core, NPU_PIPE_V))
            return false;
        operands[0].value.i = core->kept_count;
        return true;
    default:
        return submit(core, instruction, npu_op_table[op].pipe, operands);
    }
}

const void *sim_read_ub(SimCore *core, const NpuInstruction *instruction, SimOperand address,
                        int64_t bytes) {
    if (!pipes_drain(core, NPU_PIPE_S))
        return NULL;
    SimCommand *command = reserve(core, instruction, NPU_PIPE_S);
    if (!command)
        return NULL;
    SimAccess access = access_of_bytes(core->ub, address.base, address.value.i, bytes, false);
    if (!footprint_check(core, command, &access, type_bytes(instruction->opcode.type)))
        return NULL;
    if (core->machine->sanitizer && !sanitizer_check_peek(core, command, &access))
        return NULL;
    return bytes ? core->ub + access.address : core->ub;
}
