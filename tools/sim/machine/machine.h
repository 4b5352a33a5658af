// The cores of a device, without a program: a caller acts as each core's scalar unit and
// issues instructions whose operands it has worked out. Cores run one at a time.
#ifndef TILEC_SIM_MACHINE_H
#define TILEC_SIM_MACHINE_H

#include "tools/sim/core/messages.h"

// Null if memory has run out.
SimMachine *sim_machine_create(int region_count);
void sim_machine_destroy(SimMachine *machine);
// Turns the sanitizer on; call it before any tensor is bound.
void sim_machine_sanitize(SimMachine *machine, int region_count);
// Says where a tensor is. A workspace starts as garbage.
void sim_machine_bind(SimMachine *machine, const NpuRegion *tensor, void *data, int64_t bytes);
// Why the last call that returned false did, as one line that names the place.
const char *sim_machine_error(const SimMachine *machine);
// The first overrun of a buffer that no sanitizer made an error, in the same form; or null.
const char *sim_machine_warning(const SimMachine *machine);

// The signals between the members of a block. The machine owns it.
SimBlock *sim_block_create(SimMachine *machine);
// Once its cores have finished: checks that no signal is left, so that it may serve again.
bool sim_block_finish(SimMachine *machine, const SimBlock *block, int index);

// A core of block `index` whose memories hold garbage, or null if memory has run out. Without a
// `block` it is a vector core on its own, and `member` is 0. The machine owns it.
SimCore *sim_core_start(SimMachine *machine, int index, SimBlock *block, int member);
// Whether a wait_flag_dev needs another core to run first. If it is issued so, that is a deadlock.
bool sim_must_wait(const SimCore *core, int64_t id);
// Before other cores get a turn: runs the queues as far as their signals or, with `all`, as far as
// they can go.
bool sim_core_pause(SimCore *core, bool all);
// Before a sync_all lets the vector cores go on: checks that they know of their cube's stores.
bool sim_check_cube_joined(SimCore *cube);
// Finishes the core's work, and lets the machine use its memory for another.
bool sim_core_finish(SimCore *core);
// Counts instructions issued, and the repeats and bursts within them.
int64_t sim_core_steps(const SimCore *core);

// Issues any instruction but scalar arithmetic, control and output. Of `instruction`, which must
// outlive the machine, only the opcode and places are read. A result replaces `operands[0]`.
bool sim_issue(SimCore *core, const NpuInstruction *instruction, SimOperand *operands);
// Reads UB as the scalar unit would for `instruction`; null on failure.
const void *sim_read_ub(SimCore *core, const NpuInstruction *instruction, SimOperand address,
                        int64_t bytes);

// Fails because `subject`, such as "its condition", has an origin.
bool sim_refuse_unwritten(SimCore *core, const NpuInstruction *instruction, const char *subject,
                          SimOrigin origin);

#endif
