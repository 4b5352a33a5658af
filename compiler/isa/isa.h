// The Atlas A2's instructions, as isa.def lists them; docs/assembly.md explains them.
#ifndef TILEC_ISA_ISA_H
#define TILEC_ISA_ISA_H

#include "compiler/base/types.h"

enum {
    NPU_VECTOR_CORES = 48, // of a 910B1
    NPU_MAX_CORES = 65535, // a launch may ask for more than there are
    NPU_UB_BYTES = 192 << 10,
    USABLE_UB_BYTES = NPU_UB_BYTES - (8 << 10), // the vendor's library keeps the rest
    NPU_BLOCK_BYTES = 32,
    NPU_REPEAT_BLOCKS = 8,
    NPU_REPEAT_BYTES = NPU_BLOCK_BYTES * NPU_REPEAT_BLOCKS,
    NPU_EVENT_COUNT = 8,   // flags for each ordered pair of pipes
    NPU_ADDRESS_LISTS = 8, // va0 to va7
    NPU_MAX_OPERANDS = 34, // with the values of a trap

    NPU_VECTORS_PER_CUBE = 2,
    NPU_L1_BYTES = 512 << 10,
    NPU_L0A_BYTES = 64 << 10,
    NPU_L0B_BYTES = 64 << 10,
    NPU_L0C_BYTES = 128 << 10,
    NPU_FRACTAL_ROWS = 16, // of one block each; in L0C, of 16 results
    NPU_FRACTAL_BYTES = NPU_FRACTAL_ROWS * NPU_BLOCK_BYTES,
    NPU_RESULT_FRACTAL_BYTES = NPU_FRACTAL_ROWS * NPU_FRACTAL_ROWS * 4,
    NPU_CROSS_FLAGS = 11,       // the other five serve sync_all
    NPU_CROSS_FLAG_COUNTS = 15, // signals that one of them holds
};

typedef enum {
    NPU_VECTOR_CORE,
    NPU_CUBE_CORE,
    NPU_CORE_KINDS,
} NpuCoreKind;

extern const char *const npu_core_kind_names[NPU_CORE_KINDS];

typedef enum {
    NPU_MEMORY_GM,
    NPU_MEMORY_UB,
    NPU_MEMORY_L1,
    NPU_MEMORY_L0A,
    NPU_MEMORY_L0B,
    NPU_MEMORY_L0C,
    NPU_MEMORY_COUNT,
} NpuMemory;

typedef struct {
    const char *name;  // in assembly
    const char *title; // in prose
    int bytes;         // of each core; 0 for GM
    int alignment;     // of a buffer
} NpuMemoryInfo;

extern const NpuMemoryInfo npu_memories[NPU_MEMORY_COUNT];

typedef enum {
    NPU_PIPE_S,
    NPU_PIPE_V,
    NPU_PIPE_MTE2,
    NPU_PIPE_MTE3,
    NPU_PIPE_MTE1,
    NPU_PIPE_M,
    NPU_PIPE_FIX,
    NPU_PIPE_ALL, // for pipe_barrier; also the number of pipes
} NpuPipe;

extern const char *const npu_pipe_names[];

// Every core has `all`.
bool npu_has_pipe(NpuCoreKind kind, NpuPipe pipe);

// What copy_matrix_cc_to_gm makes of f32 results.
typedef enum {
    NPU_QUANT_NONE,
    NPU_QUANT_F16,
    NPU_QUANT_BF16,
} NpuQuant;

// What a mark_queue stands for.
typedef enum {
    NPU_QUEUE_ALLOC,
    NPU_QUEUE_ENQUE,
    NPU_QUEUE_DEQUE,
    NPU_QUEUE_FREE,
    NPU_QUEUE_RECLAIM, // the kernel's end frees what its author did not
} NpuQueueCall;

extern const char *const npu_queue_call_names[];

