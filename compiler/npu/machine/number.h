// Scalar code for the machine IR. A computation is shared with an equal one in scope, and goes in
// the outermost sequence that has its operands.
#ifndef TILEC_NPU_MACHINE_NUMBER_H
#define TILEC_NPU_MACHINE_NUMBER_H

#include "compiler/npu/machine/machine.h"

Number *constant(Machine *m, int64_t value);
Number *typed_constant(Machine *m, Type type, Scalar value);

static inline bool number_is(const Number *number, int64_t value) {
    return number->is_constant && number->constant.i == value;
}

// A new register. While it may still be assigned, compute only with a snapshot of it.
Number *variable(Machine *m, Type type);
void assign(Machine *m, Type type, Number *target, Number *value);
Number *snapshot(Machine *m, Type type, Number *source);

// Any scalar instruction without effects. Operands that it does not take are null.
Number *compute(Machine *m, NpuOpcode opcode, Number *a, Number *b, Number *c);
Number *compute2(Machine *m, NpuOp op, Type type, Number *a, Number *b);
// What the core knows of its place in the launch.
Number *ask(Machine *m, NpuOp op, const char *name, int most);
Number *converted(Machine *m, Type to, Type from, Number *a);

// Arithmetic on indices, which does not overflow. It folds what their ranges decide.
Number *plus(Machine *m, Number *a, Number *b);
Number *minus(Machine *m, Number *a, Number *b);
Number *times(Machine *m, Number *a, Number *b);
Number *scaled(Machine *m, Number *a, int64_t factor);
Number *least(Machine *m, Number *a, Number *b);
Number *greatest(Machine *m, Number *a, Number *b);
Number *is_less(Machine *m, Number *a, Number *b);
Number *is_positive(Machine *m, Number *a);
Number *is_multiple(Machine *m, Number *a, int64_t power_of_two);
// Of two truth values.
Number *both_hold(Machine *m, Number *a, Number *b);
Number *either_holds(Machine *m, Number *a, Number *b);
// `a` is not negative.
Number *divided(Machine *m, Number *a, int64_t divisor);
Number *divided_up(Machine *m, Number *a, int64_t divisor);
Number *rounded_up(Machine *m, Number *a, int64_t multiple);

// A loop over [0, count) in pieces; there is no loop where one piece is sure to be enough.
typedef struct {
    Number *begin; // of this piece
    Number *size;
    Number *step;
    bool is_loop;
} Pieces;

// The body never runs for an empty piece.
Pieces begin_each(Machine *m, Number *count, int64_t step);
// For a body that does nothing with an empty piece.
Pieces begin_batches(Machine *m, Number *count, Number *step);
void end_pieces(Machine *m, const Pieces *pieces);

// Opens a loop, and returns a register that holds `begin` in the first trip.
Number *begin_counting(Machine *m, Number *begin, Number *step);

#endif
