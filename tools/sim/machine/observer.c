#include "tools/sim/machine/observer.h"

#include "tools/sim/instructions/cube.h"

void sim_observe(SimCore *core, const SimObserver *observer, const NpuInstruction *instruction,
                 const SimOperand *operands) {
    const SimCommand *command = core->issued;
    core->issued = NULL;
    SimEvent event = {.block = core->index,
                      .member = core->member,
                      .instruction = instruction,
                      .operands = operands,
                      .pipe = npu_op_table[instruction->opcode.op].pipe};
    if (instruction->opcode.op == NPU_PIPE_BARRIER)
        event.pipe = (NpuPipe)operands[0].value.i;
    if (command) {
        const SimAccess *source = &command->accesses[NPU_ROLE_SRC0];
        const SimAccess *counted = source->rows ? source : &command->accesses[NPU_ROLE_DST];
        NpuForm form = command_info(command)->form;
        event.pipe = command->pipe;
        event.accesses = command->accesses;
        event.repeats = counted->rows;
        event.bytes = counted->rows ? access_packed_bytes(counted, 0, counted->rows) : 0;
        if (is_cube_work(command->opcode.op))
            cube_measure(command, &event.repeats, &event.bytes);
        if (form == NPU_FORM_TRANSPOSE_LISTS || form == NPU_FORM_TRANSPOSE_HALVES) {
            event.repeats = command_int(command, NPU_ROLE_REPEAT);
            event.bytes = event.repeats * SIM_LIST_BLOCKS * NPU_BLOCK_BYTES;
        }
    }
    observer->instruction(observer->state, &event);
}
