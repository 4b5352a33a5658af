// Scalars and control flow.
#include "compiler/fusion/fusion.h"
#include "compiler/host/body.h"
#include "compiler/host/loops/memory.h"
#include "compiler/host/loops/products.h"
#include "compiler/ir/verify.h"

static void emit_argument(Emitter *e, const Value *value) {
    int64_t slot = value->slot + (value->op == OP_DIM ? e->kernel->params.count : 0);
    LLVMValueRef from = emit_offset(e, e->function->frame, emit_int(e, 8 * slot));
    if (value->op == OP_TENSOR) {
        emit_define(e, value, LLVMBuildLoad2(e->builder, e->pointer, from, ""));
        return;
    }
    Type passed = type_is(value->type, KIND_FLOAT) ? TYPE_F32 : TYPE_I64;
    LLVMValueRef scalar = memory_read(e, memory_type(e, passed, 1), from);
    if (passed != value->type)
        scalar = lanes_map(e->lanes, OP_CAST, passed, value->type, ROUND_TRUNC, &scalar);
    emit_define(e, value, scalar);
}

static void emit_scalar_map(Emitter *e, const Value *map) {
    LLVMValueRef args[3];
    for (int i = 0; i < map->arg_count; i++)
        args[i] = emit_value(e, map->args[i]);
    emit_define(e, map,
                lanes_map(e->lanes, map->op, map->args[map->arg_count - 1]->type, map->type,
                          map->rounding, args));
}

static void emit_scalar_access(Emitter *e, const Value *access) {
    Address address = address_of(e, access);
    Step single = {.lanes = 1};
    if (access->op == OP_LOAD)
        emit_define(e, access, memory_load(e, &address, &single));
    else
        memory_store(e, &address, &single, emit_value(e, access->args[1]));
}

static void emit_check(Emitter *e, const Value *check) {
    LLVMValueRef args[MAX_ARGS] = {0};
    for (int i = 0; i < check->arg_count; i++)
        args[i] = emit_value(e, check->args[i]);
    emit_lane_check(e, check, args, NULL);
    if (check->op == OP_BOUND)
        emit_define(e, check, args[0]);
}

static void set_field(Emitter *e, LLVMValueRef record, size_t offset, LLVMValueRef value) {
    LLVMBuildStore(e->builder, value, emit_offset(e, record, emit_int(e, (int64_t)offset)));
}

static void emit_print(Emitter *e, const Value *print) {
    size_t count = (size_t)print->arg_count;
    LLVMValueRef items =
        emit_stack(e, LLVMArrayType2(e->i8, count * sizeof(tile_print_item)), NULL);
    for (size_t i = 0; i < count; i++) {
        const Value *value = print->args[i];
        LLVMValueRef item =
            emit_offset(e, items, emit_int(e, (int64_t)(i * sizeof(tile_print_item))));
        set_field(e, item, offsetof(tile_print_item, kind), emit_int(e, ir_print_kind(value)));
        set_field(e, item, offsetof(tile_print_item, data),
                  value->op == OP_TEXT ? LLVMBuildGlobalString(e->builder, value->text, "")
                                       : emit_value(e, value));
        set_field(e, item, offsetof(tile_print_item, rank), emit_int(e, value->shape.rank));
        for (int axis = 0; axis < value->shape.rank; axis++)
            set_field(e, item, offsetof(tile_print_item, shape) + (size_t)axis * sizeof(int64_t),
                      emit_plain(e, value->shape.dims[axis]));
    }
    emit_service(e, offsetof(tile_context, print), LLVMVoidTypeInContext(e->lanes->llvm),
                 (LLVMValueRef[]){items, emit_int(e, print->arg_count)}, 2);
}

static void emit_for(Emitter *e, const Value *loop) {
    LLVMValueRef step = emit_plain(e, loop->args[2]);
    Loop counted = emit_begin_loop(e, emit_variable(e, emit_plain(e, loop->args[0])),
                                   emit_plain(e, loop->args[1]));
    emit_define(e, loop, lanes_splat(e->lanes, counted.index, 1));
    e->emitted[loop->id].on_break = counted.done;
    emit_iteration(e, loop);
    if (!ir_is(loop->args[2], 1)) { // the index must not wrap past the end
        LLVMValueRef left =
            LLVMBuildSub(e->builder, emit_plain(e, loop->args[1]), counted.index, "");
        LLVMBasicBlockRef more = emit_new_block(e);
        LLVMBuildCondBr(e->builder, LLVMBuildICmp(e->builder, LLVMIntUGT, left, step, ""), more,
                        counted.done);
        LLVMPositionBuilderAtEnd(e->builder, more);
    }
    emit_end_loop(e, &counted, step);
}

void emit_iteration(Emitter *e, const Value *loop) {
    LLVMBasicBlockRef next = emit_new_block(e);
    e->emitted[loop->id].on_continue = next;
    emit_block(e, loop->body);
    emit_jump(e, next, next);
}

static void emit_endless(Emitter *e, const Value *loop) {
    LLVMBasicBlockRef top = emit_new_block(e);
    e->emitted[loop->id].on_break = emit_new_block(e);
    emit_jump(e, top, top);
    emit_iteration(e, loop);
    emit_jump(e, top, e->emitted[loop->id].on_break);
}

static void emit_if(Emitter *e, const Value *branch) {
    LLVMBasicBlockRef otherwise = emit_when(e, emit_plain(e, branch->args[0]));
    LLVMBasicBlockRef done = emit_new_block(e);
    emit_block(e, branch->body);
    emit_jump(e, done, otherwise);
    emit_block(e, branch->otherwise);
    emit_jump(e, done, done);
}

