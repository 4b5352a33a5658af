// The Tile IR: typed SSA over tiles, with structured control flow.
//
// A tile is an immutable array whose extents are i64 scalars of the same IR; a scalar is a tile of
// rank 0. All that changes lives in memory (a tensor parameter or a local), so there are no phis:
// a `var` is a local. Indices are in range by the time they reach an access, because the checker
// has either proved it or put an assert or a bound in front. Memory is row-major, and a pass may
// let an index run on past its axis into the rows that follow.
#ifndef TILEC_IR_IR_H
#define TILEC_IR_IR_H

#include "compiler/base/context.h"
#include "compiler/base/types.h"
#include "compiler/ir/queue.h"
#include "runtime/abi.h"

#include <assert.h>

typedef enum {
#define MAP(id, ...) OP_##id,
#define OP(id, ...) OP_##id,
#include "compiler/ir/ops.def"
#undef MAP
#undef OP
} Op;

enum {
    OP_COUNT = OP_TILE_SHAPE + 1
};

// `CASE_MAP:` stands for every map operation in a switch that has no default.
#define CASE_MAP case OP_ADD ... OP_BITCAST

// And `CASE_GRAPH:` for those that are lowered before any back end sees them.
#define CASE_GRAPH                                                                                 \
    case OP_CAT ... OP_PIECE:                                                                      \
    case OP_CALL

typedef enum {
    RESULT_SAME,
    RESULT_BOOL,
    RESULT_GIVEN,
} ResultRule;

typedef enum {
    EFFECT_PURE,     // may be dropped when unused
    EFFECT_DECLARES, // a parameter or dimension
    EFFECT_EFFECT,
} Effect;

typedef struct {
    const char *name;
    const char *summary;
    Effect effect;
    // Maps only:
    int arity;
    TypeKind operand_kinds;
    ResultRule result;
    int cost;
} OpInfo;

extern const OpInfo op_table[OP_COUNT];

static inline bool op_is_map(Op op) {
    return op_table[op].arity > 0;
}

enum {
    MAX_RANK = TILE_MAX_RANK,
    MAX_ARGS = 32,
};

typedef struct Block Block;

// Extents are i64 scalars and never negative. Equal extents are the same Value wherever the
// builder can tell, and the operands of one operation always agree Value for Value.
typedef struct {
    int rank;
    Value *dims[MAX_RANK];
} Shape;

// The index into one axis of a source, for the element at position p of an accessed shape:
//     offset + steps[0] * p[0] + steps[1] * p[1] + ...
// Steps are positive i64 scalars, or null for none. The offset is an i64 scalar or, in a gather or
// scatter, an i64 tile of the accessed shape.
typedef struct {
    Value *offset;
    Value *steps[MAX_RANK];
} Index;

// One Index for each axis of the source.
typedef struct {
    int rank;
    Index at[MAX_RANK];
} Access;

