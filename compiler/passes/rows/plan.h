// Finds the loops that fill a `var` row by row, and what must join them so that one row of it is
// enough.
#ifndef TILEC_PASSES_ROWS_PLAN_H
#define TILEC_PASSES_ROWS_PLAN_H

#include "compiler/ir/ir.h"

enum {
    NO_AXIS = -1
};

typedef struct {
    ValueList hoisted; // later instructions that go ahead of the loop
    ValueList sunk;    // later instructions, of which each trip does one row
    ValueList shrunk;  // locals that move into the loop
} RowPlan;

// What is known of one value. Each field is about the kind of value that its comment names.
typedef struct {
    const RowPlan *plan; // a FOR
    bool is_moved;       // by some plan
    bool is_shrunk;      // a LOCAL
    int axis;            // a shrunk or sunk value: along which the loop runs
    const Value *fill;   // a LOCAL: its first use, if that sets it to one number
    int uses;
} RowFacts;

// By id. Null if there is no such loop.
const RowFacts *plan_rows(Arena *arena, const Kernel *kernel);

#endif
