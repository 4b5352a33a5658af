#include "tools/sim/machine/pipes.h"

#include "tools/sim/instructions/execute.h"
#include "tools/sim/machine/signals.h"
#include "tools/sim/sanitizer/sanitizer.h"

static SimCommand *command_at(SimQueue *queue, int position) {
    return &queue->commands[(queue->first + position) % SIM_QUEUE_DEPTH];
}

static SimCommand *front(SimCore *core, NpuPipe pipe) {
    SimQueue *queue = &core->queues[pipe];
    return queue->count ? command_at(queue, 0) : NULL;
}

// The pipe that must move before `command` can, or NPU_PIPE_ALL. A flag is one bit, so a set
// waits for the last one to have been taken.
static NpuPipe blocker(SimCore *core, const SimCommand *command) {
    if (command->opcode.op == NPU_WAIT_FLAG && !command_flag(core, command)->raised)
        return (NpuPipe)command_int(command, NPU_ROLE_SRC0);
    if (command->opcode.op == NPU_SET_FLAG && command_flag(core, command)->raised)
        return (NpuPipe)command_int(command, NPU_ROLE_DST);
    return NPU_PIPE_ALL;
}

// How many commands at the front nothing puts in order. The vector unit's own registers are taken
// to be written in turn, as the vendor's code relies on.
static int unordered_count(SimQueue *queue) {
    bool registers_in_use = false;
    int count = 0;
    for (; count < queue->count && !command_is_sync(command_at(queue, count)); count++) {
        NpuOp op = command_at(queue, count)->opcode.op;
        bool sets_register = op == NPU_SET_CMPMASK || op == NPU_VREDUCEV2;
        if (sets_register && registers_in_use)
            break;
        registers_in_use |= sets_register || op == NPU_VSEL;
    }
    return count;
}

// Every command of a launch passes here once.
static bool run_command(SimCore *core, SimCommand *command) {
    if (core->machine->sanitizer && !sanitizer_check(core, command))
        return false;
    if (command_info(command)->form == NPU_FORM_FLAG)
        command_flag(core, command)->raised = command->opcode.op == NPU_SET_FLAG;
    if (command->opcode.op == NPU_FFTS_CROSS_CORE_SYNC)
        signals_send(core, command);
    return command_is_sync(command) || sim_execute(core, command);
}

static bool run_front(SimCore *core, NpuPipe pipe) {
    SimQueue *queue = &core->queues[pipe];
    bool in_turn = pipe == NPU_PIPE_S || pipe == NPU_PIPE_M;
    int count = in_turn || command_is_sync(front(core, pipe)) ? 1 : unordered_count(queue);
    for (int position = count - 1; position >= 0; position--)
        if (!run_command(core, command_at(queue, position)))
            return false;
    queue->count -= count;
    queue->first = queue->count ? (queue->first + count) % SIM_QUEUE_DEPTH : 0;
    return true;
}

// Follows what `pipe` waits for to a pipe that can move; NPU_PIPE_ALL if there is none.
static NpuPipe first_to_move(SimCore *core, NpuPipe pipe) {
    for (int hops = 0; hops < NPU_PIPE_ALL && front(core, pipe); hops++) {
        NpuPipe next = blocker(core, front(core, pipe));
        if (next == NPU_PIPE_ALL)
            return pipe;
        pipe = next;
    }
    return NPU_PIPE_ALL;
}

static bool report_deadlock(SimCore *core, NpuPipe pipe) {
    for (int hops = 0; hops < NPU_PIPE_ALL && front(core, blocker(core, front(core, pipe))); hops++)
        pipe = blocker(core, front(core, pipe));
    const SimCommand *stuck = front(core, pipe);
    NpuPipe other = blocker(core, stuck);
    if (!front(core, other))
        return sim_report(core, stuck->instruction, FINDING_DEADLOCK,
                          "%s waits for a flag that %s has not been told to set (id %d)",
                          npu_pipe_names[pipe], npu_pipe_names[other],
                          (int)command_int(stuck, NPU_ROLE_MODE));
    return sim_report(core, stuck->instruction, FINDING_DEADLOCK,
                      "%s waits for %s, which is stuck at %s", npu_pipe_names[pipe],
                      npu_pipe_names[other],
                      sim_place_text(core->machine, front(core, other)->instruction));
}