// An instruction, and what it computes.
//
//   op          args                     other fields
//   a map       the operands             CAST: rounding
//   CONST                                constant
//   SCALAR, TENSOR, DIM                  name; slot, its place among the parameters or dimensions
//   TEXT                                 text
//   IOTA                                 (rank 1)
//   BOUND       i64 indices, extent      text: a message that takes the index and the extent
//   VIEW        tile                     access; a scalar is broadcast by a view with no indices
//   RESHAPE     tile
//   REDUCE      tile                     combine (ADD, MUL, MIN or MAX); axes, which the result
//                                        drops; the type is the operand's
//   ARG_REDUCE  tile                     combine (MIN or MAX); axes (one, not empty); gives i64
//   SCAN        tile                     axes (one); the type is the operand's
//   MATMUL      [..., M, K], [..., K, N]  of one type that matmul_takes; gives matmul_total_type
//   CAT         tiles                    slot, the axis. lower_joins removes these three.
//   SPLIT       tile                     slot, the axis
//   PIECE       a SPLIT, where it begins slot, the axis
//   LOCAL                                in_panels; of_graph
//   LOAD        memory                   access
//   STORE       memory, tile or scalar   access; shape, the one accessed
//   FOR         begin, end, step > 0     body; parallel
//   LOOP                                 body
//   IF          bool scalar              body; otherwise
//   BREAK, CONTINUE                      target, a FOR or LOOP; never out of a parallel loop
//   REQUIRE, ASSERT   bool scalar, i64 scalars...   text: a message in which each "%d" takes the
//                                        next scalar and "%%" is a percent sign
//   PRINT       TEXTs, and LOCALs of bool, i64 or f32
//   FUSED                                body; shape, that of each tile in it, or the M, N and K of
//                                        its MATMUL. Only the host's fusion makes one.
//   CALL        whole memories, scalars  callee, whose parameters and then dimensions they are.
//                                        Only a graph's own block holds one.
//   GEMM        as npu/cube/gemm.h says  Only the A2 back end makes one.
//   TILE_SHAPE  constants, for the trailing axes
//   BLOCK_IDX   the BLOCK_NUM            follows the REQUIREs
//   BUFFER      which of the storage's   storage; shape, of constants
//   QUEUE       a BUFFER                 action
//   INTRINSIC                            intrinsic
//
// A TENSOR that is not its parameter's own is the same memory with one axis, and stands in for it
// throughout. A kernel with storage, or that is `per_block`, has no parallel loop.
// REQUIREs stand in the kernel's own block, ahead of every other effect, and read no memory.
struct Value {
    Op op;
    int id;    // below the kernel's value_count, for side tables; not in program order
    Type type; // TYPE_NONE if nothing is computed
    Shape shape;
    Span span;
    const char *name; // the user's, where there is one

    int arg_count;
    Value **args;
    const Access *access;
    Scalar constant;
    Rounding rounding;
    Op combine;
    unsigned axes; // bit n for axis n of the operand
    int slot;
    bool parallel;
    bool in_panels; // laid out as the host's matrix product reads it, not row-major
    bool unrolled;  // a FUSED that holds enough independent work as it is
    bool of_graph;  // a LOCAL that several of a graph's launches may share
    const struct Kernel *callee;
    const char *text;
    Value *target;
    Block *body;
    Block *otherwise;
    const Storage *storage;
    QueueAction action;
    const Intrinsic *intrinsic;

    Block *block; // that holds this instruction
    Value *previous;
    Value *next;
};

struct Block {
    Value *first;
    Value *last;
    Value *owner; // a FOR, LOOP, IF or FUSED; null for a kernel's own block
    int depth;
};

#define FOR_EACH_VALUE(value, block)                                                               \
    for (Value *value = (block)->first; (value); (value) = (value)->next)
#define FOR_EACH_VALUE_BACKWARD(value, block)                                                      \
    for (Value *value = (block)->last; (value); (value) = (value)->previous)

typedef LIST(Value *) ValueList;

// The roles of the tensors that a back end adds after the kernel's own.
enum {
    PARAM_SHARED_WORKSPACE = TILE_PARAM_SCALAR + 1,
    PARAM_CORE_WORKSPACE, // each core has its own
};

static inline bool role_is_workspace(int64_t role) {
    return role >= PARAM_SHARED_WORKSPACE;
}

typedef struct {
    Value *value;   // a SCALAR or TENSOR
    int role;       // TILE_PARAM_*
    bool is_weight; // a graph's `const`
    bool has_default;
    Scalar default_value;
} Param;

typedef struct Sequence Sequence;

typedef struct Kernel {
    const char *name; // the exported symbol
    Span span;
    LIST(Param) params;
    ValueList dims;
    ValueList requirements; // its REQUIREs
    Block *body;
    int value_count;
    LIST(const Storage *) storages;
    bool per_block;
    bool manual_sync;
    bool is_graph;
    bool is_step;             // of a graph, which gives it its dimensions
    const Sequence *sequence; // of a lowered graph: the launches that stand for its body
} Kernel;

