#include "compiler/host/loops/emitter.h"

#include "compiler/ir/print.h"

enum {
    MOST_LANES = 256
};

// Makes the builder insert at the end of the entry block; returns where it was.
static LLVMBasicBlockRef enter_prologue(Emitter *e) {
    LLVMBasicBlockRef resume = LLVMGetInsertBlock(e->builder);
    LLVMPositionBuilderAtEnd(e->builder, LLVMGetEntryBasicBlock(e->function->llvm));
    return resume;
}

void function_begin(Emitter *e, Function *function, const char *name, int extra) {
    LLVMTypeRef params[] = {e->pointer, e->pointer, e->i64, e->i64};
    function->parent = e->function;
    function->llvm =
        lanes_add_function(e->lanes, name, LLVMFunctionType(e->i32, params, 2 + extra, false));
    function->context = LLVMGetParam(function->llvm, 0);
    function->frame = LLVMGetParam(function->llvm, 1);
    e->function = function;
    function->start = emit_new_block(e);
    function->exit = emit_new_block(e);
    LLVMPositionBuilderAtEnd(e->builder, function->start);
    function->status = emit_stack(e, e->i32, LLVMConstNull(e->i32));
}

void function_end(Emitter *e) {
    Function *function = e->function;
    emit_jump(e, function->exit, function->exit);
    if (function->streams && e->lanes->cpu.is_x86)
        lanes_intrinsic(e->lanes, "llvm.x86.sse.sfence", NULL, 0, NULL, 0);
    LLVMBuildRet(e->builder, emit_read(e, function->status));
    enter_prologue(e);
    LLVMBuildBr(e->builder, function->start);
    e->function = function->parent;
}

LLVMBasicBlockRef emit_begin_failure(Emitter *e, LLVMValueRef failed) {
    LLVMTypeRef flag = LLVMTypeOf(failed);
    return emit_when(e, lanes_intrinsic(e->lanes, "llvm.expect", &flag, 1,
                                        (LLVMValueRef[]){failed, LLVMConstNull(flag)}, 2));
}

// In a register, the status would be one phi of every check, on which LLVM takes quadratic time.
static void leave(Emitter *e, LLVMValueRef status, LLVMBasicBlockRef resume) {
    LLVMSetVolatile(LLVMBuildStore(e->builder, status, e->function->status), true);
    emit_jump(e, e->function->exit, resume);
}

void emit_exit_if(Emitter *e, LLVMValueRef failed, LLVMValueRef status) {
    leave(e, status, emit_begin_failure(e, failed));
}

static void report_failure(Emitter *e, const Value *check, const LLVMValueRef *values, int count,
                           LLVMBasicBlockRef resume) {
    LLVMValueRef list = emit_stack(e, LLVMArrayType2(e->i64, (uint64_t)count), NULL);
    for (int64_t i = 0; i < count; i++)
        LLVMBuildStore(e->builder, values[i], emit_offset(e, list, emit_int(e, 8 * i)));
    LLVMValueRef format =
        LLVMBuildGlobalString(e->builder, ir_failure_format(e->lanes->context, check), "");
    leave(e,
          emit_service(e, offsetof(tile_context, fail), e->i32, (LLVMValueRef[]){format, list}, 2),
          resume);
}

void emit_lane_check(Emitter *e, const Value *check, const LLVMValueRef *args, LLVMValueRef mask) {
    bool is_bound = check->op == OP_BOUND;
    LLVMValueRef failed = is_bound ? LLVMBuildICmp(e->builder, LLVMIntUGE, args[0], args[1], "")
                                   : LLVMBuildNot(e->builder, args[0], "");
    LLVMValueRef bits = emit_bits(e, mask ? LLVMBuildAnd(e->builder, failed, mask, "") : failed);
    LLVMBasicBlockRef resume = emit_begin_failure(e, LLVMBuildIsNotNull(e->builder, bits, ""));
    LLVMTypeRef type = LLVMTypeOf(bits);
    LLVMValueRef counted[] = {bits, LLVMConstNull(LLVMInt1TypeInContext(e->lanes->llvm))};
    LLVMValueRef first = lanes_intrinsic(e->lanes, "llvm.cttz", &type, 1, counted, 2);
    LLVMValueRef values[MAX_ARGS] = {0};
    for (int i = !is_bound; i < check->arg_count; i++)
        values[i] = LLVMBuildExtractElement(e->builder, args[i], first, "");
    report_failure(e, check, values + !is_bound, check->arg_count - !is_bound, resume);
}

