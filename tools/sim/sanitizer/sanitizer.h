// Finds the faults that would show on a card only sometimes. It goes by what the flags and barriers
// promise, so its verdict does not depend on the order in which the commands happen to run.
#ifndef TILEC_SIM_SANITIZER_H
#define TILEC_SIM_SANITIZER_H

#include "tools/sim/core/core.h"

SimSanitizer *sanitizer_create(Arena *arena, int region_count);
void sanitizer_bind(SimMachine *machine, const NpuRegion *tensor);
void sanitizer_start_core(SimCore *core);

// The scalar unit hands over a command, which has its serial.
bool sanitizer_issue(SimCore *core, SimCommand *command);
// The command is about to run. A use of unwritten bytes is left in the machine, and stops nothing.
bool sanitizer_check(SimCore *core, SimCommand *command);
// Checks a read that has ended before the scalar unit goes on, and whose value goes nowhere.
bool sanitizer_check_peek(SimCore *core, SimCommand *command, const SimAccess *access);
// Every pipe of the core has been drained.
void sanitizer_join_pipes(SimCore *core);
// What a signal carries to another core, whose scalar unit then hears it.
void sanitizer_send(SimCore *core, const SimCommand *command, SimClock *carried);
void sanitizer_hear(SimCore *core, const SimClock *carried);
// As sim_check_cube_joined.
bool sanitizer_check_joined(SimCore *cube);

#endif