static void emit_fused(Emitter *e, const Value *fused) {
    if (fused->shape.rank == 1)
        emit_vector_loop(e, fused);
    else if (fused->shape.rank == 3 && type_is_packed(fused->body->first->next->type))
        emit_coded_product(e, fused);
    else if (fused->shape.rank == 3)
        emit_product(e, fused);
    else if (fused->body->last->args[0]->in_panels)
        emit_panels(e, fused);
    else
        emit_transpose(e, fused);
}

void emit_instruction(Emitter *e, const Value *value) {
    Span outer = lines_locate(e->lanes, value->span);
    switch (value->op) {
    CASE_MAP:
        emit_scalar_map(e, value);
        break;
    case OP_SCALAR:
    case OP_DIM:
    case OP_TENSOR:
        emit_argument(e, value);
        break;
    case OP_LOCAL:
        emit_local(e, value, 1);
        break;
    case OP_LOAD:
    case OP_STORE:
        emit_scalar_access(e, value);
        break;
    case OP_FUSED:
        emit_fused(e, value);
        break;
    case OP_THREADS:
        emit_define(e, value,
                    memory_read(e, memory_type(e, TYPE_I64, 1),
                                emit_offset(e, e->function->context,
                                            emit_int(e, offsetof(tile_context, threads)))));
        break;
    case OP_FOR:
        (value->parallel ? emit_parallel : emit_for)(e, value);
        break;
    case OP_LOOP:
        emit_endless(e, value);
        break;
    case OP_IF:
        emit_if(e, value);
        break;
    case OP_BREAK:
        emit_jump(e, e->emitted[value->target->id].on_break, emit_new_block(e));
        break;
    case OP_CONTINUE:
        emit_jump(e, e->emitted[value->target->id].on_continue, emit_new_block(e));
        break;
    case OP_RETURN:
        emit_jump(e, e->function->exit, emit_new_block(e));
        break;
    case OP_BOUND:
    case OP_ASSERT:
        emit_check(e, value);
        break;
    case OP_PRINT:
        emit_print(e, value);
        break;
    case OP_CONST: // these two are emitted where they are used
    case OP_TEXT:
    case OP_REQUIRE: // has a function of its own
    case OP_IOTA:    // fusion leaves none of the rest outside a FUSED
    case OP_VIEW:
    case OP_RESHAPE:
    case OP_REDUCE:
    case OP_ARG_REDUCE:
    case OP_SCAN:
    case OP_MATMUL:
    case OP_TILE_SHAPE:
    case OP_BLOCK_NUM: // nor does lower_queue_level leave these
    case OP_BLOCK_IDX:
    case OP_BUFFER:
    case OP_QUEUE:
    case OP_INTRINSIC:
    CASE_GRAPH:
    case OP_GEMM:
        break;
    }
    lines_locate(e->lanes, outer);
}

void emit_block(Emitter *e, const Block *block) {
    FOR_EACH_VALUE (value, block) {
        emit_instruction(e, value);
    }
}

static Emitter emitter_new(Lanes *lanes, const Kernel *kernel) {
    Arena *arena = &lanes->context->arena;
    return (Emitter){.lanes = lanes,
                     .builder = lanes->builder,
                     .arena = arena,
                     .kernel = kernel,
                     .scratch_slots = TILE_WORKSPACE_SLOT + 1,
                     .emitted = ARENA_ARRAY(arena, Emitted, (size_t)kernel->value_count),
                     .i8 = LLVMInt8TypeInContext(lanes->llvm),
                     .i32 = LLVMInt32TypeInContext(lanes->llvm),
                     .i64 = LLVMInt64TypeInContext(lanes->llvm),
                     .pointer = LLVMPointerTypeInContext(lanes->llvm, 0)};
}

static LLVMValueRef emit_requirements(Lanes *lanes, const Kernel *kernel) {
    Emitter e = emitter_new(lanes, kernel);
    Function function = {0};
    function_begin(&e, &function, arena_printf(e.arena, "%s.check", kernel->name), 0);
    int left = kernel->requirements.count;
    for (const Value *value = kernel->body->first; left > 0; value = value->next) {
        if (value->op == OP_REQUIRE) {
            emit_check(&e, value);
            left--;
        } else if (op_is_map(value->op) || op_table[value->op].effect == EFFECT_DECLARES) {
            emit_instruction(&e, value);
        }
    }
    function_end(&e);
    return function.llvm;
}

static void find_loads(Emitter *e, const Block *block) {
    FOR_EACH_VALUE (value, block) {
        if (value->op == OP_LOAD)
            e->emitted[value->args[0]->id].is_loaded = true;
        if (value->body)
            find_loads(e, value->body);
        if (value->otherwise)
            find_loads(e, value->otherwise);
    }
}

KernelBody body_emit(Lanes *lanes, const Kernel *kernel) {
    kernel = fuse_kernel(lanes->context, kernel, &lanes->cpu.products);
    lines_locate(lanes, kernel->span);
    Emitter e = emitter_new(lanes, kernel);
    Function function = {0};
    function_begin(&e, &function, arena_printf(e.arena, "%s.run", kernel->name), 0);
    find_loads(&e, kernel->body);
    if (ir_verify(lanes->context, kernel, "fusion"))
        emit_block(&e, kernel->body);
    function_end(&e);
    return (KernelBody){kernel->requirements.count ? emit_requirements(lanes, kernel) : NULL,
                        function.llvm};
}
