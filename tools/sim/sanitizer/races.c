// Two uses of a byte race if one writes and neither is known to have finished before the other.
// Serials grow with the turns of the blocks, so a stamp alone says whose turn it was.
#include "tools/sim/instructions/cube.h"
#include "tools/sim/sanitizer/state.h"

#include <sys/param.h>

enum {
    LAST_NUMBER = (1 << STAMP_INSTRUCTION_BITS) - 1 // shared by all that come after
};

void races_begin(SimSanitizer *sanitizer, const SimCommand *command) {
    const NpuInstruction *instruction = command->instruction;
    uintptr_t key = (uintptr_t)instruction;
    int *number = table_get(&sanitizer->instruction_numbers, &key, sizeof key);
    if (!number && sanitizer->instructions.count < LAST_NUMBER) {
        number = arena_copy(sanitizer->arena, &sanitizer->instructions.count, 1, sizeof *number);
        table_put(sanitizer->arena, &sanitizer->instruction_numbers, &key, sizeof key, number);
        LIST_PUSH(sanitizer->arena, &sanitizer->instructions, instruction);
    }
    sanitizer->stamp = stamp_of_serial(command->serial) | (number ? *number : LAST_NUMBER);
}

// Null if nothing can race there.
static History *history_of(const SimCore *core, const SimAccess *access) {
    SimSanitizer *sanitizer = core->machine->sanitizer;
    if (access->rows == 0)
        return NULL;
    if (!access_in_gm(access))
        return &sanitizer->chip[core->member][access->space];
    return region_is_input(access->region) ? NULL : &sanitizer->tensors[access->region->index];
}

// The stamps that other blocks have left in that memory since the last sync_all.
static StampSet other_cores(const SimSanitizer *sanitizer, const SimAccess *access) {
    const Turn *turns = sanitizer->turns.items;
    Stamp own = stamp_of_serial(turns[sanitizer->turns.count - 1].first_serial);
    return (StampSet){access_in_gm(access) ? stamp_of_serial(turns[0].first_serial) : own, own,
                      UINT64_MAX};
}

// One of the two sides of a race.
typedef struct {
    const NpuInstruction *instruction;
    int track;
    bool writes;
} Use;

static const char *missing_order(SimCore *core, const Use *earlier, const Use *later, Stamp stamp) {
    const SimSanitizer *sanitizer = core->machine->sanitizer;
    const Turn *turn = &sanitizer->turns.items[sanitizer->turns.count - 1];
    while (stamp_of_serial(turn->first_serial) > stamp)
        turn--;
    int member = earlier->track / NPU_PIPE_ALL;
    NpuPipe from = (NpuPipe)(earlier->track % NPU_PIPE_ALL);
    NpuPipe to = (NpuPipe)(later->track % NPU_PIPE_ALL);
    const char *name = core->block ? sim_core_name(core->machine, turn->block, member)
                                   : arena_printf(sanitizer->arena, "core %d", turn->block);
    if (turn->block != core->index)
        return arena_printf(sanitizer->arena, " on %s, with nothing to order the cores", name);
    if (member != later->track / NPU_PIPE_ALL)
        return arena_printf(sanitizer->arena, " on %s, with no signal from its %s between them",
                            name, npu_pipe_names[from]);
    if (core->kind == NPU_CUBE_CORE && (from == NPU_PIPE_S || to == NPU_PIPE_S))
        return ", with no pipe_barrier all between them";
    if (from == to)
        return arena_printf(sanitizer->arena, ", with no pipe_barrier %s between them",
                            npu_pipe_names[to]);
    return arena_printf(sanitizer->arena, ", with no flag from %s to %s between them",
                        npu_pipe_names[from], npu_pipe_names[to]);
}

