// The text of failures, which names places in both the source and the assembly.
#ifndef TILEC_SIM_MESSAGES_H
#define TILEC_SIM_MESSAGES_H

#include "tools/sim/core/access.h"
#include "tools/sim/core/finding.h"
#include "tools/sim/core/types.h"

// Records a failure of `instruction` and returns false.
bool sim_fail(SimCore *core, const NpuInstruction *instruction, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// The same, of a fault that has a kind.
bool sim_report(SimCore *core, const NpuInstruction *instruction, SimFinding kind,
                const char *format, ...) __attribute__((format(printf, 4, 5)));
// Reports that `subject` has an origin.
bool sim_report_unwritten(SimCore *core, const NpuInstruction *instruction, const char *subject,
                          SimOrigin origin);
// Records a failure on the core of that name, and returns false.
bool sim_fail_on(SimMachine *machine, const char *core_name, const NpuInstruction *instruction,
                 const char *reason);

// "cube 3" or "core 7", for a member of a block that has a cube.
const char *sim_core_name(SimMachine *machine, int block, int member);
// "kernel.tile:4:9 (kernel.s:57)"
const char *sim_place_text(SimMachine *machine, const NpuInstruction *instruction);
// "vadd.f16 at kernel.tile:4:9 (kernel.s:57)"
const char *sim_instruction_text(SimMachine *machine, const NpuInstruction *instruction);
// "byte 64 of 'tile'", for the byte at `address` of the access's memory.
const char *sim_byte_text(SimMachine *machine, const SimAccess *access, int64_t address);
// Doubles each percent sign, since tile_context.fail takes a format.
const char *sim_as_format(Arena *arena, const char *text);

#endif
