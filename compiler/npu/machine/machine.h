// The machine IR: A2 instructions under structured control flow, on buffers without addresses.
//
// Every instruction that touches memory stands in a step: work for one pipe that needs no ordering
// within itself, such as the loop that applies one operation to each row of a tile. Allocation and
// synchronisation see only steps, and which buffers they read and write.
#ifndef TILEC_NPU_MACHINE_MACHINE_H
#define TILEC_NPU_MACHINE_MACHINE_H

#include "compiler/base/context.h"
#include "compiler/base/table.h"
#include "compiler/isa/isa.h"
#include "runtime/abi.h"

typedef struct Node Node;
typedef struct NodeSequence NodeSequence;
typedef struct Buffer Buffer;
typedef struct Client Client;

// A constant or a register. Equal constants, and equal computations in scope, are one Number.
typedef struct {
    bool is_float;
    bool is_constant;
    bool is_computed; // once, by an instruction that may move
    Scalar constant;
    int64_t low; // what is known of an index: its range, and a power of two that divides it
    int64_t high;
    int64_t multiple;
    NodeSequence *home; // where it is computed; null for a constant
    const char *name;
    bool live;
    NodeSequence *readers; // the innermost that holds them all
    const struct NpuRegister *reg;
} Number;

// A tensor parameter, a workspace, or storage in a core.
struct Buffer {
    const char *name;
    Span span;
    NpuMemory memory;
    int param; // -1 in a core
    int64_t bytes;
    int64_t slack;    // further bytes that instructions without a mask may read
    int loop_depth;   // it keeps its contents throughout any deeper loop that touches it
    bool is_declared; // by the author, who has fixed its address
    // The buffer that one alloc or deque gives is a copy of its queue's, and is not the machine's.
    Buffer *queue;
    bool was_acquired;
    bool live;
    int first; // the positions between which it is in use
    int last;
    Buffer *replaces; // an operand that it overwrites in place, or its twin in a loop
    int64_t address;
    const struct NpuRegion *region;
};

// With a buffer, an address: `number` counts bytes from its start.
typedef struct {
    Buffer *buffer;
    Number *number;
    const char *text;
} Operand;

typedef struct {
    Buffer *buffer;
    bool writes;
    bool lane_by_lane; // each lane is read just before the step writes the same lane of its result
} Touch;

// One copy of the body of a source loop.
typedef struct Trip {
    const bool *apart; // by parameter: no two trips share an element that one writes
    const struct Trip *outer;
    int depth; // from 1
} Trip;

typedef enum {
    NODE_INSTRUCTION,
    NODE_STEP,
    NODE_IF,
    NODE_LOOP,       // repeats until a BREAK
    NODE_BLOCK,      // runs once, or until a BREAK
    NODE_BREAK,      // leaves `target`
    NODE_NEXT_TRIP,  // what `trip` has done so far belongs to earlier trips
    NODE_AFTER_LOOP, // the loop of `trip` has ended
} NodeKind;

// Which cores do the work of a node that all of them reach.
typedef enum {
    CREW_EACH,  // each does all of it
    CREW_FIRST, // core 0 alone
    CREW_SPLIT, // each does a part
} Crew;

// A queue's call is a step that writes its buffer, so the other pipes' work on that is put in order
// with it. The queue's own flags order what comes before a release with all later holders.
typedef enum {
    HANDOVER_NONE,
    HANDOVER_ACQUIRE,
    HANDOVER_RELEASE,
} Handover;

struct NodeSequence {
    Node *first;
    Node *last;
    Node *owner;
    NodeSequence *outer;
    int depth;
    bool open; // still being appended to
};

typedef struct Flag Flag;

struct Node {
    NodeKind kind;
    Span span;
    NodeSequence *in;
    Node *previous;
    Node *next;

    NpuOpcode opcode;
    int operand_count;
    Operand *operands;

    NpuPipe pipe; // of a STEP
    Handover handover;
    LIST(Touch) touches;
    const Trip *trip;

    Number *condition;
    NodeSequence body;
    NodeSequence otherwise;
    Node *target;
    bool is_target;
    Crew crew;

