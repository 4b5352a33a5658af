// A parallel loop becomes a task that the runtime calls on parts of its range. Parallel loops that
// nest with nothing between them share one range, so a short outer loop still fills the threads.
#include "compiler/host/loops/across.h"

typedef struct {
    int depth;
    const Value *loops[MAX_RANK + 2];
    AcrossPlan across; // of the innermost
} Nest;

static const Value *only_inner_loop(const Value *loop, const Block *outermost) {
    const Value *inner = loop->body->last;
    if (!inner || !inner->parallel)
        return NULL;
    for (const Value *value = loop->body->first; value != inner; value = value->next)
        if (!op_is_map(value->op))
            return NULL;
    for (int i = 0; i < inner->arg_count; i++)
        if (block_contains(outermost, ir_scope(inner->args[i])))
            return NULL;
    return inner;
}

LLVMValueRef emit_trip_count(Emitter *e, const Value *loop) {
    LLVMValueRef begin = emit_plain(e, loop->args[0]);
    LLVMValueRef end = emit_plain(e, loop->args[1]);
    LLVMValueRef one = emit_int(e, 1);
    LLVMValueRef last = LLVMBuildSub(e->builder, LLVMBuildSub(e->builder, end, begin, ""), one, "");
    LLVMValueRef steps = LLVMBuildUDiv(e->builder, last, emit_plain(e, loop->args[2]), "");
    return LLVMBuildSelect(e->builder, emit_less(e, begin, end),
                           LLVMBuildAdd(e->builder, steps, one, ""), emit_int(e, 0), "");
}

void emit_define_index(Emitter *e, const Value *loop, LLVMValueRef trip) {
    LLVMValueRef index =
        emit_add(e, emit_plain(e, loop->args[0]), emit_mul(e, trip, emit_plain(e, loop->args[2])));
    emit_define(e, loop, lanes_splat(e->lanes, index, 1));
}

// Runs the iterations numbered [first, last), across the lanes where that pays.
static void emit_iterations(Emitter *e, const AcrossPlan *plan, LLVMValueRef first,
                            LLVMValueRef last) {
    LLVMBasicBlockRef done = emit_new_block(e);
    if (plan->possible) {
        LLVMBasicBlockRef singly =
            emit_when(e, across_pays(e, plan, emit_trip_count(e, plan->loop)));
        across_emit(e, plan, first, last);
        emit_jump(e, done, singly);
    }
    if (!plan->possible || plan->has_tiles) {
        Loop trips = emit_begin_loop(e, emit_variable(e, first), last);
        emit_define_index(e, plan->loop, trips.index);
        emit_iteration(e, plan->loop);
        emit_end_loop(e, &trips, emit_int(e, 1));
    }
    emit_jump(e, done, done);
}

// How many iterations of the innermost loop are dealt out as one, so that vectors stay full.
static LLVMValueRef group_size(Emitter *e, const AcrossPlan *plan) {
    return LLVMBuildSelect(e->builder, across_pays(e, plan, emit_trip_count(e, plan->loop)),
                           emit_int(e, (int64_t)plan->copies * plan->lanes), emit_int(e, 1), "");
}

static LLVMValueRef group_count(Emitter *e, const Nest *nest, int level) {
    LLVMValueRef trips = emit_trip_count(e, nest->loops[level]);
    if (level + 1 < nest->depth)
        return trips;
    LLVMValueRef size = group_size(e, &nest->across);
    return LLVMBuildUDiv(e->builder, emit_add(e, trips, emit_add(e, size, emit_int(e, -1))), size,
                         "");
}

