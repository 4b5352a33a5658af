// The state of selection, shared by its files.
#ifndef TILEC_NPU_SELECT_SELECTOR_H
#define TILEC_NPU_SELECT_SELECTOR_H

#include "compiler/npu/select/survey.h"
#include "compiler/npu/select/tile.h"

// What a value has become. Each form that a later operation might want is made on the spot, and
// those that none did want are dropped afterwards.
typedef struct {
    Number *number; // a scalar, a scalar local, or the value of every element
    Tile dense;     // in the layout of its shape
    Tile handy;     // aligned, and cheaper to come by: a broadcast or a slice, not yet copied
    Tile bits;      // of bools
    Tile narrow;    // an IOTA as i32
    Node *exit;     // of a loop: where a break goes
    Node *next;     // and a continue
} Form;

typedef struct Declared Declared;

typedef struct {
    Machine *m;
    const Kernel *kernel;
    Survey survey;
    Form *forms;     // by value id
    int64_t *bounds; // by the id of an extent; 0 until the prover has been asked
    bool overlap;
    int overlapped_depth; // the loops around the one being overlapped, or -1
    bool on_all_cores;    // every core is running this same code
    Number *core;
    Number *cores;
    Node *exit;
    Declared *declared;                                // by storage
    unsigned queue_events[NPU_PIPE_ALL][NPU_PIPE_ALL]; // bit n if a queue has id n
} Selector;

static inline Form *form_of(const Selector *s, const Value *value) {
    return &s->forms[value->id];
}

static inline Number *number_of(const Selector *s, const Value *value) {
    return s->forms[value->id].number;
}

// select.c
void select_block(Selector *s, const Block *block);
void select_value(Selector *s, const Value *value);
// Gives what is emitted next the place and name of `value`.
void attribute_to(const Selector *s, const Value *value);
// Fails with the place and text of `check`.
void trap_unless(const Selector *s, const Value *check, Number *condition, Number *const *values,
                 int count);

// forms.c. An axis of the constant extent 1 is ignored, so a column is laid out as a vector.
typedef struct {
    int rows; // an axis of the shape, or -1
    int columns;
} Axes;

Axes axes_of(const Shape *shape);
Tile dense_layout(const Selector *s, Type type, const Shape *shape);
Tile new_result(const Selector *s, const Value *value);
void define_dense(const Selector *s, const Value *value, const Tile *dense);
void define_bits(const Selector *s, const Value *value, const Tile *bits);
void define_uniform(const Selector *s, const Value *value, Number *number);
// The elements of `window`, which lie in UB. Unless `shares`, they are copied.
void define_window(const Selector *s, const Value *value, const Tile *window, bool shares);
// The same for a vector, whose first element is the value if that is a scalar.
void define_reduced(const Selector *s, const Value *value, const Tile *vector, bool shares);
// As an aligned tile; a scalar is spread over `shape`.
Tile operand_tile(const Selector *s, const Value *value, const Shape *shape);
// An element of a tile; a scalar stands for all.
Number *element_of(const Selector *s, const Value *value, const Elements *at);

// map.c
void select_map(const Selector *s, const Value *map);

// multiply_add.c; false, having done nothing, unless a product can join the sum.
bool select_multiply_add(const Selector *s, const Value *sum);

// arg_reduce.c
void select_arg_reduce(const Selector *s, const Value *value);

// reduce.c
bool runs_along(const Value *value, int axis);
// A vector with the result of each row of a dense tile or, with `down`, of each column.
Tile reduce_tile(Machine *m, Op combine, const Tile *src, bool down);
void select_reduce(const Selector *s, const Value *reduce);
void select_scan(const Selector *s, const Value *scan);

// access.c
void select_read(const Selector *s, const Value *value); // a LOAD or VIEW
void select_store(const Selector *s, const Value *store);
// Starts a LOAD of a tile from a tensor.
void start_load(const Selector *s, const Value *load, const Tile *into);

// queues.c. The first two stand at the ends of the kernel.
void open_storages(Selector *s);
void close_storages(const Selector *s);
void select_buffer(const Selector *s, const Value *value);
void select_queue_call(const Selector *s, const Value *call);
// Refuses, now or at run time, an author's flag whose id a queue has had to take.
void check_event(const Selector *s, const Value *flag);
// Has the open step touch the later plain buffers that lie within `bytes` of the storage's start.
void note_overrun(const Selector *s, const Storage *storage, int64_t bytes, bool writes);

// intrinsics.c
void select_intrinsic(const Selector *s, const Value *value);

// shared_bytes.c
// How many cores may share a parallel loop: one, if two might otherwise write the same byte.
Number *cores_for_loop(const Selector *s, const Value *loop);

// loops.c
void select_for(Selector *s, const Value *loop);
void select_loop(Selector *s, const Value *loop);

#endif