// Within a core, blames the one that was issued later, whichever has run first.
static bool report(SimCore *core, const SimCommand *command, const SimAccess *access, int track,
                   bool wrote, const ShadowSpan *found) {
    const SimSanitizer *sanitizer = core->machine->sanitizer;
    const char *where = sim_byte_text(core->machine, access, found->begin);
    if (found->stamp == sanitizer->stamp)
        return sim_report(core, command->instruction, FINDING_OVERLAP,
                          "it reads %s, which it also writes", where);
    int number = (int)(found->stamp & LAST_NUMBER);
    if (number == LAST_NUMBER)
        return sim_report(core, command->instruction, FINDING_RACE, "another use of %s", where);
    Use own = {command->instruction, core_track(core, command->pipe), access->writes};
    Use other = {sanitizer->instructions.items[number], track, wrote};
    const Use *later =
        found->stamp < sanitizer->stamp || track / NPU_PIPE_ALL != core->member ? &own : &other;
    const Use *earlier = later == &own ? &other : &own;
    return sim_report(core, later->instruction, FINDING_RACE, "it %s %s, which %s %s%s",
                      later->writes ? "writes" : "reads", where,
                      sim_instruction_text(core->machine, earlier->instruction),
                      earlier->writes ? "writes" : "reads",
                      missing_order(core, earlier, later, found->stamp));
}

// Whether the earlier commands of its own pipe are over, without a barrier, before it needs them.
static bool follows_in_turn(const SimCommand *command) {
    if (command->opcode.op == NPU_MAD)
        return command->accesses[NPU_ROLE_DST].row_bytes / NPU_RESULT_FRACTAL_BYTES >=
               CUBE_CHAINED_FRACTALS;
    return command->pipe == NPU_PIPE_S;
}

static bool check_uses(SimCore *core, const SimCommand *command, const SimAccess *access,
                       const History *history, int track, bool wrote) {
    const SimSanitizer *sanitizer = core->machine->sanitizer;
    const Shadow *uses = &history->uses[track][wrote];
    if (!uses->pages)
        return true;
    StampSet unordered = other_cores(sanitizer, access);
    int own = core_track(core, command->pipe);
    int member = track / NPU_PIPE_ALL;
    int64_t finished = sanitizer->known[own].finished[track];
    // A scalar load has its value before its core goes on to signal another.
    if (member != core->member && track % NPU_PIPE_ALL == NPU_PIPE_S && !wrote)
        finished = MAX(finished, sanitizer->known[own].loaded[member]);
    if (track != own || !follows_in_turn(command))
        unordered.onwards = stamp_of_serial(finished + 1);
    if (!shadow_may_hold(uses, &unordered))
        return true;
    for (SimRuns runs = access_runs(access, 0, access->rows); access_next_run(&runs);) {
        ShadowSpan found = {.end = runs.begin};
        while (found.end < runs.end && shadow_find(uses, found.end, runs.end, &unordered, &found))
            if (found.stamp != sanitizer->stamp || !access->writes)
                return report(core, command, access, track, wrote, &found);
    }
    return true;
}

bool races_check(SimCore *core, const SimCommand *command, const SimAccess *access) {
    const History *history = history_of(core, access);
    for (int track = 0; history && track < track_count(core); track++)
        if (!check_uses(core, command, access, history, track, true) ||
            (access->writes && !check_uses(core, command, access, history, track, false)))
            return false;
    return true;
}

void races_record(SimCore *core, const SimCommand *command, const SimAccess *access) {
    SimSanitizer *sanitizer = core->machine->sanitizer;
    History *history = history_of(core, access);
    if (!history)
        return;
    // Another core's read races with any write before the next sync_all, so it must stay.
    StampSet kept = other_cores(sanitizer, access);
    for (SimRuns runs = access_runs(access, 0, access->rows); access_next_run(&runs);)
        shadow_stamp(&history->uses[core_track(core, command->pipe)][access->writes],
                     (ShadowSpan){runs.begin, runs.end, sanitizer->stamp}, &kept);
}