// Counts through the nest like an odometer, so that only the start needs divisions.
static void emit_task(Emitter *e, const Nest *nest) {
    int inner = nest->depth - 1;
    LLVMValueRef counts[COUNT_OF(nest->loops)] = {0};
    LLVMValueRef counters[COUNT_OF(nest->loops)] = {0};
    LLVMValueRef begin = LLVMGetParam(e->function->llvm, 2);
    LLVMValueRef end = LLVMGetParam(e->function->llvm, 3);
    LLVMValueRef rest = begin;
    for (int level = inner; level > 0; level--) {
        counts[level] = group_count(e, nest, level);
        counters[level] = emit_variable(e, LLVMBuildURem(e->builder, rest, counts[level], ""));
        rest = LLVMBuildUDiv(e->builder, rest, counts[level], "");
    }
    counters[0] = emit_variable(e, rest);

    Loop range = emit_begin_loop(e, emit_variable(e, begin), end);
    for (int level = 0; level < inner; level++) {
        emit_define_index(e, nest->loops[level], emit_read(e, counters[level]));
        for (const Value *value = nest->loops[level]->body->first; value->next; value = value->next)
            emit_instruction(e, value);
    }
    LLVMValueRef first = emit_read(e, counters[inner]);
    LLVMValueRef last = emit_add(e, first, LLVMBuildSub(e->builder, end, range.index, ""));
    last = inner > 0 ? emit_min(e, last, counts[inner]) : end;
    LLVMValueRef size = group_size(e, &nest->across);
    emit_iterations(e, &nest->across, LLVMBuildMul(e->builder, first, size, ""),
                    emit_min(e, LLVMBuildMul(e->builder, last, size, ""),
                             emit_trip_count(e, nest->loops[inner])));
    LLVMBuildStore(e->builder, emit_int(e, 0), counters[inner]);
    LLVMValueRef carry = emit_int(e, 1);
    for (int level = inner - 1; level >= 0; level--) {
        LLVMValueRef next = emit_add(e, emit_read(e, counters[level]), carry);
        if (level > 0) {
            LLVMValueRef wraps = LLVMBuildICmp(e->builder, LLVMIntEQ, next, counts[level], "");
            next = LLVMBuildSelect(e->builder, wraps, emit_int(e, 0), next, "");
            carry = LLVMBuildZExt(e->builder, wraps, e->i64, "");
        }
        LLVMBuildStore(e->builder, next, counters[level]);
    }
    emit_end_loop(e, &range, LLVMBuildSub(e->builder, last, first, ""));
}

static LLVMValueRef fill_frame(Emitter *e, const ValueList *captures) {
    LLVMValueRef frame = emit_stack(e, LLVMArrayType2(e->i64, (uint64_t)captures->count), NULL);
    for (int64_t i = 0; i < captures->count; i++) {
        const Value *value = captures->items[i];
        LLVMBuildStore(e->builder,
                       ir_is_memory(value) ? emit_value(e, value) : emit_plain(e, value),
                       emit_offset(e, frame, emit_int(e, 8 * i)));
    }
    return frame;
}

static Nest find_nest(Emitter *e, const Value *loop) {
    Nest nest = {.depth = 1, .loops = {loop}};
    for (const Value *level = only_inner_loop(loop, loop->body);
         level && nest.depth < COUNT_OF(nest.loops); level = only_inner_loop(level, loop->body))
        nest.loops[nest.depth++] = level;
    nest.across = across_plan(e, nest.loops[nest.depth - 1]);
    // The range is counted ahead of the nest, so it can depend on no extent made within.
    for (int i = 0; i < nest.across.short_extents.count; i++)
        nest.across.possible &=
            !block_contains(loop->body, ir_scope(nest.across.short_extents.items[i]));
    return nest;
}

void emit_parallel(Emitter *e, const Value *loop) {
    if (e->function->parent) { // the threads are busy with an outer loop
        AcrossPlan plan = across_plan(e, loop);
        emit_iterations(e, &plan, emit_int(e, 0), emit_trip_count(e, loop));
        return;
    }
    Nest nest = find_nest(e, loop);
    LLVMValueRef count = emit_int(e, 1);
    for (int level = 0; level < nest.depth; level++)
        count = LLVMBuildMul(e->builder, count, group_count(e, &nest, level), "");
    LLVMBasicBlockRef done = emit_when(e, emit_less(e, emit_int(e, 0), count));
    LLVMValueRef work = emit_work_estimate(e, loop);
    if (nest.across.possible && !nest.across.has_tiles)
        work = LLVMBuildUDiv(e->builder, work, emit_int(e, nest.across.lanes), "");

    LLVMBasicBlockRef resume = LLVMGetInsertBlock(e->builder);
    Function *task = ARENA_NEW(e->arena, Function);
    function_begin(e, task, arena_printf(e->arena, "%s.task", e->kernel->name), 2);
    emit_task(e, &nest);
    function_end(e);
    LLVMPositionBuilderAtEnd(e->builder, resume);

    LLVMValueRef args[] = {task->llvm, fill_frame(e, &task->captures), count, work};
    LLVMValueRef status = emit_service(e, offsetof(tile_context, parallel), e->i32, args, 4);
    emit_exit_if(e, LLVMBuildIsNotNull(e->builder, status, ""), status);
    emit_jump(e, done, done);
}
