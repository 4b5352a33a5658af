// Tries ever smaller tiles until a kernel's buffers fit on chip, then orders its work and prints
// it.
#include "compiler/npu/npu.h"

#include "compiler/ir/prove.h"
#include "compiler/ir/signature.h"
#include "compiler/ir/walk.h"
#include "compiler/npu/cube/jobs.h"
#include "compiler/npu/cube/products.h"
#include "compiler/npu/flatten.h"
#include "compiler/npu/legalize/legalize.h"
#include "compiler/npu/legalize/storage.h"
#include "compiler/npu/machine/passes.h"
#include "compiler/npu/overflow.h"
#include "compiler/npu/select/select.h"
#include "compiler/npu/steps.h"
#include "compiler/passes/passes.h"
#include "compiler/tiling/tiling.h"

#include <sys/param.h>

typedef struct {
    int64_t tile_elements;
    bool overlap;
} Attempt;

// Best first. Below a certain size, what a tile costs to start outweighs the gain of overlapping.
static const Attempt attempts[] = {
    {16384, true}, {12288, true}, {8192, true},  {6144, true},  {4096, true},
    {3072, true},  {2048, true},  {8192, false}, {4096, false}, {1024, true},
    {2048, false}, {512, true},   {1024, false}, {256, false},  {64, false},
};

// A kernel, and the sizes that it is being tried with.
typedef struct {
    Context *context;
    const Kernel *kernel;
    tile_signature signature;
    TilingOptions sizes;
    bool overlap;
    LongRows long_rows;
} Trial;

static void start_attempt(Trial *trial, const Attempt *attempt) {
    int64_t elements = attempt->tile_elements;
    trial->sizes = (TilingOptions){elements, NPU_VECTOR_CORES, elements, elements};
    trial->overlap = attempt->overlap;
}

// Its buffers have no addresses yet. Null if the kernel was refused.
static Machine *lower(const Trial *trial, Arena *arena) {
    const Kernel *tiled = cut_into_tiles(trial->context, trial->kernel, &trial->sizes);
    if (!tiled)
        return NULL;
    Machine *m = machine_new(trial->context, arena, &trial->signature);
    m->longest_doubled = trial->sizes.tile_elements;
    m->long_rows = trial->long_rows;
    select_instructions(m, legalize_for_a2(trial->context, tiled), trial->overlap);
    remove_unused(m);
    return m->is_refused ? NULL : m;
}

static Machine *lower_if_fitting(const Trial *trial, Arena *arena) {
    Machine *m = lower(trial, arena);
    return m && allocate_buffers(m) <= USABLE_UB_BYTES ? m : NULL;
}

static bool fits_at_last(Context *context, const Kernel *kernel) {
    Trial trial = {.context = context, .kernel = kernel};
    start_attempt(&trial, &attempts[COUNT_OF(attempts) - 1]);
    return signature_build(context, kernel, &trial.signature) &&
           lower_if_fitting(&trial, &context->arena);
}

static void finish(Machine *m, NpuProgram *program) {
    sink_scalars(m);
    add_joins(m);
    end_turns_at_joins(m);
    add_synchronisation(m);
    remove_repeated_masks(m);
    flatten_machine(m, program);
}

typedef struct {
    int64_t longest;
    bool any_run_time;
} ReducedRows;

static ReducedRows find_reduced_rows(const Kernel *kernel) {
    ReducedRows rows = {0};
    FOR_ALL_VALUES (value, kernel) {
        const Shape *shape = value->op == OP_REDUCE ? &value->args[0]->shape : NULL;
        if (!shape || shape->rank == 0)
            continue;
        const Value *width = shape->dims[shape->rank - 1];
        rows.longest = MAX(rows.longest, prove_upper_bound(kernel, width));
        rows.any_run_time |= !ir_is_int(width, NULL);
    }
    return rows;
}

// Steps one of the trial's sizes up through those of the attempts, while it is under `wanted` and
// the buffers fit. Returns the last machine that did.
static Machine *enlarge(Trial *trial, int64_t *size, int64_t wanted, Machine *m) {
    for (int i = COUNT_OF(attempts) - 1; i >= 0 && *size < wanted; i--) {
        int64_t fitting = *size;
        if (attempts[i].overlap != trial->overlap || attempts[i].tile_elements <= fitting)
            continue;
        *size = attempts[i].tile_elements;
        Machine *larger = lower_if_fitting(trial, m->arena);
        if (!larger) {
            *size = fitting;
            break;
        }
        m = larger;
    }
    return m;
}

// One size has to suit every version of a statement, so some of them have room left.
static Machine *use_spare_room(Trial *trial, Machine *m) {
    ReducedRows rows = find_reduced_rows(trial->kernel);
    m = enlarge(trial, &trial->sizes.batch_elements, rows.any_run_time ? UNBOUNDED : 0, m);
    for (; trial->long_rows <= LONG_ROWS_RESERVE_LOADS; trial->long_rows++)
        m = enlarge(trial, &trial->sizes.row_elements, rows.longest, m);
    return m;
}

static bool compile_kernel(Context *context, const Kernel *kernel, NpuProgram *program) {
    kernel = hoist_invariant_reductions(context, shrink_to_rows(context, kernel));
    kernel = kernel_has_queue_level(kernel)
                 ? expand_products(context, kernel)
                 : place_products(context, find_parallel_loops(context, kernel));
    Trial trial = {.context = context, .kernel = kernel};
    if (!check_storage_types(context, kernel) ||
        !signature_build(context, kernel, &trial.signature))
        return false;
    bool fits = false;
    bool refused = false;
    for (int i = 0; !fits && !refused; i++) {
        Arena arena = {0};
        start_attempt(&trial, &attempts[i]);
        Machine *m = lower(&trial, &arena);
        int64_t bytes = m ? allocate_buffers(m) : INT64_MAX;
        fits = bytes <= USABLE_UB_BYTES;
        refused = !m || i + 1 == COUNT_OF(attempts);
        if (fits)
            finish(use_spare_room(&trial, m), program);
        else if (m && refused)
            report_overflow(m, bytes, kernel, fits_at_last);
        arena_release(&arena);
    }
    return fits;
}

bool npu_compile(Context *context, const KernelList *kernels, FILE *assembly) {
    NpuProgram program = {0};
    bool compiled = true;
    for (int i = 0; i < kernels->count; i++) {
        const Kernel *kernel = kernels->items[i];
        compiled &= kernel->sequence ? compile_steps(context, kernel, compile_kernel, &program)
                                     : compile_kernel(context, kernel, &program);
    }
    if (compiled)
        npu_print(&program, assembly);
    return compiled;
}
