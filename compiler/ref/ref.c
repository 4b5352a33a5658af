// The interpreter's statements and control flow.
#include "compiler/ref/ref.h"

#include "compiler/ir/print.h"
#include "compiler/ir/signature.h"
#include "compiler/ref/machine.h"

#include <stdlib.h>
#include <string.h>

// Smaller tiles keep their room for the next iteration.
enum {
    KEPT_BYTES = 1 << 20
};

typedef struct {
    tile_kernel descriptor; // first, so that the context's kernel leads here
    Context *compilation;
    const Kernel *kernel;
    ValueList *dying; // by id: the tiles that nothing reads after that instruction
    Compute compute;
    void *compute_state;
} RefKernel;

bool machine_fail(Machine *machine, const Value *at, const char *message, const int64_t *values) {
    Value failure = {.span = at->span, .text = message};
    machine->status = machine->context->fail(
        machine->context, ir_failure_format(machine->compilation, &failure), values);
    return false;
}

bool machine_set_scalar(Machine *machine, const Value *value, Scalar scalar) {
    if (!machine_prepare(machine, value, sizeof(Scalar)))
        return false;
    machine->cells[value->id].elements[0] = scalar;
    return true;
}

bool machine_set_input(Machine *machine, const Value *value) {
    Scalar scalar = value->constant;
    if (value->op == OP_DIM)
        scalar.i = machine->args[machine->kernel->params.count + value->slot].i;
    else if (value->op == OP_SCALAR && type_is(value->type, KIND_FLOAT))
        scalar = scalar_from_double(value->type, machine->args[value->slot].f);
    else if (value->op == OP_SCALAR)
        scalar.i = machine->args[value->slot].i;
    return machine_set_scalar(machine, value, scalar);
}

static bool run_memory(Machine *machine, const Value *value) {
    Cell *cell = &machine->cells[value->id];
    bool is_local = value->op == OP_LOCAL;
    free(cell->stamps);
    cell->stamps = NULL;
    if (!machine_prepare(machine, value, is_local ? (size_t)type_bytes(value->type) : 0))
        return false;
    if (!is_local)
        cell->data = machine->args[value->slot].data;
    return true;
}

bool machine_check(Machine *machine, const Value *check) {
    if (machine_int(machine, check->args[0]))
        return true;
    int64_t values[MAX_ARGS];
    for (int i = 1; i < check->arg_count; i++)
        values[i - 1] = machine_int(machine, check->args[i]);
    return machine_fail(machine, check, check->text, values);
}

static bool run_print(const Machine *machine, const Value *print) {
    tile_print_item items[MAX_ARGS];
    for (int i = 0; i < print->arg_count; i++) {
        const Value *value = print->args[i];
        const Cell *cell = &machine->cells[value->id];
        items[i] = (tile_print_item){.kind = ir_print_kind(value),
                                     .data = value->op == OP_TEXT ? value->text : cell->data,
                                     .rank = value->shape.rank};
        memcpy(items[i].shape, cell->shape, sizeof cell->shape);
    }
    machine->context->print(machine->context, items, print->arg_count);
    return true;
}

// The run_* functions below return false on a failure or a jump that is still under way.
static bool run_block(Machine *machine, const Block *block);

// Runs the body once, and says whether the loop goes on.
static bool run_iteration(Machine *machine, const Value *loop) {
    if (run_block(machine, loop->body))
        return true;
    if (!machine->jump || machine->jump->target != loop)
        return false;
    bool continues = machine->jump->op == OP_CONTINUE;
    machine->jump = NULL;
    return continues;
}

static void run_for(Machine *machine, const Value *loop) {
    int64_t end = machine_int(machine, loop->args[1]);
    int64_t step = machine_int(machine, loop->args[2]);
    ParallelRun run = {machine->parallel, machine->clock + 1, 0, loop->name == ir_block_idx_name};
    if (loop->parallel)
        machine->parallel = &run;
    for (int64_t index = machine_int(machine, loop->args[0]); index < end;) {
        run.iteration_start = ++machine->clock;
        if (!machine_set_scalar(machine, loop, (Scalar){.i = index}) ||
            !run_iteration(machine, loop) || __builtin_add_overflow(index, step, &index))
            break;
    }
    machine->parallel = run.outer;
}

