// The queues between a core's scalar unit and its other pipes, and the flags that order them.
//
// Nothing runs until the scalar unit has to wait. Then the command that was issued last goes
// first, among those that the flags and barriers allow. Of the orders that a program must be ready
// for, that is the one most likely to turn a missing flag or barrier into a wrong value.
#ifndef TILEC_SIM_PIPES_H
#define TILEC_SIM_PIPES_H

#include "tools/sim/core/core.h"
#include "tools/sim/machine/machine.h"

// The place for the next command of `pipe`, once there is room; null on failure.
SimCommand *pipes_reserve(SimCore *core, NpuPipe pipe);
// Hands over the reserved command. A scalar load or wait has run when this returns.
bool pipes_submit(SimCore *core, SimCommand *command);
// Runs all that is queued on `pipe`, or on every pipe.
bool pipes_drain(SimCore *core, NpuPipe pipe);
bool pipes_check_flags_lowered(SimCore *core);

#endif
