// What each command does to memory when its pipe reaches it.
#ifndef TILEC_SIM_EXECUTE_H
#define TILEC_SIM_EXECUTE_H

#include "tools/sim/core/core.h"

// A scalar load leaves its result in the command's dst operand.
bool sim_execute(SimCore *core, SimCommand *command);

static inline bool reads_destination(NpuOp op) {
    return op == NPU_VMLA || op == NPU_VMADD || op == NPU_VAXPY;
}

static inline bool is_reduction(NpuOp op) {
    NpuForm form = npu_op_table[op].form;
    return form == NPU_FORM_REDUCE || form == NPU_FORM_REDUCE_SUM ||
           form == NPU_FORM_REDUCE_EXTREME;
}

// Stand-ins for UB and the compare register, whose bytes move as the real ones would.
typedef struct {
    uint8_t *ub;
    uint8_t *compare_register;
    // Hears of the real bytes that are reached through data or lists, before they are.
    bool (*reach)(void *state, const SimAccess *access);
    void *state;
} SimMirror;

// The parts of sim_execute.
void execute_lane_wise(SimCore *core, const SimCommand *command);
void execute_reduction(SimCore *core, const SimCommand *command);

// Whether the command only moves elements about within UB.
bool is_rearrangement(NpuOp op);
// With a mirror, only that changes; a lane that `vsel` chooses by a bit set there gets all its
// bits.
bool execute_rearrangement(SimCore *core, const SimCommand *command, const SimMirror *mirror);

#endif
