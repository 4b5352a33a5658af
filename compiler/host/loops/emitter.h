// The state of translating one fused kernel to LLVM, and what all its parts build with.
#ifndef TILEC_HOST_LOOPS_EMITTER_H
#define TILEC_HOST_LOOPS_EMITTER_H

#include "compiler/host/lanes/lines.h"

// The kernel's body, or the task that runs a part of one of its parallel loops.
typedef struct Function {
    struct Function *parent; // of a task
    LLVMValueRef llvm;
    LLVMValueRef context; // tile_context *
    LLVMValueRef frame;   // the arguments, or what a task takes from its parent
    LLVMBasicBlockRef start;
    LLVMBasicBlockRef exit;
    LLVMValueRef status;
    ValueList captures; // a task's frame, 8 bytes each
    int64_t stack_bytes;
    bool streams; // has stores that bypass the cache, and so needs a fence
} Function;

// What the emitter knows of an IR value. A scalar is a vector of one lane; memory is a pointer.
typedef struct {
    LLVMValueRef llvm;
    const Function *function;
    LLVMValueRef captured;
    const Function *captured_by;
    LLVMBasicBlockRef on_break;
    LLVMBasicBlockRef on_continue;
    bool is_loaded; // of a tensor: the kernel reads it
    // Within a loop whose iterations run across the lanes:
    const Value *varies_with; // that loop, if the lanes differ
    LLVMValueRef mask;        // of a local: the lanes for which it was declared
    LLVMValueRef columns;     // of a short row's load or store: its buffer
} Emitted;

typedef struct {
    Lanes *lanes;
    LLVMBuilderRef builder;
    Arena *arena;
    const Kernel *kernel;
    Function *function;
    Emitted *emitted; // by id
    int scratch_slots;
    LLVMTypeRef i8, i32, i64, pointer;
} Emitter;

// Functions take a context, a frame and `extra` i64s, and return a status.
void function_begin(Emitter *e, Function *function, const char *name, int extra);
void function_end(Emitter *e);
// Leaves the function with `status` if `failed`, which is seldom.
void emit_exit_if(Emitter *e, LLVMValueRef failed, LLVMValueRef status);
// Calls the function at `offset` in the tile_context, with the context ahead of `args`.
LLVMValueRef emit_service(Emitter *e, size_t offset, LLVMTypeRef result, const LLVMValueRef *args,
                          int count);
// Continues in a new block for the rare case that `failed`, and returns the block for the other.
LLVMBasicBlockRef emit_begin_failure(Emitter *e, LLVMValueRef failed);
// An ASSERT or BOUND on vectors, which reports the first lane of `mask` (null for all) that fails.
void emit_lane_check(Emitter *e, const Value *check, const LLVMValueRef *args, LLVMValueRef mask);

void emit_define(Emitter *e, const Value *value, LLVMValueRef llvm);
LLVMValueRef emit_value(Emitter *e, const Value *value);
// A scalar as a plain LLVM one, and back.
LLVMValueRef emit_plain(Emitter *e, const Value *value);
LLVMValueRef emit_lane(Emitter *e, LLVMValueRef vector, unsigned lane);
// Whether emit_value can give it here.
bool emit_has(const Emitter *e, const Value *value);

LLVMValueRef emit_int(const Emitter *e, int64_t number);
// On i64s; null stands for 0, and is what a product with it gives.
LLVMValueRef emit_add(Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef emit_mul(Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef emit_less(Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef emit_min(Emitter *e, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef emit_offset(Emitter *e, LLVMValueRef pointer, LLVMValueRef bytes);
// A vector of the given lanes of `a` then `b`, which may be null.
LLVMValueRef emit_shuffle(Emitter *e, LLVMValueRef a, LLVMValueRef b, const int *picks, int count);
// The same for `count` neighbouring lanes.
LLVMValueRef emit_slice(Emitter *e, LLVMValueRef a, LLVMValueRef b, int first, int count);
// An integer with a bit for each lane of a mask.
LLVMValueRef emit_bits(Emitter *e, LLVMValueRef mask);
// 0, 1, 2, ... of an integer type.
LLVMValueRef emit_lane_numbers(LLVMTypeRef type, int count);

// Stack memory, which LLVM keeps in registers where it can. `initial`, a constant or null, is
// stored once, on entry to the function.
LLVMValueRef emit_stack(Emitter *e, LLVMTypeRef type, LLVMValueRef initial);
// Stack memory that is set here.
LLVMValueRef emit_variable(Emitter *e, LLVMValueRef initial);
LLVMValueRef emit_read(Emitter *e, LLVMValueRef stack);

LLVMBasicBlockRef emit_new_block(Emitter *e);
// Jumps to `block`, and continues in `next`.
void emit_jump(Emitter *e, LLVMBasicBlockRef block, LLVMBasicBlockRef next);
// Continues in a new block when `condition` holds, and returns the block for when it does not.
LLVMBasicBlockRef emit_when(Emitter *e, LLVMValueRef condition);

// for (; *counter < end; *counter += step)
typedef struct {
    LLVMValueRef counter;
    LLVMValueRef index;
    LLVMBasicBlockRef test;
    LLVMBasicBlockRef done;
} Loop;

Loop emit_begin_loop(Emitter *e, LLVMValueRef counter, LLVMValueRef end);
void emit_end_loop(Emitter *e, const Loop *loop, LLVMValueRef step);

// The parts.
void emit_instruction(Emitter *e, const Value *value); // statements.c
void emit_block(Emitter *e, const Block *block);
void emit_iteration(Emitter *e, const Value *loop);
// With room for each element in each of `lanes` lanes (locals.c).
void emit_local(Emitter *e, const Value *local, int lanes);
LLVMValueRef emit_scratch(Emitter *e, LLVMValueRef bytes);
void emit_parallel(Emitter *e, const Value *loop); // parallel.c
LLVMValueRef emit_trip_count(Emitter *e, const Value *loop);
// Gives a FOR the index of its iteration number `trip`.
void emit_define_index(Emitter *e, const Value *loop, LLVMValueRef trip);
// Nanoseconds on one thread, roughly (work.c).
LLVMValueRef emit_work_estimate(Emitter *e, const Value *loop);
void emit_vector_loop(Emitter *e, const Value *fused); // vector_loop.c
void emit_transpose(Emitter *e, const Value *fused);   // transpose.c

#endif