// The pipe whose moving lets the latest command go.
static NpuPipe choose_mover(SimCore *core) {
    NpuPipe chosen = NPU_PIPE_ALL;
    int64_t latest = 0;
    for (NpuPipe pipe = 0; pipe < NPU_PIPE_ALL; pipe++) {
        const SimCommand *command = front(core, pipe);
        NpuPipe mover =
            command && command->serial > latest ? first_to_move(core, pipe) : NPU_PIPE_ALL;
        if (mover != NPU_PIPE_ALL) {
            chosen = mover;
            latest = command->serial;
        }
    }
    return chosen;
}

// Runs commands until `pipe` has no more than `most` left.
static bool run_until(SimCore *core, NpuPipe pipe, int most) {
    while (core->queues[pipe].count > most) {
        if (first_to_move(core, pipe) == NPU_PIPE_ALL)
            return report_deadlock(core, pipe);
        if (!run_front(core, choose_mover(core)))
            return false;
    }
    return true;
}

static bool drain(SimCore *core, NpuPipe pipe) {
    for (NpuPipe each = 0; each < NPU_PIPE_ALL; each++)
        if ((pipe == each || pipe == NPU_PIPE_ALL) && !run_until(core, each, 0))
            return false;
    return true;
}

// Bytes may be unwritten only because their writer is late, so the queued commands get to run.
static bool prefer_race(SimCore *core, bool can_go_on) {
    SimMachine *machine = core->machine;
    if (!machine->unwritten)
        return can_go_on;
    if (can_go_on)
        drain(core, NPU_PIPE_ALL);
    if (!machine->raced)
        machine->error = machine->unwritten;
    return false;
}

bool sim_refuse_unwritten(SimCore *core, const NpuInstruction *instruction, const char *subject,
                          SimOrigin origin) {
    sim_report_unwritten(core, instruction, subject, origin);
    return prefer_race(core, true);
}

SimCommand *pipes_reserve(SimCore *core, NpuPipe pipe) {
    SimQueue *queue = &core->queues[pipe];
    if (queue->count == SIM_QUEUE_DEPTH &&
        !prefer_race(core, run_until(core, pipe, SIM_QUEUE_DEPTH * 3 / 4)))
        return NULL;
    return command_at(queue, queue->count);
}

static bool count_flag(SimCore *core, const SimCommand *command) {
    SimFlag *flag = command_flag(core, command);
    flag->balance += command->opcode.op == NPU_SET_FLAG ? 1 : -1;
    if (flag->balance > 1)
        return sim_report(core, command->instruction, FINDING_FLAG,
                          "it was set at %s and nothing has waited for it since",
                          sim_place_text(core->machine, flag->last));
    flag->last = command->instruction;
    return true;
}

bool pipes_submit(SimCore *core, SimCommand *command) {
    command->serial = ++core->machine->serial;
    if (command_info(command)->form == NPU_FORM_FLAG && !count_flag(core, command))
        return false;
    if (command->opcode.op == NPU_FFTS_CROSS_CORE_SYNC && !signals_promise(core, command))
        return false;
    if (core->machine->sanitizer && !sanitizer_issue(core, command))
        return false;
    core->queues[command->pipe].count++;
    bool stalls = command->pipe == NPU_PIPE_S &&
                  (command->opcode.op == NPU_WAIT_FLAG || npu_has_result(command->opcode.op));
    return !stalls || pipes_drain(core, NPU_PIPE_S);
}

bool pipes_drain(SimCore *core, NpuPipe pipe) {
    return prefer_race(core, drain(core, pipe));
}

bool sim_core_pause(SimCore *core, bool all) {
    // A late writer would have another core blamed for using unwritten bytes.
    all |= core->machine->sanitizer != NULL;
    for (NpuPipe pipe = 0; pipe < NPU_PIPE_ALL; pipe++)
        while ((all || core->unsent_signals[pipe] > 0) && first_to_move(core, pipe) != NPU_PIPE_ALL)
            if (!run_front(core, choose_mover(core)))
                return prefer_race(core, false);
    return prefer_race(core, true);
}

bool pipes_check_flags_lowered(SimCore *core) {
    for (int from = 0; from < NPU_PIPE_ALL; from++)
        for (int to = 0; to < NPU_PIPE_ALL; to++)
            for (int id = 0; id < NPU_EVENT_COUNT; id++)
                if (core->flags[from][to][id].raised)
                    return sim_report(core, core->flags[from][to][id].last, FINDING_FLAG,
                                      "it is still raised when the kernel ends, which can "
                                      "break the next one (%s to %s, id %d)",
                                      npu_pipe_names[from], npu_pipe_names[to], id);
    return true;
}
