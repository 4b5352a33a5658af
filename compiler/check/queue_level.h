// The queue level: on-chip storage, and instructions that the author chooses. queue/ checks it.
#ifndef TILEC_CHECK_QUEUE_LEVEL_H
#define TILEC_CHECK_QUEUE_LEVEL_H

#include "compiler/check/builtins.h"

// storage.c
Item declare_storage(Checker *c, const Stmt *stmt);
// Ends the checking of a kernel that has the queue level.
void finish_queue_level(Checker *c);
// Reads "per_block" and "manual_sync" into the kernel, or requires them of it for a callee.
bool check_attributes(Checker *c, const Decl *decl);

// queues.c
Item queue_method(Checker *c, Item queue, Name name);
Item call_queue_method(Checker *c, const Expr *call, Item method);
// Comes before each way out of the kernel.
void close_queues(Checker *c);
// Refuses a buffer that has certainly been given back.
bool check_held(Checker *c, Span span, const Place *place);

// moves.c, sync.c
Item builtin_data_copy(Checker *c, const Call *call);
Item builtin_data_copy_pad(Checker *c, const Call *call);
Item builtin_flag(Checker *c, const Call *call);
Item builtin_barrier(Checker *c, const Call *call);

// vectors.c: a built-in function for each vector instruction of isa.def that has a known form.
bool instruction_named(Checker *c, const char *name, Item *item);
void instructions_list(Arena *arena, WordList *words);

#endif
