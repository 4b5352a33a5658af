// An assembly file in memory. The code generator builds one, the assembler reads one from text,
// and the printers write one out. docs/assembly.md describes the text.
#ifndef TILEC_NPU_PROGRAM_H
#define TILEC_NPU_PROGRAM_H

#include "compiler/base/context.h"
#include "compiler/base/table.h"
#include "compiler/isa/isa.h"
#include "runtime/abi.h"

#include <stdio.h>

enum {
    NPU_FORMAT_VERSION = 1
};

// A place in the program that the assembly was compiled from; zeroed if there is none.
typedef struct {
    const char *path;
    int line;
    int column;
    const char *text; // of that line; may be null
} NpuPlace;

// Holds a Scalar: an integer or bool of any width, or else a float of any width. It may be
// assigned any number of times.
typedef struct NpuRegister {
    const char *name;
    bool is_float;
    int index; // among the kernel's
} NpuRegister;

// What an address starts from: a tensor parameter, a workspace, or a buffer in a core.
typedef struct NpuRegion {
    const char *name;
    NpuMemory memory;
    int index;      // among the kernel's
    NpuPlace place; // that declares it
    Span span;      // of a buffer, in the assembly text that it was read from
    // In a core. Buffers may overlap, and these may be set after instructions name the buffer.
    int64_t address;
    int64_t bytes;
    // In GM:
    const tile_param_spec *spec;
    int param;     // its position, or -1 for a workspace
    bool per_core; // a workspace that is as many times larger as there are blocks
} NpuRegion;

typedef struct NpuLabel {
    const char *name;
    int index; // among the kernel's
} NpuLabel;

// An address is base + reg + constant, in bytes; only in GM must it have a base. A number is a
// register or else a constant, in the member of Scalar that npu_operand_type says.
typedef struct {
    const NpuRegion *base;
    const NpuRegister *reg;
    Scalar constant;
    const NpuLabel *label;
    const char *text;
} NpuOperand;

typedef struct {
    NpuOpcode opcode;
    int operand_count;
    NpuOperand *operands; // in the order of isa.def, so a result comes first
    NpuPlace place;
    Span span; // in the assembly text, if it was read from one
} NpuInstruction;

typedef LIST(NpuInstruction *) NpuCode;

typedef struct {
    Arena *arena;
    tile_signature signature;
    int cores; // to launch on unless the user says otherwise; 0 for all that the device has
    // A tensor parameter has a region, and a scalar one a register, of its own name.
    NpuRegion **tensors;   // by parameter; null for a scalar
    NpuRegister **scalars; // by parameter; null for a tensor
    NpuRegister **dims;
    LIST(NpuRegister *) registers;
    LIST(NpuRegion *) regions;
    LIST(NpuLabel *) labels;
    NpuCode code; // of the vector cores
    // With any, a block is a cube core and two vector cores. Each core has its own registers.
    NpuCode cube_code;
    Table names;
} NpuKernel;

// The memory that a graph's buffer lies in, in the order of a tile_sequence's regions.
typedef enum {
    NPU_POOL_PLAN,
    NPU_POOL_PREPARE, // the prepare launches' workspace
    NPU_POOL_CALL,
    NPU_POOL_COUNT,
} NpuPool;

extern const char *const npu_pool_names[NPU_POOL_COUNT];

typedef struct {
    const NpuRegion *tensor; // a workspace of the graph's header
    NpuPool pool;
    int region; // within the pool; buffers of one region share its memory
} NpuGraphBuffer;

typedef struct {
    const NpuKernel *kernel; // with the graph's dimensions
    const int64_t *operands; // as in tile_step
    Span span;               // in the assembly text, if it was read from one
} NpuLaunch;

typedef struct {
    NpuKernel *header; // has the signature and the names, but no code
    bool is_weight[TILE_MAX_PARAMS];
    LIST(NpuGraphBuffer) buffers;
    int region_counts[NPU_POOL_COUNT];
    LIST(NpuLaunch) launches;
    int prepare_count; // the first launches
} NpuGraph;

// A zeroed NpuProgram is an empty one.
typedef struct {
    LIST(NpuKernel *) kernels;
    LIST(NpuGraph *) graphs;
} NpuProgram;

NpuKernel *npu_add_kernel(Arena *arena, NpuProgram *program, const tile_signature *signature);
// Such a kernel runs only as a graph launches it.
bool npu_is_step_name(const char *name);

NpuGraph *npu_add_graph(Arena *arena, NpuProgram *program, const tile_signature *signature);
void npu_add_graph_buffer(NpuGraph *graph, const tile_param_spec *spec, NpuPool pool, int region);
// Null if the operand is a parameter of the graph.
const NpuGraphBuffer *npu_operand_buffer(const NpuGraph *graph, int64_t operand);
const tile_param_spec *npu_operand_spec(const NpuGraph *graph, int64_t operand);
bool npu_has_weights(const NpuGraph *graph);
// The dimensions that a weight's axis binds, as a bit for each.
uint64_t npu_dims_of_weights(const NpuGraph *graph);

// `name` is a hint, or null: it is made a legal name, and gets a number if it is taken.
NpuRegister *npu_add_register(NpuKernel *kernel, const char *name, Type type);
NpuLabel *npu_add_label(NpuKernel *kernel, const char *name);
NpuRegion *npu_add_buffer_in(NpuKernel *kernel, NpuMemory memory, const char *name, int64_t address,
                             int64_t bytes);
// Scratch in GM, shared by the cores and unset at launch. Of `spec`, which is copied, the name,
// type and axes count.
NpuRegion *npu_add_workspace(NpuKernel *kernel, const tile_param_spec *spec, bool per_core);

// Null if there is none of that name.
NpuRegister *npu_find_register(const NpuKernel *kernel, const char *name);
NpuLabel *npu_find_label(const NpuKernel *kernel, const char *name);
NpuRegion *npu_find_region(const NpuKernel *kernel, const char *name);

static inline bool npu_uses_cube(const NpuKernel *kernel) {
    return kernel->cube_code.count > 0;
}

static inline const NpuCode *npu_code_of(const NpuKernel *kernel, NpuCoreKind kind) {
    return kind == NPU_CUBE_CORE ? &kernel->cube_code : &kernel->code;
}

NpuPlace npu_place(Arena *arena, Span span);

// Copies the operands. The caller puts the instruction into `kernel->code`.
NpuInstruction *npu_instruction(Arena *arena, NpuPlace place, NpuOpcode opcode,
                                const NpuOperand *operands, int operand_count);

static inline NpuOperand npu_int(int64_t number) {
    return (NpuOperand){.constant.i = number};
}

static inline NpuOperand npu_reg(const NpuRegister *reg) {
    return (NpuOperand){.reg = reg};
}

// `reg` may be null.
static inline NpuOperand npu_address(const NpuRegion *base, const NpuRegister *reg, int64_t bytes) {
    return (NpuOperand){.base = base, .reg = reg, .constant.i = bytes};
}

static inline NpuOperand npu_target(const NpuLabel *label) {
    return (NpuOperand){.label = label};
}

static inline NpuOperand npu_text(const char *text) {
    return (NpuOperand){.text = text};
}

void npu_print(const NpuProgram *program, FILE *out);

#endif
