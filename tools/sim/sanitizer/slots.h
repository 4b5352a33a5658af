// Who holds each buffer of a queue. This goes by program order, as the calls of a queue do.
#ifndef TILEC_SIM_SLOTS_H
#define TILEC_SIM_SLOTS_H

#include "tools/sim/core/core.h"

// Follows a mark_queue.
bool slots_mark(SimCore *core, const NpuInstruction *instruction, const SimOperand *operands);
// Checks that an access which starts in such a buffer stays in it, and that the kernel holds it.
bool slots_check(SimCore *core, const NpuInstruction *instruction, const SimAccess *access);
bool slots_check_none_queued(SimCore *core);

#endif
