// The state of the machine and its cores, which the instructions and the sanitizer work on.
#ifndef TILEC_SIM_CORE_H
#define TILEC_SIM_CORE_H

#include "tools/sim/core/access.h"
#include "tools/sim/core/messages.h"

enum {
    SIM_QUEUE_DEPTH = 128,
    SIM_LIST_BLOCKS = 16, // that one side of a scatter_vnchwconv names
    SIM_ACCESSES = 3,     // dst, src0 and src1
    SIM_COMPARE_BYTES = 16,
    SIM_MAX_SLOTS = 64,                          // buffers of queues
    SIM_TRACKS = SIM_BLOCK_CORES * NPU_PIPE_ALL, // the pipes of a block's cores
    SIM_GARBAGE = 0x7FDB,                        // the 16 bits that sim_fill_garbage repeats
};

typedef struct SimSanitizer SimSanitizer;

// For each track, the serial up to which its commands are known to have finished.
typedef struct {
    int64_t finished[SIM_TRACKS];
    int64_t loaded[SIM_BLOCK_CORES]; // the same, of each member's scalar loads
} SimClock;

// A command that has been issued; zeroed if there is none.
typedef struct {
    int64_t serial;
    const NpuInstruction *instruction;
} SimIssued;

// A memory's unwritten bits. Without `bits`, it has none.
typedef struct {
    uint8_t *bits;
    SimOrigin *origins; // by block; each is null while its marks are those that it started with
} SimMarks;

// A buffer of a queue, as the last mark_queue left it.
typedef struct {
    int64_t begin;
    int64_t end;
    NpuQueueCall call;
    const NpuInstruction *instruction;
} SimSlot;

// An instruction as issued, with all that it takes from the scalar unit's state.
typedef struct {
    const NpuInstruction *instruction;
    NpuOpcode opcode;
    NpuPipe pipe;
    int64_t serial; // grows with each command of a launch
    int part;       // of an instruction that is queued as several commands
    Scalar operands[NPU_ROLE_COUNT];
    NpuMemory spaces[SIM_ACCESSES];
    const NpuRegion *bases[SIM_ACCESSES];
    SimAccess accesses[SIM_ACCESSES];  // by role
    int32_t lists[2][SIM_LIST_BLOCKS]; // dst and src
    // For the sanitizer:
    SimOrigin scalar_origin; // of the scalar operand, or of a load's result
    SimClock issued_after;
    SimIssued compare_writer;
} SimCommand;

static inline int64_t command_int(const SimCommand *command, NpuRole role) {
    return command->operands[role].i;
}

static inline const NpuOpInfo *command_info(const SimCommand *command) {
    return &npu_op_table[command->opcode.op];
}

static inline const char *command_operand_name(const SimCommand *command, NpuRole role) {
    return command_info(command)->operands[npu_operand_index(command->opcode.op, role)].name;
}

static inline bool command_is_sync(const SimCommand *command) {
    NpuForm form = command_info(command)->form;
    return form == NPU_FORM_FLAG || form == NPU_FORM_BARRIER || form == NPU_FORM_CROSS_SET;
}

typedef struct {
    SimCommand commands[SIM_QUEUE_DEPTH];
    int first;
    int count;
} SimQueue;

typedef struct {
    bool raised;
    int balance;                // sets less waits, as issued
    const NpuInstruction *last; // set or wait issued
    // For the sanitizer:
    SimClock carried; // by the last set
    SimIssued taken;  // by this wait
} SimFlag;

// What one core has signalled to one other by one flag, and that has yet to take.
typedef struct {
    SimClock carried[NPU_CROSS_FLAG_COUNTS]; // a ring, for the sanitizer
    int first;
    int count;
    int promised; // these, and those that are still in a queue
    const NpuInstruction *last;
} SimSignals;

struct SimBlock {
    SimSignals signals[2][NPU_CROSS_FLAGS][NPU_VECTORS_PER_CUBE]; // by whether the cube sends
};

// What the scalar unit has set for later instructions.
typedef struct {
    bool count_mode;
    bool stores_one_matrix;
    SimMask mask;
    int64_t pad_bits;
    Scalar dequantise_scale;
    SimOrigin pad_origin;
    SimOrigin scale_origin;
    int32_t lists[NPU_ADDRESS_LISTS][SIM_LIST_BLOCKS / 2];
} SimSettings;

struct SimCore {
    _Alignas(64) uint8_t ub[NPU_UB_BYTES];
    SimQueue queues[NPU_PIPE_ALL];
    NpuCoreKind kind;
    uint8_t *memories[NPU_MEMORY_COUNT]; // null for those of the other kind
    SimMarks marks[NPU_MEMORY_COUNT];
    SimMarks compare_marks;
    SimSlot slots[SIM_MAX_SLOTS];
    SimCore *next; // among the machine's
    // A new run sets all that follows.
    SimMachine *machine;
    SimBlock *block; // null unless the kernel has a cube program
    int index;       // of its block
    int member;
    int unsent_signals[NPU_PIPE_ALL];
    bool running;
    int64_t steps;
    const SimCommand *issued; // by the last sim_issue; null if it queued nothing
    SimSettings settings;
    SimFlag flags[NPU_PIPE_ALL][NPU_PIPE_ALL][NPU_EVENT_COUNT];
    uint8_t compare_register[SIM_COMPARE_BYTES];
    int64_t kept_count; // by the last vreducev2
    int syncs_passed;
    int slot_count;
    SimIssued compare_writer; // the last set_cmpmask
};

static inline int core_track(const SimCore *core, NpuPipe pipe) {
    return core->member * NPU_PIPE_ALL + (int)pipe;
}

static inline SimFlag *command_flag(SimCore *core, const SimCommand *command) {
    return &core->flags[command_int(command, NPU_ROLE_SRC0)][command_int(command, NPU_ROLE_DST)]
                       [command_int(command, NPU_ROLE_MODE)];
}

typedef struct {
    uint8_t *data;
    int64_t bytes;
    SimMarks marks;
} SimTensor;

struct SimMachine {
    // Room for an instruction's operands, by role, and for what dst held.
    _Alignas(64) uint8_t spare[SIM_ACCESSES + 1][NPU_UB_BYTES];
    float widened[2 * NPU_L0A_BYTES]; // the left factor of a product
    Arena arena;
    SimTensor *tensors; // by region
    SimCore *cores;
    int64_t serial;
    SimSanitizer *sanitizer; // null if it is off
    const char *error;
    const char *warning;
    const char *unwritten; // the first such finding, which a race may yet explain
    bool raced;
};

// Fills `bytes` at an even address with what reads as NaN or a large number in any type.
void sim_fill_garbage(uint8_t *memory, int64_t bytes);

#endif
