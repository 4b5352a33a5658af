// The counting flags between a block's cube and its vector cores.
#ifndef TILEC_SIM_SIGNALS_H
#define TILEC_SIM_SIGNALS_H

#include "tools/sim/core/core.h"
#include "tools/sim/machine/machine.h"

// An ffts_cross_core_sync is issued.
bool signals_promise(SimCore *core, const SimCommand *command);
// Its pipe has come to it.
void signals_send(SimCore *core, const SimCommand *command);
// A wait_flag_dev.
bool signals_take(SimCore *core, const NpuInstruction *instruction, int id);

#endif