LLVMValueRef emit_service(Emitter *e, size_t offset, LLVMTypeRef result, const LLVMValueRef *args,
                          int count) {
    LLVMValueRef all[5] = {e->function->context};
    LLVMTypeRef types[5] = {e->pointer};
    for (int i = 0; i < count; i++) {
        all[1 + i] = args[i];
        types[1 + i] = LLVMTypeOf(args[i]);
    }
    LLVMValueRef service = LLVMBuildLoad2(e->builder, e->pointer,
                                          emit_offset(e, all[0], emit_int(e, (int64_t)offset)), "");
    return LLVMBuildCall2(e->builder, LLVMFunctionType(result, types, 1 + count, false), service,
                          all, 1 + count, "");
}

void emit_define(Emitter *e, const Value *value, LLVMValueRef llvm) {
    e->emitted[value->id].llvm = llvm;
    e->emitted[value->id].function = e->function;
}

bool emit_has(const Emitter *e, const Value *value) {
    return value->op == OP_CONST || e->emitted[value->id].llvm;
}

static LLVMValueRef capture(Emitter *e, const Value *value) {
    Function *task = e->function;
    LLVMBasicBlockRef resume = enter_prologue(e);
    LLVMValueRef slot = emit_offset(e, task->frame, emit_int(e, 8 * (int64_t)task->captures.count));
    LIST_PUSH(e->arena, &task->captures, (Value *)value);
    LLVMValueRef captured =
        ir_is_memory(value)
            ? LLVMBuildLoad2(e->builder, e->pointer, slot, "")
            : lanes_splat(
                  e->lanes,
                  LLVMBuildLoad2(e->builder, lanes_element_type(e->lanes, value->type), slot, ""),
                  1);
    LLVMPositionBuilderAtEnd(e->builder, resume);
    return captured;
}

LLVMValueRef emit_value(Emitter *e, const Value *value) {
    if (value->op == OP_CONST)
        return lanes_constant(e->lanes, value->type, value->constant, 1);
    Emitted *emitted = &e->emitted[value->id];
    if (emitted->function == e->function)
        return emitted->llvm;
    if (emitted->captured_by != e->function) {
        emitted->captured = capture(e, value);
        emitted->captured_by = e->function;
    }
    return emitted->captured;
}

LLVMValueRef emit_lane(Emitter *e, LLVMValueRef vector, unsigned lane) {
    return LLVMBuildExtractElement(e->builder, vector, LLVMConstInt(e->i32, lane, false), "");
}

LLVMValueRef emit_plain(Emitter *e, const Value *value) {
    return value ? emit_lane(e, emit_value(e, value), 0) : NULL;
}

LLVMValueRef emit_int(const Emitter *e, int64_t number) {
    return LLVMConstInt(e->i64, (uint64_t)number, true);
}

LLVMValueRef emit_add(Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    if (!a || LLVMIsNull(a))
        return b ? b : a;
    return b && !LLVMIsNull(b) ? LLVMBuildAdd(e->builder, a, b, "") : a;
}

LLVMValueRef emit_mul(Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    if (!a || !b || LLVMIsNull(a) || LLVMIsNull(b))
        return NULL;
    return b == emit_int(e, 1) ? a : LLVMBuildMul(e->builder, a, b, "");
}

LLVMValueRef emit_less(Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildICmp(e->builder, LLVMIntSLT, a, b, "");
}

LLVMValueRef emit_min(Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    return lanes_intrinsic(e->lanes, "llvm.smin", &e->i64, 1, (LLVMValueRef[]){a, b}, 2);
}

