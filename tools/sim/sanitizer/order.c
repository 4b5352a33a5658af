// Happens-before, as a vector clock for each pipe. A pipe starts its commands in order but may
// overlap them, so it learns of its own only from a barrier, or from flags that come back to it.
#include "tools/sim/sanitizer/sanitizer.h"
#include "tools/sim/sanitizer/state.h"

#include <sys/param.h>

static void learn(const SimCore *core, SimClock *clock, const SimClock *news) {
    for (int track = 0; track < track_count(core); track++)
        clock->finished[track] = MAX(clock->finished[track], news->finished[track]);
    for (int member = 0; member < SIM_BLOCK_CORES; member++)
        clock->loaded[member] = MAX(clock->loaded[member], news->loaded[member]);
}

static SimClock *clock_of(const SimCore *core, NpuPipe pipe) {
    return &core->machine->sanitizer->known[core_track(core, pipe)];
}

void sanitizer_join_pipes(SimCore *core) {
    for (NpuPipe pipe = 0; pipe < NPU_PIPE_ALL; pipe++)
        for (NpuPipe other = 0; other < NPU_PIPE_ALL; other++)
            clock_of(core, pipe)->finished[core_track(core, other)] = core->machine->serial;
}

void sanitizer_send(SimCore *core, const SimCommand *command, SimClock *carried) {
    *carried = *clock_of(core, command->pipe);
    carried->finished[core_track(core, command->pipe)] = command->serial;
    carried->loaded[core->member] = command->serial;
}

void sanitizer_hear(SimCore *core, const SimClock *carried) {
    learn(core, clock_of(core, NPU_PIPE_S), carried);
}

// A turn starts with all earlier work finished, but a sync_all does not see to that of the cube.
bool sanitizer_check_joined(SimCore *cube) {
    const SimSanitizer *sanitizer = cube->machine->sanitizer;
    for (NpuPipe pipe = 0; pipe < NPU_PIPE_ALL; pipe++) {
        const SimIssued *store = &sanitizer->cube_stores[pipe];
        bool heard = false;
        for (int track = NPU_PIPE_ALL; track < SIM_TRACKS; track++)
            heard |= sanitizer->known[track].finished[core_track(cube, pipe)] >= store->serial;
        if (!heard)
            return sim_report(
                cube, store->instruction, FINDING_RACE,
                "the vector cores pass a sync_all with no signal that this store has ended");
    }
    return true;
}

static void begin_turn(SimCore *core, int64_t serial) {
    SimSanitizer *sanitizer = core->machine->sanitizer;
    LIST_PUSH(sanitizer->arena, &sanitizer->turns, ((Turn){core->index, serial}));
    for (int track = 0; track < track_count(core); track++)
        for (int other = 0; other < track_count(core); other++)
            sanitizer->known[track].finished[other] = serial - 1;
}

void order_issue(SimCore *core, SimCommand *command) {
    SimSanitizer *sanitizer = core->machine->sanitizer;
    if (core->kind == NPU_VECTOR_CORE && core->syncs_passed != sanitizer->syncs_passed) {
        sanitizer->syncs_passed = core->syncs_passed;
        sanitizer->turns.count = 0;
    }
    int turns = sanitizer->turns.count;
    if (turns == 0 || sanitizer->turns.items[turns - 1].block != core->index)
        begin_turn(core, command->serial);
    const SimAccess *dst = &command->accesses[NPU_ROLE_DST];
    if (core->kind == NPU_CUBE_CORE && dst->rows > 0 && access_in_gm(dst))
        sanitizer->cube_stores[command->pipe] = (SimIssued){command->serial, command->instruction};
    // What the scalar unit has waited for is over for all that it issues afterwards.
    command->issued_after = *clock_of(core, NPU_PIPE_S);
    command->compare_writer = core->compare_writer;
    if (command->opcode.op == NPU_SET_CMPMASK)
        core->compare_writer = (SimIssued){command->serial, command->instruction};
}

static bool run_set(SimCore *core, const SimCommand *command, const SimClock *known) {
    SimFlag *flag = command_flag(core, command);
    NpuPipe to = (NpuPipe)command_int(command, NPU_ROLE_DST);
    // A wait of the scalar unit has ended before anything later is issued.
    if (to != NPU_PIPE_S && known->finished[core_track(core, to)] < flag->taken.serial)
        return sim_report(core, command->instruction, FINDING_FLAG,
                          "%s may set it again before %s has taken it at %s; use another id, or "
                          "wait for a flag from %s first",
                          npu_pipe_names[command->pipe], npu_pipe_names[to],
                          sim_place_text(core->machine, flag->taken.instruction),
                          npu_pipe_names[to]);
    sanitizer_send(core, command, &flag->carried);
    return true;
}

bool order_run(SimCore *core, const SimCommand *command) {
    SimClock *known = clock_of(core, command->pipe);
    learn(core, known, &command->issued_after);
    if (command->opcode.op == NPU_SET_FLAG)
        return run_set(core, command, known);
    if (command->opcode.op == NPU_WAIT_FLAG) {
        SimFlag *flag = command_flag(core, command);
        learn(core, known, &flag->carried);
        flag->taken = (SimIssued){command->serial, command->instruction};
    }
    if (command->opcode.op == NPU_PIPE_BARRIER)
        known->finished[core_track(core, command->pipe)] = command->serial;
    if (command->opcode.op == NPU_VSEL &&
        known->finished[core_track(core, NPU_PIPE_V)] < command->compare_writer.serial)
        return sim_report(
            core, command->instruction, FINDING_RACE,
            "it reads the compare register, which %s writes, with no pipe_barrier v between them",
            sim_instruction_text(core->machine, command->compare_writer.instruction));
    return true;
}
