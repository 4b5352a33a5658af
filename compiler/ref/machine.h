// The interpreter's state, shared by its control flow and its tile operations.
#ifndef TILEC_REF_MACHINE_H
#define TILEC_REF_MACHINE_H

#include "compiler/ir/ir.h"
#include "compiler/ref/races.h"

// What a value holds at present.
typedef struct {
    int64_t shape[MAX_RANK];
    int64_t count;
    Scalar *elements; // of a tile or scalar
    void *data;       // of memory, in its own type
    Stamps *stamps;   // of memory, once a parallel loop has touched it
    void *allocation;
    size_t capacity;
} Cell;

typedef struct Machine Machine;
typedef bool (*Compute)(Machine *machine, const Value *value);

struct Machine {
    Context *compilation;
    const Kernel *kernel;
    tile_context *context;
    const tile_arg *args;
    Cell *cells; // by id
    const ParallelRun *parallel;
    int64_t clock;
    const Value *jump; // the BREAK, CONTINUE or RETURN under way
    tile_status status;
    Compute compute;
    void *compute_state;
};

// As ref_kernel, but with `compute` in the place of machine_compute.
const tile_kernel *machine_kernel(Context *context, const Kernel *kernel, Compute compute,
                                  void *state);

// To the next position of the shape in row-major order.
void position_advance(int64_t *position, const int64_t *shape, int rank);

static inline int64_t machine_int(const Machine *machine, const Value *value) {
    const Scalar *elements = machine->cells[value->id].elements;
    assert(elements); // the verifier has seen that it is defined
    return elements[0].i;
}

// These return false once the kernel has failed.

// Sizes the value's cell, and gives it room for `element_bytes` an element.
bool machine_prepare(Machine *machine, const Value *value, size_t element_bytes);
// Fails with `message`, a format for tile_context.fail, at the value's source line.
bool machine_fail(Machine *machine, const Value *at, const char *message, const int64_t *values);
bool machine_set_scalar(Machine *machine, const Value *value, Scalar scalar);
// A CONST, SCALAR or DIM.
bool machine_set_input(Machine *machine, const Value *value);
// A REQUIRE or ASSERT.
bool machine_check(Machine *machine, const Value *check);
// Any map, view, reduction, load or store.
bool machine_compute(Machine *machine, const Value *value);

#endif