    // Notes of the passes:
    bool live;
    int position; // in program order; `end` is that of the last node inside
    int end;
    int item;
    unsigned needs;
    Flag *flag;
    const struct NpuLabel *exit;
    uint64_t *head_state;
    uint64_t *exit_state;
};

#define FOR_EACH_NODE(node, sequence)                                                              \
    for (Node *node = (sequence)->first; (node); (node) = (node)->next)

typedef LIST(Buffer *) BufferList;

// The buffers that an overlapped loop sets aside for moving long rows, from the most to the fewest.
typedef enum {
    LONG_ROWS_DOUBLE_LOADS,  // two for a load and one for a store
    LONG_ROWS_RESERVE_MOVES, // one for each
    LONG_ROWS_RESERVE_LOADS, // one for a load
} LongRows;

typedef struct Machine {
    Context *context;
    Arena *arena;
    const tile_signature *signature;
    Buffer **tensors; // by parameter
    Number **scalars; // by parameter
    Number **dims;
    BufferList buffers; // those in the core
    NodeSequence code;
    Client *client; // these two are null unless the kernel uses the cube
    struct Machine *cube;
    int64_t longest_doubled; // the longest row that is sure of two buffers for each move
    LongRows long_rows;
    bool single_core;
    bool per_block;       // the author keeps the cores apart
    bool manual_sync;     // and orders the work on tensors and declared buffers
    int queue_flag_count; // the Flags that queues' calls point to, which have the first indices
    bool is_refused;      // an error has been reported
    unsigned events_taken[NPU_PIPE_ALL][NPU_PIPE_ALL]; // bit n if the author or a queue has id n

    // While it is being built:
    NodeSequence *at;
    Span span;
    const char *name; // for new buffers
    Node *step;
    int step_depth;
    int loop_depth;
    const Trip *trip;
    Table numbers;
    Buffer *ramp; // 0 to 63 as i32
} Machine;

Machine *machine_new(Context *context, Arena *arena, const tile_signature *signature);
Buffer *machine_buffer(Machine *m, int64_t bytes);

Node *node_instruction(Machine *m, Span span, NpuOpcode opcode, const Operand *operands, int count);
// Puts `node` before `next`, or last if that is null.
void node_insert(NodeSequence *sequence, Node *next, Node *node);
// Leaves the node's own links alone, so that a walk can go on from it.
void node_remove(Node *node);
// The node after this one in program order, inner ones included, or null once `within` is left.
Node *node_following(const Node *node, const Node *within);
// The register that an instruction assigns, or null.
Number *node_result(const Node *node);
// Sets every `position` and `end`.
void machine_number(Machine *m);

#define FOR_EACH_NESTED(node, outer)                                                               \
    for (Node *node = (outer); (node); (node) = node_following(node, outer))
#define FOR_ALL_NODES(node, m)                                                                     \
    for (Node *node = (m)->code.first; (node); (node) = node_following(node, NULL))

// An instruction that touches memory gets a step of its own unless one is open.
void emit_npu(Machine *m, NpuOpcode opcode, const Operand *operands, int count);

// Operands by role. A number that is left out is the least that the instruction allows.
typedef struct {
    Operand of[NPU_ROLE_COUNT];
} Roles;

void emit_roles(Machine *m, NpuOpcode opcode, const Roles *roles);
void emit_barrier(Machine *m, NpuPipe pipe);
// A set_flag or wait_flag.
void emit_flag(Machine *m, NpuOp op, NpuPipe from, NpuPipe to, Number *id);
// Records an access of the open step that no operand shows.
void note_touch(Machine *m, Buffer *buffer, bool writes);
void emit_marker(Machine *m, NodeKind kind, const Trip *trip);

// Steps may nest; the inner ones are then part of the outermost.
void begin_step(Machine *m);
void end_step(Machine *m);

// Each of these lasts until end_construct.
Node *begin_if(Machine *m, Number *condition);
Node *begin_repeating(Machine *m);
Node *begin_block(Machine *m);
void begin_else(Machine *m);
void end_construct(Machine *m);
void emit_break(Machine *m, Node *target);
void break_unless(Machine *m, Number *condition, Node *target);

#endif
