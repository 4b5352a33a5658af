// What the parts of the queue level share: queues, and the operands of an instruction.
#ifndef TILEC_CHECK_QUEUE_INSTRUCTIONS_H
#define TILEC_CHECK_QUEUE_INSTRUCTIONS_H

#include "compiler/check/queue_level.h"
#include "compiler/ir/intrinsic.h"

// Its state is in i64 variables, since which buffer comes next may depend on the data.
struct Queue {
    const Storage *storage;
    Shape shape;
    int depth;
    Place idle;   // a bit for each buffer that is free
    Place held;   // and for each that is neither free nor queued
    Place next;   // where the search for a free buffer starts
    Place queued; // four bits for each, the oldest lowest
    Place length;
};

// A buffer that `alloc` or `deque` gave.
struct Handle {
    const Queue *queue;
    const Block *released_in; // null until `enque` or `free` takes it
    QueueAction released_by;
};

// queues.c
const Queue *queue_open(Checker *c, const Storage *storage, const Shape *shape, int depth);

// operands.c
bool as_site(Checker *c, const Call *call, const char *parameter, Site *site);
// An integer in [low, high], or `otherwise` if it was left out. Null after an error.
Value *as_operand(Checker *c, const Call *call, const char *parameter, int64_t low, int64_t high,
                  Value *otherwise);
// Warns if a count is sure to lose elements to a multiple of `unit`.
void warn_of_dropped(Checker *c, const Call *call, const Value *count, int unit,
                     const char *advice);
// Checks where each site reaches, and appends the instruction. `names` are the sites' parameters.
Item issue(Checker *c, const Call *call, const Intrinsic *intrinsic, const char *const *names);

#endif
