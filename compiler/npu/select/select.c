// Statements, and which cores run them. Outside the parallel loops every core computes the same
// values, and only the first writes tensors.
#include "compiler/npu/select/select.h"

#include "compiler/ir/print.h"
#include "compiler/npu/cube/gemm.h"
#include "compiler/npu/cube/jobs.h"
#include "compiler/npu/select/move.h"
#include "compiler/npu/select/selector.h"
#include "compiler/npu/select/sweep.h"

#include <assert.h>

void attribute_to(const Selector *s, const Value *value) {
    if (value->span.source)
        s->m->span = value->span;
    s->m->name = value->op == OP_LOAD && !value->name ? value->args[0]->name : value->name;
}

void trap_unless(const Selector *s, const Value *check, Number *condition, Number *const *values,
                 int count) {
    Operand operands[NPU_MAX_OPERANDS] = {{.number = condition},
                                          {.text = ir_failure_format(s->m->context, check)}};
    for (int i = 0; i < count; i++)
        operands[2 + i].number = values[i];
    emit_npu(s->m, npu_opcode(NPU_TRAP_UNLESS, TYPE_NONE), operands, 2 + count);
}

static void select_check(const Selector *s, const Value *check) {
    Number *args[MAX_ARGS] = {0};
    for (int i = 0; i < check->arg_count; i++)
        args[i] = number_of(s, check->args[i]);
    trap_unless(s, check, args[0], args + 1, check->arg_count - 1);
}

static void check_index(const Selector *s, const Value *bound, Number *index) {
    Machine *m = s->m;
    Number *extent = number_of(s, bound->args[1]);
    Number *inside = both_hold(m, compute2(m, NPU_GE, TYPE_I64, index, constant(m, 0)),
                               compute2(m, NPU_LT, TYPE_I64, index, extent));
    trap_unless(s, bound, inside, (Number *[]){index, extent}, 2);
}

static void select_bound(const Selector *s, const Value *bound) {
    Form *form = form_of(s, bound);
    *form = *form_of(s, bound->args[0]);
    if (bound->shape.rank == 0) {
        check_index(s, bound, form->number);
        return;
    }
    Elements at = begin_elements(s->m, &form->dense);
    check_index(s, bound, element_of(s, bound, &at));
    end_elements(s->m, &at);
}

static void print_item(const Selector *s, const Value *item) {
    Machine *m = s->m;
    const Form *form = form_of(s, item);
    if (item->op == OP_TEXT) {
        emit_npu(m, npu_opcode(NPU_PRINT_TEXT, TYPE_NONE), &(Operand){.text = item->text}, 1);
    } else if (form->number) {
        emit_npu(m, npu_opcode(NPU_PRINT_SCALAR, item->type), &(Operand){.number = form->number},
                 1);
    } else {
        Number *stride = axes_of(&item->shape).rows < 0 ? constant(m, 1) : form->dense.row_stride;
        Operand operands[2 + MAX_RANK] = {tile_start(m, &form->dense),
                                          {.number = scaled(m, stride, type_bytes(item->type))}};
        for (int axis = 0; axis < item->shape.rank; axis++)
            operands[2 + axis].number = number_of(s, item->shape.dims[axis]);
        emit_npu(m, npu_opcode(NPU_PRINT_TILE, item->type), operands, 2 + item->shape.rank);
    }
}

static void select_print(const Selector *s, const Value *print) {
    for (int i = 0; i < print->arg_count; i++)
        print_item(s, print->args[i]);
    emit_npu(s->m, npu_opcode(NPU_PRINT_LINE, TYPE_NONE), NULL, 0);
}

static void select_local(const Selector *s, const Value *local) {
    Machine *m = s->m;
    if (local->shape.rank == 0)
        form_of(s, local)->number =
            snapshot(m, local->type, typed_constant(m, local->type, (Scalar){0}));
    else
        form_of(s, local)->dense = new_result(s, local);
}

static void select_iota(const Selector *s, const Value *value) {
    Tile wide = new_result(s, value);
    Tile narrow = iota_tile(s->m, wide.columns);
    sweep_conversion(s->m, &wide, &narrow, NPU_ROUND_PLAIN);
    define_dense(s, value, &wide);
    form_of(s, value)->narrow = narrow;
}

static void select_if(Selector *s, const Value *branch) {
    begin_if(s->m, number_of(s, branch->args[0]));
    select_block(s, branch->body);
    begin_else(s->m);
    if (branch->otherwise)
        select_block(s, branch->otherwise);
    end_construct(s->m);
}

static void select_gemm(const Selector *s, const Value *gemm) {
    Number **args = ARENA_ARRAY(s->m->arena, Number *, gemm->arg_count);
    for (int i = 0; i < gemm->arg_count; i++)
        args[i] = number_of(s, gemm->args[i]);
    request_gemm(s->m->client, gemm, args, s->on_all_cores);
}

