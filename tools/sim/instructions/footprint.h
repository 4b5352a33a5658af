// What each instruction touches, and the rules that its operands must meet. Execution and
// bounds checks both go by the accesses described here.
#ifndef TILEC_SIM_FOOTPRINT_H
#define TILEC_SIM_FOOTPRINT_H

#include "tools/sim/core/core.h"

// Fills in the command's accesses from its operands and the core's settings, and checks them.
bool footprint_describe(SimCore *core, SimCommand *command);

static inline int64_t divide_up(int64_t value, int64_t unit) {
    return (value + unit - 1) / unit;
}

// Gives the operand `role` the shape of `access`, and checks it.
bool footprint_place(SimCore *core, SimCommand *command, NpuRole role, SimAccess access,
                     int alignment);

// Checks range and alignment. Execution calls it for bytes whose place is known only as the command
// runs: those that vgather, vsel, vreducev2 and scatter_vnchwconv reach through data or lists.
bool footprint_check(SimCore *core, const SimCommand *command, const SimAccess *access,
                     int alignment);

// The lanes that a reduction turns into one value.
int footprint_group_lanes(const SimCommand *command);
// The bits, one a lane of `lanes`, that start at `address` and follow on from repeat to repeat.
SimAccess footprint_bits(const SimAccess *lanes, uint8_t *memory, const NpuRegion *region,
                         int64_t address);

#endif
