// How the marks of unwritten bits pass through an instruction that computes.
#ifndef TILEC_SIM_MARKS_H
#define TILEC_SIM_MARKS_H

#include "tools/sim/core/core.h"

// `marked` is the command's accesses, moved from the memories to their marks. The marks of the
// command's scalar count too.
void marks_of_lane_wise(SimCore *core, const SimCommand *command, const SimAccess *marked);
void marks_of_reduction(SimCore *core, const SimCommand *command, const SimAccess *marked);
void marks_of_product(const SimCommand *command, const SimAccess *marked);
// Where the destination has no marks to take them, returns the first marked byte of L0C; else -1.
int64_t marks_of_stored_matrix(const SimCommand *command, const SimAccess *marked);

#endif