static void select_operation(Selector *s, const Value *value) {
    Machine *m = s->m;
    switch (value->op) {
    CASE_MAP:
        select_map(s, value);
        break;
    case OP_CONST:
        form_of(s, value)->number = typed_constant(m, value->type, value->constant);
        break;
    case OP_SCALAR:
        form_of(s, value)->number = m->scalars[value->slot];
        break;
    case OP_DIM:
        form_of(s, value)->number = m->dims[value->slot];
        break;
    case OP_LOCAL:
        select_local(s, value);
        break;
    case OP_IOTA:
        select_iota(s, value);
        break;
    case OP_BOUND:
        select_bound(s, value);
        break;
    case OP_VIEW:
    case OP_LOAD:
        select_read(s, value);
        break;
    case OP_STORE:
        select_store(s, value);
        break;
    case OP_REDUCE:
        select_reduce(s, value);
        break;
    case OP_ARG_REDUCE:
        select_arg_reduce(s, value);
        break;
    case OP_SCAN:
        select_scan(s, value);
        break;
    case OP_FOR:
        select_for(s, value);
        break;
    case OP_LOOP:
        select_loop(s, value);
        break;
    case OP_IF:
        select_if(s, value);
        break;
    case OP_BREAK:
        emit_break(m, form_of(s, value->target)->exit);
        break;
    case OP_CONTINUE:
        emit_break(m, form_of(s, value->target)->next);
        break;
    case OP_RETURN:
        emit_break(m, s->exit);
        break;
    case OP_REQUIRE:
    case OP_ASSERT:
        select_check(s, value);
        break;
    case OP_PRINT:
        select_print(s, value);
        break;
    case OP_BLOCK_NUM:
        form_of(s, value)->number = s->cores;
        break;
    case OP_BLOCK_IDX:
        form_of(s, value)->number = s->core;
        break;
    case OP_BUFFER:
        select_buffer(s, value);
        break;
    case OP_QUEUE:
        select_queue_call(s, value);
        break;
    case OP_INTRINSIC:
        select_intrinsic(s, value);
        break;
    case OP_GEMM:
        select_gemm(s, value);
        break;
    case OP_TENSOR:
    case OP_TEXT:
        break;
    CASE_GRAPH:
    case OP_RESHAPE:
    case OP_MATMUL:
    case OP_THREADS:
    case OP_FUSED:
    case OP_TILE_SHAPE:
        assert(!"earlier passes leave none of these");
    }
}

static bool is_shared_out(const Value *value) {
    return value->parallel || value->op == OP_GEMM;
}

// Whether it writes tensors and does nothing that the other cores need.
static bool is_for_one_core(const Value *statement) {
    bool writes = false;
    FOR_EACH_INNER (value, statement) {
        bool sets_outer = value->op == OP_STORE && value->args[0]->op == OP_LOCAL &&
                          !value_is_within(value->args[0], statement);
        if (is_shared_out(value) || sets_outer || jumps_out_of(value, statement))
            return false;
        writes |= accesses_tensor(value, OP_STORE);
    }
    return writes;
}

static Number *is_first_core(const Selector *s) {
    return compute2(s->m, NPU_EQ, TYPE_I64, s->core, constant(s->m, 0));
}

void select_value(Selector *s, const Value *value) {
    Machine *m = s->m;
    attribute_to(s, value);
    if (s->on_all_cores && is_for_one_core(value)) {
        begin_if(m, is_first_core(s))->crew = CREW_FIRST;
        s->on_all_cores = false;
        select_operation(s, value);
        s->on_all_cores = true;
        end_construct(m);
        return;
    }
    select_operation(s, value);
    Number *number = number_of(s, value);
    if (number && !number->name)
        number->name = value->name;
}

void select_block(Selector *s, const Block *block) {
    FOR_EACH_VALUE (value, block)
        select_value(s, value);
}

// One core keeps printed lines in order.
static bool needs_one_core(const Kernel *kernel) {
    bool parallel = false;
    FOR_ALL_VALUES (value, kernel) {
        if (value->op == OP_PRINT)
            return true;
        parallel |= is_shared_out(value);
    }
    return !parallel;
}

// Neighbours in this order have different cubes, so that a short loop keeps as many busy as it can.
static void number_cores_of_blocks(Selector *s) {
    Machine *m = s->m;
    open_client(m, s->kernel, s->core);
    s->core = plus(m, times(m, m->client->subblock, s->cores), s->core);
    s->cores = scaled(m, s->cores, NPU_VECTORS_PER_CUBE);
}

static bool uses_cube(const Kernel *kernel) {
    FOR_EACH_VALUE (value, kernel->body)
        if (holds_gemm(value))
            return true;
    return false;
}

void select_instructions(Machine *m, const Kernel *kernel, bool overlap) {
    m->span = kernel->span;
    m->per_block = kernel->per_block;
    m->manual_sync = kernel->manual_sync;
    m->single_core = !kernel->per_block && needs_one_core(kernel);
    Selector s = {.m = m,
                  .kernel = kernel,
                  .survey = survey_kernel(m->arena, kernel),
                  .forms = ARENA_ARRAY(m->arena, Form, kernel->value_count),
                  .bounds = ARENA_ARRAY(m->arena, int64_t, kernel->value_count),
                  .overlap = overlap,
                  .overlapped_depth = -1,
                  .on_all_cores = !m->single_core && !m->per_block,
                  .core = ask(m, NPU_GET_BLOCK_IDX, "core", NPU_MAX_CORES),
                  .cores = ask(m, NPU_GET_BLOCK_NUM, "cores", NPU_MAX_CORES)};
    if (uses_cube(kernel))
        number_cores_of_blocks(&s);
    open_storages(&s);
    m->name = "ramp";
    prepare_ramp(m);
    s.exit = begin_block(m);
    if (m->single_core) // a launch may ask for more
        break_unless(m, is_first_core(&s), s.exit);
    select_block(&s, kernel->body);
    end_construct(m);
    close_storages(&s);
    reset_mask(m);
    if (m->client)
        close_client(m->client);
}