// What vcmax and vcmin write.
typedef enum {
    NPU_VALUE_INDEX,
    NPU_INDEX_VALUE,
    NPU_ONLY_VALUE,
    NPU_ONLY_INDEX,
} NpuOrder;

// Where vsel finds its bits.
typedef enum {
    NPU_SELECT_REGISTER, // in the compare register, the same for each repeat
    NPU_SELECT_SCALAR,   // at `b`; a 0 takes the compare register's first element
    NPU_SELECT_TENSORS,  // at the address in the compare register's first u32
} NpuSelectMode;

// The first five are those of Rounding.
typedef enum {
    NPU_ROUND_TRUNC = ROUND_TRUNC,
    NPU_ROUND_RINT = ROUND_RINT,
    NPU_ROUND_FLOOR = ROUND_FLOOR,
    NPU_ROUND_CEIL = ROUND_CEIL,
    NPU_ROUND_AWAY = ROUND_AWAY,
    NPU_ROUND_ODD,
    NPU_ROUND_PLAIN, // no suffix: ties to even for vconv, the language's own rule for convert
    NPU_ROUNDING_COUNT,
} NpuRounding;

typedef enum {
#define INSTRUCTION(id, ...) NPU_##id,
#include "compiler/isa/isa.def"
} NpuOp;

enum {
    NPU_OP_COUNT = NPU_PRINT_LINE + 1
};

typedef enum {
#define FORM(id, ...) NPU_FORM_##id,
#include "compiler/isa/isa.def"
} NpuForm;

typedef enum {
    NPU_OPERAND_END,            // follows the last
    NPU_OPERAND_RESULT,         // a register that takes a value of the instruction's type
    NPU_OPERAND_INTEGER_RESULT, // a register that takes an integer
    NPU_OPERAND_VALUE,          // a register or constant of the instruction's type
    NPU_OPERAND_SOURCE,         // the same, of the type converted from
    NPU_OPERAND_INTEGER,        // a register or constant within a range
    NPU_OPERAND_BITS,           // any integer, printed in hexadecimal
    NPU_OPERAND_INTEGERS,       // as many as remain
    NPU_OPERAND_WORD,           // a constant with a name, such as a pipe
    NPU_OPERAND_GM,             // tensor + [register] + bytes
    NPU_OPERAND_UB,             // [buffer] + [register] + bytes; these run as NpuMemory does
    NPU_OPERAND_L1,
    NPU_OPERAND_L0A,
    NPU_OPERAND_L0B,
    NPU_OPERAND_L0C,
    NPU_OPERAND_LABEL,
    NPU_OPERAND_TEXT,
} NpuOperandKind;

// What an operand means, so that code need not know where each intrinsic puts it. Addresses and
// both kinds of stride run in the order dst, src0, src1.
typedef enum {
    NPU_ROLE_DST,
    NPU_ROLE_SRC0,
    NPU_ROLE_SRC1,
    NPU_ROLE_DST_BLOCK,
    NPU_ROLE_SRC0_BLOCK,
    NPU_ROLE_SRC1_BLOCK,
    NPU_ROLE_DST_REPEAT,
    NPU_ROLE_SRC0_REPEAT,
    NPU_ROLE_SRC1_REPEAT,
    NPU_ROLE_REPEAT, // or bursts
    NPU_ROLE_SCALAR,
    NPU_ROLE_MODE,
    NPU_ROLE_LENGTH,
    NPU_ROLE_PAD_LEFT,
    NPU_ROLE_PAD_RIGHT,
    NPU_ROLE_SRC_GAP,
    NPU_ROLE_DST_GAP,
    NPU_ROLE_DST_HALF,
    NPU_ROLE_SRC_HALF,
    NPU_ROLE_ROWS,
    NPU_ROLE_COLUMNS,
    NPU_ROLE_DEPTH,
    NPU_ROLE_STRIP, // from one strip of a matrix to the next, or between the halves of a square
    NPU_ROLE_FIRST, // where a move starts, or whether a product is the first of its sum
    NPU_ROLE_RELU,
    NPU_ROLE_NONE,
    NPU_ROLE_COUNT,
} NpuRole;