LLVMValueRef emit_offset(Emitter *e, LLVMValueRef pointer, LLVMValueRef bytes) {
    return bytes ? LLVMBuildGEP2(e->builder, e->i8, pointer, &bytes, 1, "") : pointer;
}

LLVMValueRef emit_shuffle(Emitter *e, LLVMValueRef a, LLVMValueRef b, const int *picks, int count) {
    LLVMValueRef mask[MOST_LANES];
    for (int i = 0; i < count; i++)
        mask[i] = LLVMConstInt(e->i32, (uint64_t)picks[i], false);
    return LLVMBuildShuffleVector(e->builder, a, b ? b : LLVMConstNull(LLVMTypeOf(a)),
                                  LLVMConstVector(mask, (unsigned)count), "");
}

LLVMValueRef emit_slice(Emitter *e, LLVMValueRef a, LLVMValueRef b, int first, int count) {
    int picks[MOST_LANES];
    for (int lane = 0; lane < count; lane++)
        picks[lane] = first + lane;
    return emit_shuffle(e, a, b, picks, count);
}

LLVMValueRef emit_bits(Emitter *e, LLVMValueRef mask) {
    unsigned lanes = LLVMGetVectorSize(LLVMTypeOf(mask));
    return LLVMBuildBitCast(e->builder, mask, LLVMIntTypeInContext(e->lanes->llvm, lanes), "");
}

LLVMValueRef emit_lane_numbers(LLVMTypeRef type, int count) {
    LLVMValueRef numbers[MOST_LANES];
    for (int i = 0; i < count; i++)
        numbers[i] = LLVMConstInt(type, (uint64_t)i, false);
    return LLVMConstVector(numbers, (unsigned)count);
}

LLVMValueRef emit_stack(Emitter *e, LLVMTypeRef type, LLVMValueRef initial) {
    LLVMBasicBlockRef resume = enter_prologue(e);
    LLVMValueRef stack = LLVMBuildAlloca(e->builder, type, "");
    if (LLVMGetAlignment(stack) < 8)
        LLVMSetAlignment(stack, 8);
    if (initial)
        LLVMBuildStore(e->builder, initial, stack);
    LLVMPositionBuilderAtEnd(e->builder, resume);
    return stack;
}

LLVMValueRef emit_read(Emitter *e, LLVMValueRef stack) {
    return LLVMBuildLoad2(e->builder, LLVMGetAllocatedType(stack), stack, "");
}

LLVMValueRef emit_variable(Emitter *e, LLVMValueRef initial) {
    LLVMValueRef variable = emit_stack(e, LLVMTypeOf(initial), NULL);
    LLVMBuildStore(e->builder, initial, variable);
    return variable;
}

LLVMBasicBlockRef emit_new_block(Emitter *e) {
    return LLVMAppendBasicBlockInContext(e->lanes->llvm, e->function->llvm, "");
}

void emit_jump(Emitter *e, LLVMBasicBlockRef block, LLVMBasicBlockRef next) {
    LLVMBuildBr(e->builder, block);
    LLVMPositionBuilderAtEnd(e->builder, next);
}

LLVMBasicBlockRef emit_when(Emitter *e, LLVMValueRef condition) {
    LLVMBasicBlockRef holds = emit_new_block(e);
    LLVMBasicBlockRef otherwise = emit_new_block(e);
    LLVMBuildCondBr(e->builder, condition, holds, otherwise);
    LLVMPositionBuilderAtEnd(e->builder, holds);
    return otherwise;
}

Loop emit_begin_loop(Emitter *e, LLVMValueRef counter, LLVMValueRef end) {
    Loop loop = {.counter = counter, .test = emit_new_block(e)};
    emit_jump(e, loop.test, loop.test);
    loop.index = emit_read(e, counter);
    loop.done = emit_when(e, emit_less(e, loop.index, end));
    return loop;
}

void emit_end_loop(Emitter *e, const Loop *loop, LLVMValueRef step) {
    LLVMBuildStore(e->builder, emit_add(e, loop->index, step), loop->counter);
    emit_jump(e, loop->test, loop->done);
}
