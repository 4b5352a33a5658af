// The rules for an instruction whose result shares bytes with a source. Within a repeat the two
// are identical or apart, and no repeat reads what an earlier one wrote.
#include "tools/sim/instructions/execute.h"
#include "tools/sim/sanitizer/state.h"

#include <inttypes.h>

static const StampSet no_stamps = {.onwards = UINT64_MAX};

// The one way in which the hardware lets a repeat build on the last.
static bool may_accumulate(const SimCommand *command, NpuRole role) {
    NpuOp op = command->opcode.op;
    bool is_plain =
        op == NPU_VADD || op == NPU_VSUB || op == NPU_VMUL || op == NPU_VMAX || op == NPU_VMIN;
    return is_plain && command->opcode.type != TYPE_I16 && role == NPU_ROLE_SRC1 &&
           (command->accesses[role].row_stride == 0 ||
            command->accesses[NPU_ROLE_DST].row_stride == 0);
}

// A narrower result may also start where its source does, since it trails behind the reading.
static bool is_in_place(const SimCommand *command, const SimAccess *src, int64_t row) {
    const SimAccess *dst = &command->accesses[NPU_ROLE_DST];
    bool same_start = dst->address + row * dst->row_stride == src->address + row * src->row_stride;
    bool same_blocks = dst->row_bytes <= NPU_BLOCK_BYTES || dst->block_stride == src->block_stride;
    return same_start && same_blocks && dst->row_bytes <= src->row_bytes &&
           command->opcode.op != NPU_VBRCB;
}

static bool find_written(const SimSanitizer *sanitizer, const SimAccess *src, int64_t row,
                         Stamp since, ShadowSpan *found) {
    StampSet wanted = {.onwards = since};
    for (SimRuns runs = access_runs(src, row, row + 1); access_next_run(&runs);)
        if (shadow_find(&sanitizer->written, runs.begin, runs.end, &wanted, found))
            return true;
    return false;
}

// Each repeat stamps what it writes, with a number that no earlier check has used.
static bool check_repeats(SimCore *core, const SimCommand *command, NpuRole role) {
    SimSanitizer *sanitizer = core->machine->sanitizer;
    const SimAccess *dst = &command->accesses[NPU_ROLE_DST];
    const SimAccess *src = &command->accesses[role];
    Stamp first = sanitizer->written.greatest + 1;
    ShadowSpan found;
    for (int64_t row = 0; row < dst->rows; row++) {
        if (!may_accumulate(command, role) && find_written(sanitizer, src, row, first, &found))
            return sim_report(core, command->instruction, FINDING_OVERLAP,
                              "repeat %" PRId64 " reads %s as its %s, which repeat %" PRIu64
                              " has written",
                              row, sim_byte_text(core->machine, src, found.begin),
                              command_operand_name(command, role), found.stamp - first);
        for (SimRuns runs = access_runs(dst, row, row + 1); access_next_run(&runs);)
            shadow_stamp(&sanitizer->written, (ShadowSpan){runs.begin, runs.end, first + row},
                         &no_stamps);
        if (!is_in_place(command, src, row) &&
            find_written(sanitizer, src, row, first + row, &found))
            return sim_report(core, command->instruction, FINDING_OVERLAP,
                              "in repeat %" PRId64
                              ", dst and %s share %s without being the same operand",
                              row, command_operand_name(command, role),
                              sim_byte_text(core->machine, src, found.begin));
    }
    return true;
}

bool overlap_check(SimCore *core, const SimCommand *command) {
    const SimAccess *dst = &command->accesses[NPU_ROLE_DST];
    for (NpuRole role = NPU_ROLE_DST; role <= NPU_ROLE_SRC1; role++) {
        const SimAccess *src = &command->accesses[role];
        if ((role == NPU_ROLE_DST && !reads_destination(command->opcode.op)) ||
            access_is_disjoint(dst, src))
            continue;
        bool plainly_fine =
            access_is_same(dst, src) && access_rows_are_apart(dst) && is_in_place(command, src, 0);
        if (!plainly_fine && !check_repeats(core, command, role))
            return false;
    }
    return true;
}
