// Bits that nothing has written are marked, and the marks travel with the data. Padding may
// therefore be read and computed on; the fault is to store the result, or to be steered by it.
#include "tools/sim/arithmetic/lanes.h"
#include "tools/sim/instructions/cube.h"
#include "tools/sim/instructions/execute.h"
#include "tools/sim/sanitizer/marks.h"
#include "tools/sim/sanitizer/state.h"

#include <string.h>

typedef struct {
    SimCore *core;
    SimCommand *command;
    SimReach reach;
    SimAccess marked[SIM_ACCESSES]; // the command's accesses, of the marks instead
    // One origin serves all that the command spoils: that of its most spoiled source.
    const NpuInstruction *origin;
    int64_t most_spoiled;
} Flow;

void unwritten_mark_all(Arena *arena, SimMarks *marks, int64_t bytes) {
    int64_t blocks = bytes / NPU_BLOCK_BYTES + 1;
    if (!marks->bits) {
        marks->bits = arena_alloc(arena, blocks, NPU_BLOCK_BYTES);
        marks->origins = ARENA_ARRAY(arena, SimOrigin, blocks);
    }
    memset(marks->bits, 0xFF, bytes);
    memset(marks->origins, 0, blocks * sizeof(SimOrigin));
}

// Those of a parameter have no bits: all of it counts as written.
static SimMarks *marks_of(SimCore *core, const SimAccess *access) {
    if (access_in_gm(access))
        return &core->machine->tensors[access->region->index].marks;
    return access->memory == core->compare_register ? &core->compare_marks
                                                    : &core->marks[access->space];
}

VECTORISED static bool any_marked(const uint8_t *bits, int64_t count) {
    uint8_t any = 0;
#pragma omp simd reduction(| : any)
    for (int64_t i = 0; i < count; i++)
        any |= bits[i];
    return any != 0;
}

VECTORISED static int64_t count_marked(const uint8_t *bits, int64_t count) {
    uint32_t total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t i = 0; i < count; i++)
        total += bits[i] != 0;
    return total;
}

// The number of marked bytes, and the place of the first.
static int64_t survey(const SimMarks *marks, const SimAccess *access, int64_t *first) {
    int64_t total = 0;
    for (SimRuns runs = access_runs(access, 0, access->rows);
         marks->bits && access_next_run(&runs);) {
        if (!any_marked(marks->bits + runs.begin, runs.end - runs.begin))
            continue;
        for (int64_t at = runs.begin; total == 0 && !marks->bits[ *first = at];)
            at++;
        total += count_marked(marks->bits + runs.begin, runs.end - runs.begin);
    }
    return total;
}

static SimOrigin origin_at(const Flow *flow, const SimMarks *marks, int64_t at) {
    SimOrigin origin = marks->origins[at / NPU_BLOCK_BYTES];
    return origin ? origin : flow->command->instruction;
}

static void take_source(Flow *flow, const SimAccess *access) {
    if (access->rows == 0)
        return;
    const SimMarks *marks = marks_of(flow->core, access);
    int64_t first = 0;
    int64_t spoiled = survey(marks, access, &first);
    if (spoiled > flow->most_spoiled) {
        flow->most_spoiled = spoiled;
        flow->origin = origin_at(flow, marks, first);
    }
}

static void pass_origin(const Flow *flow, const SimAccess *dst) {
    if (!flow->origin || dst->rows == 0)
        return;
    SimMarks *marks = marks_of(flow->core, dst);
    for (SimRuns runs = access_runs(dst, 0, dst->rows); access_next_run(&runs);)
        for (int64_t block = runs.begin / NPU_BLOCK_BYTES; block * NPU_BLOCK_BYTES < runs.end;
             block++)
            marks->origins[block] = flow->origin;
}

static void fill(const SimAccess *marked, int bits) {
    for (SimRuns runs = access_runs(marked, 0, marked->rows);
         marked->memory && access_next_run(&runs);)
        memset(marked->memory + runs.begin, bits, runs.end - runs.begin);
}

static bool report(const Flow *flow, const SimAccess *access, int64_t at, const char *use) {
    SimMachine *machine = flow->core->machine;
    SimOrigin origin = marks_of(flow->core, access)->origins[at / NPU_BLOCK_BYTES];
    const char *where = sim_byte_text(machine, access, at);
    if (!origin)
        return sim_report(flow->core, flow->command->instruction, FINDING_UNWRITTEN,
                          "it %s %s, which nothing has written", use, where);
    return sim_report_unwritten(flow->core, flow->command->instruction,
                                arena_printf(&machine->arena, "%s, which it %s,", where, use),
                                origin);
}

static bool require_written(const Flow *flow, const SimAccess *access, const char *use) {
    int64_t first = 0;
    return access->rows == 0 || survey(marks_of(flow->core, access), access, &first) == 0 ||
           report(flow, access, first, use);
}

static bool follow_move(Flow *flow) {
    const SimCommand *command = flow->command;
    const SimAccess *dst = &flow->marked[NPU_ROLE_DST];
    const SimAccess *src = &flow->marked[NPU_ROLE_SRC0];
    if (!dst->memory)
        return !flow->origin || require_written(flow, &command->accesses[NPU_ROLE_SRC0], "stores");
    int64_t left = command_int(command, NPU_ROLE_PAD_LEFT) * type_bytes(command->opcode.type);
    bool pads = left > 0 || command_int(command, NPU_ROLE_PAD_RIGHT) > 0;
    bool leaves_garbage = dst->row_bytes > src->row_bytes && (!pads || command->scalar_origin);
    if (leaves_garbage && !flow->origin)
        flow->origin = pads ? command->scalar_origin : command->instruction;
    for (int64_t row = 0; row < src->rows; row++) {
        uint8_t *burst = access_in_place(dst, row, 1);
        memset(burst, leaves_garbage ? 0xFF : 0, left);
        if (src->memory)
            memcpy(burst + left, access_in_place(src, row, 1), src->row_bytes);
        else
            memset(burst + left, 0, src->row_bytes);
        memset(burst + left + src->row_bytes, leaves_garbage ? 0xFF : 0,
               dst->row_bytes - left - src->row_bytes);
    }
    return true;
}