typedef struct {
    const char *name;
    NpuOperandKind kind;
    NpuRole role;
    const char *unit; // of an INTEGER; may be empty
    int64_t min;      // of an INTEGER
    int64_t max;
    const char *const *words; // of a WORD; null follows the last
} NpuOperandInfo;

static inline bool npu_is_address(const NpuOperandInfo *operand) {
    return operand->kind >= NPU_OPERAND_GM && operand->kind <= NPU_OPERAND_L0C;
}

// Of an address.
static inline NpuMemory npu_operand_memory(const NpuOperandInfo *operand) {
    return (NpuMemory)(operand->kind - NPU_OPERAND_GM);
}

typedef enum {
    NPU_MASK_IGNORED,
    NPU_MASK_LANES,       // bits choose lanes; a count is the total, and `repeat` is ignored
    NPU_MASK_EACH_REPEAT, // bits choose lanes; a count is that of each repeat
    NPU_MASK_COUNT_ONLY,  // bits are ignored; a count is that of each repeat
    NPU_MASK_WHOLE,       // bits are ignored; count mode is undocumented, and so an error
} NpuMaskUse;

typedef struct {
    const char *name;
    NpuPipe pipe;
    NpuForm form;
    unsigned types; // bit n for Type n
    NpuMaskUse mask;
    int head_cycles;
    int repeat_cycles;
    int tail_cycles;
    const char *summary;
    const NpuOperandInfo *operands;
} NpuOpInfo;

extern const NpuOpInfo npu_op_table[NPU_OP_COUNT];

// An operation with its types: all that a mnemonic says.
typedef struct {
    NpuOp op;
    Type type;            // of the elements, or converted to; TYPE_NONE if there is none
    Type source;          // converted from; else the same as `type`
    NpuRounding rounding; // of VCONV and CONVERT; else NPU_ROUND_PLAIN
} NpuOpcode;

// `type` is ignored where the operation has none or implies one.
NpuOpcode npu_opcode(NpuOp op, Type type);
// VCONV, CONVERT or BITCAST. A `vconv` asked for RINT or PLAIN takes whichever of the two exists.
NpuOpcode npu_conversion(NpuOp op, Type to, Type from, NpuRounding rounding);
// Whether the hardware has it.
bool npu_is_legal(NpuOpcode opcode);

bool npu_runs_on(NpuOp op, NpuCoreKind kind);

static inline bool npu_supports(NpuOp op, Type type) {
    return (npu_op_table[op].types >> type & 1) != 0;
}

// Whether its first operand is a register that it sets.
static inline bool npu_has_result(NpuOp op) {
    NpuOperandKind first = npu_op_table[op].operands[0].kind;
    return first == NPU_OPERAND_RESULT || first == NPU_OPERAND_INTEGER_RESULT;
}

// The position of the operand with that role, or -1.
int npu_operand_index(NpuOp op, NpuRole role);
// The most that such an operand, which must exist, can be.
int64_t npu_operand_max(NpuOp op, NpuRole role);
// The operands that must be given; some forms take further INTEGERS.
int npu_operand_count(NpuOp op);
// The description of the operand at `index`, or null if there is none.
const NpuOperandInfo *npu_operand_info(NpuOp op, int index);
// The type of the register or constant that an operand holds: i64 for all that is no VALUE.
Type npu_operand_type(NpuOpcode opcode, const NpuOperandInfo *operand);

typedef struct {
    char text[40];
} NpuName;

// The CCE intrinsic: "vadd", "vconv_f322f16r".
NpuName npu_intrinsic_name(NpuOpcode opcode);
// As the assembly spells it: "vadd.f16", "vconv_f322f16r", "add", "convert.i32.f32.floor".
NpuName npu_mnemonic(NpuOpcode opcode);

#endif