static bool run_instruction(Machine *machine, const Value *value) {
    switch (value->op) {
    CASE_MAP:
    case OP_IOTA:
    case OP_BOUND:
    case OP_VIEW:
    case OP_RESHAPE:
    case OP_REDUCE:
    case OP_ARG_REDUCE:
    case OP_SCAN:
    case OP_MATMUL:
    case OP_LOAD:
    case OP_STORE:
        return machine->compute(machine, value);
    case OP_CONST:
    case OP_SCALAR:
    case OP_DIM:
        return machine_set_input(machine, value);
    case OP_THREADS:
        return machine_set_scalar(machine, value, (Scalar){.i = machine->context->threads});
    case OP_TENSOR:
    case OP_LOCAL:
        return run_memory(machine, value);
    case OP_FOR:
        run_for(machine, value);
        break;
    case OP_LOOP:
        while (run_iteration(machine, value)) {
        }
        break;
    case OP_IF:
        return run_block(machine,
                         machine_int(machine, value->args[0]) ? value->body : value->otherwise);
    case OP_FUSED:
        return run_block(machine, value->body);
    case OP_BREAK:
    case OP_CONTINUE:
    case OP_RETURN:
        machine->jump = value;
        break;
    case OP_REQUIRE:
    case OP_ASSERT:
        return machine_check(machine, value);
    case OP_PRINT:
        return run_print(machine, value);
    case OP_BLOCK_NUM: // lower_queue_level leaves none of these five
    case OP_BLOCK_IDX:
    case OP_BUFFER:
    case OP_QUEUE:
    case OP_INTRINSIC:
    CASE_GRAPH:
    case OP_GEMM:
    case OP_TEXT:
    case OP_TILE_SHAPE:
        break;
    }
    return !machine->jump && machine->status == TILE_OK;
}

static bool run_block(Machine *machine, const Block *block) {
    const RefKernel *ref = (const RefKernel *)machine->context->kernel;
    FOR_EACH_VALUE (value, block) {
        if (!run_instruction(machine, value))
            return false;
        const ValueList *dying = &ref->dying[value->id];
        for (int i = 0; i < dying->count; i++) {
            Cell *cell = &machine->cells[dying->items[i]->id];
            if (cell->capacity > KEPT_BYTES) {
                free(cell->allocation);
                cell->allocation = NULL;
            }
        }
    }
    return true;
}

static tile_status run_kernel(tile_context *context, const tile_arg *args) {
    const RefKernel *ref = (const RefKernel *)context->kernel;
    Machine machine = {.compilation = ref->compilation,
                       .kernel = ref->kernel,
                       .context = context,
                       .args = args,
                       .compute = ref->compute,
                       .compute_state = ref->compute_state,
                       .cells = calloc((size_t)ref->kernel->value_count + 1, sizeof(Cell))};
    if (!machine.cells)
        return context->fail(context, "out of memory", NULL);
    run_block(&machine, ref->kernel->body);
    for (int id = 0; id < ref->kernel->value_count; id++) {
        free(machine.cells[id].allocation);
        free(machine.cells[id].stamps);
    }
    free(machine.cells);
    return machine.status;
}

// Walking backward, the first reader met is the last; a tile dies after the instruction of its
// own block that holds that reader.
static void find_deaths(RefKernel *ref, const Block *block, bool *seen) {
    FOR_EACH_VALUE_BACKWARD (value, block) {
        if (value->otherwise)
            find_deaths(ref, value->otherwise, seen);
        if (value->body)
            find_deaths(ref, value->body, seen);
        for (int i = 0; i < value->arg_count + (value->access ? value->access->rank : 0); i++) {
            Value *tile = i < value->arg_count ? value->args[i]
                                               : value->access->at[i - value->arg_count].offset;
            if (tile->shape.rank == 0 || seen[tile->id])
                continue;
            seen[tile->id] = true;
            const Value *holder = value;
            while (holder->block != tile->block)
                holder = holder->block->owner;
            LIST_PUSH(&ref->compilation->arena, &ref->dying[holder->id], tile);
        }
    }
}

const tile_kernel *machine_kernel(Context *context, const Kernel *kernel, Compute compute,
                                  void *state) {
    RefKernel *ref = ARENA_NEW(&context->arena, RefKernel);
    ref->descriptor =
        (tile_kernel){.abi_version = TILE_ABI_VERSION, .cpu_name = "any", .run = run_kernel};
    ref->compilation = context;
    ref->kernel = kernel;
    ref->compute = compute;
    ref->compute_state = state;
    ref->dying = ARENA_ARRAY(&context->arena, ValueList, (size_t)kernel->value_count);
    find_deaths(ref, kernel->body, ARENA_ARRAY(&context->arena, bool, (size_t)kernel->value_count));
    return signature_build(context, kernel, &ref->descriptor.signature) ? &ref->descriptor : NULL;
}

const tile_kernel *ref_kernel(Context *context, const Kernel *kernel) {
    return machine_kernel(context, kernel, machine_compute, NULL);
}