static inline bool kernel_has_queue_level(const Kernel *kernel) {
    return kernel->storages.count > 0 || kernel->per_block || kernel->manual_sync;
}

typedef LIST(Kernel *) KernelList;

// The name of BLOCK_IDX, and of the loop that stands for it on a CPU.
extern const char ir_block_idx_name[];

static inline bool ir_is_memory(const Value *value) {
    return value->op == OP_TENSOR || value->op == OP_LOCAL || value->op == OP_BUFFER;
}

static inline bool accesses_tensor(const Value *value, Op op) {
    return value->op == op && value->args[0]->op == OP_TENSOR;
}

static inline bool ir_is_read_only(const Kernel *kernel, const Value *memory) {
    return memory->op == OP_TENSOR && kernel->params.items[memory->slot].role == TILE_PARAM_IN;
}

// Only a tensor holds two 4-bit elements in a byte; a back end may give a local's one each.
static inline bool ir_is_packed(const Value *memory) {
    return memory->op == OP_TENSOR && type_is_packed(memory->type);
}

// Whether a map takes storage types.
static inline bool map_only_moves(Op op) {
    return op == OP_SELECT || op == OP_CAST || op == OP_BITCAST;
}

// The checker spells a product of other types as a sum.
static inline bool matmul_takes(Type type) {
    return type_is(type, KIND_FLOAT) || type == TYPE_I8 || type == TYPE_U8 || type == TYPE_I16;
}

static inline Type matmul_total_type(Type type) {
    return type_is(type, KIND_FLOAT) ? TYPE_F32 : type_bytes(type) < 4 ? TYPE_I32 : type;
}

static inline bool type_fits_i16(Type type) {
    return type == TYPE_I8 || type == TYPE_U8 || type == TYPE_I16;
}

static inline int map_arity(Op op) {
    int arity = op_table[op].arity;
    assert(arity >= 1 && arity <= 3);
    return arity;
}

// Whether it is an integer or bool constant; `number` may be null.
bool ir_is_int(const Value *value, int64_t *number);
bool ir_is(const Value *value, int64_t number);

// The scalar that `value` repeats if it is a broadcast one, or else `value`.
Value *ir_without_splat(Value *value);
// The TILE_PRINT_* kind of an argument of a PRINT.
int ir_print_kind(const Value *item);

bool shape_equal(const Shape *a, const Shape *b);
// Whether it steps by 1 along that axis of the accessed shape, and along no other. -1 is no axis.
bool index_steps_only_along(const Index *index, int along);
// Whether some offset is a tile.
bool access_is_gather(const Access *access);
// Whether the first axis of the accessed shape walks along the source's last, element by element.
bool access_is_contiguous(const Access *access);
// Whether some index has a step along that axis of the accessed shape.
bool access_steps_along(const Access *access, int along);
// Whether a load, store or view has an axis, other than of extent 1, along which no index steps.
bool ir_stands_still(const Value *value);
// Whether a load, store or view takes every element of its source, each in its place.
bool ir_takes_whole(const Value *value);
// Whether it reaches some source axis along an earlier axis of its own than the one before.
bool access_transposes(const Access *access);
bool access_equal(const Access *a, const Access *b);

// The block in which a value can be used: for a FOR, its body.
const Block *ir_scope(const Value *value);
// Whether `inner` is `outer` or lies within it.
bool block_contains(const Block *outer, const Block *inner);

// Every value that an instruction reads: arguments, extents, offsets, steps and operands. May
// repeat.
typedef struct {
    int count;
    Value *items[MAX_ARGS + MAX_RANK * (MAX_RANK + 2)];
} Operands;

void ir_operands(const Value *value, Operands *operands);

#endif
