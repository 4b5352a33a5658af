// The queue level: on-chip storage, and instructions that the author chooses.
#ifndef TILEC_CHECK_QUEUE_QUEUE_LEVEL_H
#define TILEC_CHECK_QUEUE_QUEUE_LEVEL_H

#include "compiler/check/builtins.h"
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

// storage.c
Item declare_storage(Checker *c, const Stmt *stmt);
// Ends the checking of a kernel that has the queue level.
void finish_queue_level(Checker *c);
// Reads "per_block" and "manual_sync" into the kernel, or requires them of it for a callee.
bool check_attributes(Checker *c, const Decl *decl);

// queues.c
const Queue *queue_open(Checker *c, const Storage *storage, const Shape *shape, int depth);
Item queue_method(Checker *c, Item queue, Name name);
Item call_queue_method(Checker *c, const Expr *call, Item method);
// Comes before each way out of the kernel.
void close_queues(Checker *c);
// Refuses a buffer that has certainly been given back.
bool check_held(Checker *c, Span span, const Place *place);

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

// moves.c, sync.c
Item builtin_data_copy(Checker *c, const Call *call);
Item builtin_data_copy_pad(Checker *c, const Call *call);
Item builtin_flag(Checker *c, const Call *call);
Item builtin_barrier(Checker *c, const Call *call);

// vectors.c: a built-in function for each vector instruction of isa.def that has a known form.
bool instruction_named(Checker *c, const char *name, Item *item);
void instructions_list(Arena *arena, WordList *words);

#endif