static bool follow_scalar_store(const Flow *flow) {
    const SimAccess *dst = &flow->marked[NPU_ROLE_DST];
    fill(dst, flow->origin ? 0xFF : 0);
    return dst->memory || !flow->origin ||
           sim_report_unwritten(flow->core, flow->command->instruction, "the value that it stores",
                                flow->origin);
}

static bool hear_of_reach(void *state, const SimAccess *access) {
    Flow *flow = state;
    if (access->writes)
        pass_origin(flow, access);
    else
        take_source(flow, access);
    return flow->reach(flow->core, flow->command, access);
}

// Only the bits of lanes that exist steer a `vreducev2`.
static bool require_pattern(const Flow *flow) {
    const SimAccess *lanes = &flow->command->accesses[NPU_ROLE_SRC0];
    const SimAccess *bits = &flow->command->accesses[NPU_ROLE_SRC1];
    for (int64_t row = 0; row < bits->rows; row++) {
        for (int64_t lane = 0; lane * lanes->lane_bytes < lanes->row_bytes; lane++) {
            int64_t at = bits->address + row * bits->row_stride + lane / 8;
            if (flow->core->marks[NPU_MEMORY_UB].bits[at] >> lane % 8 & 1)
                return report(flow, bits, at, "chooses lanes by");
        }
    }
    return true;
}

static bool follow_rearrangement(Flow *flow) {
    SimCore *core = flow->core;
    const SimCommand *command = flow->command;
    NpuOp op = command->opcode.op;
    if (op == NPU_VGATHER &&
        !require_written(flow, &command->accesses[NPU_ROLE_SRC0], "takes an offset from"))
        return false;
    if (op == NPU_VREDUCEV2 && !require_pattern(flow))
        return false;
    if (op == NPU_SET_CMPMASK)
        core->compare_marks.origins[0] = flow->origin;
    if (op == NPU_VSEL) {
        SimAccess held = access_of_bytes(core->compare_register, NULL, 0, 1, false);
        take_source(flow, &held);
    }
    SimMirror mirror = {core->marks[NPU_MEMORY_UB].bits, core->compare_marks.bits, hear_of_reach,
                        flow};
    return execute_rearrangement(core, command, &mirror);
}

static bool follow_cube(Flow *flow) {
    const SimCommand *command = flow->command;
    const SimAccess *marked = flow->marked;
    if (command->accesses[NPU_ROLE_DST].rows == 0)
        return true;
    if (command->opcode.op == NPU_MAD) {
        // An earlier product into these results may have spoiled more, and less harmlessly.
        if (!command_int(command, NPU_ROLE_FIRST))
            take_source(flow, &command->accesses[NPU_ROLE_DST]);
        marks_of_product(command, marked);
    } else if (!flow->origin) {
        fill(&marked[NPU_ROLE_DST], 0);
    } else if (command->opcode.op == NPU_COPY_MATRIX_CC_TO_GM) {
        int64_t at = marks_of_stored_matrix(command, marked);
        return at < 0 || report(flow, &command->accesses[NPU_ROLE_SRC0], at, "stores");
    } else {
        cube_move(command, &marked[NPU_ROLE_DST], &marked[NPU_ROLE_SRC0]);
    }
    return true;
}

static bool follow(Flow *flow) {
    SimCommand *command = flow->command;
    if (is_cube_work(command->opcode.op))
        return follow_cube(flow);
    if (is_rearrangement(command->opcode.op))
        return follow_rearrangement(flow);
    switch (command_info(command)->form) {
    case NPU_FORM_LOAD_BLOCKS:
    case NPU_FORM_STORE_BLOCKS:
    case NPU_FORM_LOAD_BYTES:
    case NPU_FORM_STORE_BYTES:
        return command->accesses[NPU_ROLE_DST].rows == 0 || follow_move(flow);
    case NPU_FORM_LOAD_UB:
    case NPU_FORM_LOAD_GM:
        command->scalar_origin = flow->origin;
        return true;
    case NPU_FORM_STORE_UB:
    case NPU_FORM_STORE_GM:
        return follow_scalar_store(flow);
    default:
        if (!flow->origin)
            fill(&flow->marked[NPU_ROLE_DST], 0);
        else if (is_reduction(command->opcode.op))
            marks_of_reduction(flow->core, command, flow->marked);
        else
            marks_of_lane_wise(flow->core, command, flow->marked);
        return true;
    }
}

bool unwritten_follow(SimCore *core, SimCommand *command, SimReach reach) {
    Flow flow = {.core = core, .command = command, .reach = reach};
    if (command_info(command)->form != NPU_FORM_LOAD_BYTES) // its scalar is only the padding
        flow.origin = command->scalar_origin;
    for (NpuRole role = NPU_ROLE_DST; role <= NPU_ROLE_SRC1; role++) {
        const SimAccess *access = &command->accesses[role];
        if (access->rows == 0)
            continue;
        flow.marked[role] = *access;
        flow.marked[role].memory = marks_of(core, access)->bits;
        if (role != NPU_ROLE_DST || reads_destination(command->opcode.op))
            take_source(&flow, access);
    }
    if (!follow(&flow))
        return false;
    if (flow.marked[NPU_ROLE_DST].memory)
        pass_origin(&flow, &command->accesses[NPU_ROLE_DST]);
    return true;
}
