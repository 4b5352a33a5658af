// What a compiled kernel and the runtime know of each other.
//
// Objects that users have stored embed these layouts, so fields are only ever appended, under a
// new TILE_ABI_VERSION. Every field is 8 bytes wide, which lets the compiler emit a table as a
// plain list of words.
#ifndef TILERT_ABI_H
#define TILERT_ABI_H

#include "runtime/tilert.h"

#include <stdint.h>

enum {
    TILE_ABI_VERSION = 2,
    TILE_MAX_RANK = 8,
    TILE_MAX_PARAMS = 128,
    TILE_MAX_DIMS = 64,
    TILE_MAX_FORMULA_DEPTH = 32,
    // With few rows, a thread reads its share of a matrix as so many equal parts side by side.
    TILE_WEIGHT_STREAMS = 4,
};

// One argument. A caller fills `tensor`; a kernel body sees the dense `data` in its place.
// Integers and bools are extended to `i`; every float type travels as `f`.
typedef union {
    const DLTensor *tensor;
    void *data;
    int64_t i;
    float f;
} tile_arg;

// A formula is a postfix program over the dimensions. CONST and DIM take the next word as their
// operand. Arithmetic is the language's: DIV and MOD truncate, and by zero give 0.
enum {
    TILE_FORMULA_END,
    TILE_FORMULA_CONST,
    TILE_FORMULA_DIM,
    TILE_FORMULA_ADD,
    TILE_FORMULA_SUB,
    TILE_FORMULA_MUL,
    TILE_FORMULA_DIV,
    TILE_FORMULA_MOD,
    TILE_FORMULA_MIN,
    TILE_FORMULA_MAX,
};

// The extent of one axis: `formula` if there is one, else `scale * dims[dim] + offset`, or just
// `offset` where `dim` is -1. The first affine axis that names a dimension binds it.
typedef struct {
    int64_t dim;
    int64_t scale;
    int64_t offset;
    const int64_t *formula;
    const char *text; // as written, such as "2 * H"
} tile_axis_spec;

enum {
    TILE_PARAM_IN,
    TILE_PARAM_OUT,
    TILE_PARAM_INOUT,
    TILE_PARAM_SCALAR,
};

typedef struct {
    const char *name;
    int64_t role; // TILE_PARAM_*
    const char *type_name;
    int64_t type_code; // DLPack 1.1
    int64_t type_bits;
    int64_t rank;
    const tile_axis_spec *axes;
    int64_t has_default;
    tile_arg default_value;
} tile_param_spec;

typedef struct {
    const char *name;
    int64_t param_count;
    const tile_param_spec *params;
    int64_t dim_count;
    const char *const *dim_names;
} tile_signature;

typedef struct tile_context tile_context;

// `args` holds the parameters in source order, then the dimensions. Tensors are dense and
// row-major, and one that is written overlaps no other.
typedef tile_status (*tile_body)(tile_context *context, const tile_arg *args);

// Runs iterations [begin, end) of a parallel loop.
typedef tile_status (*tile_task)(tile_context *context, const void *frame, int64_t begin,
                                 int64_t end);

typedef struct {
    int64_t abi_version;
    tile_signature signature;
    const char *cpu_name;
    uint64_t cpu_features; // bit n stands for row n of cpu_features.def
    tile_body check;       // the `requires` clauses, run at launch; may be null
    tile_body run;
} tile_kernel;

enum {
    TILE_PRINT_TEXT,  // data is a C string
    TILE_PRINT_BOOL,  // one byte an element
    TILE_PRINT_INT,   // int64_t
    TILE_PRINT_FLOAT, // float
};

typedef struct {
    int64_t kind;
    const void *data;
    int64_t rank;
    int64_t shape[TILE_MAX_RANK];
} tile_print_item;

// The services of the runtime that launched a kernel, one record for each thread. Kernels call
// through it so that a shared library with its own runtime still uses the launcher's threads.
struct tile_context {
    const tile_kernel *kernel;
    // Calls `task` over a partition of [0, count) and joins. `work` estimates the whole loop in
    // nanoseconds on one thread; small work stays on the caller's thread. Of several failures,
    // the one in the lowest range is reported.
    tile_status (*parallel)(tile_context *context, tile_task task, const void *frame, int64_t count,
                            int64_t work);
    // This thread's 64-byte aligned scratch for `slot`, valid until the slot is asked for again
    // or the launch ends. Returns null, with the error recorded, if `bytes` cannot be had.
    void *(*scratch)(tile_context *context, int64_t slot, int64_t bytes);
    // Records a failure and returns its status. In `format`, each "%d" takes the next of `values`
    // and "%%" is a percent sign.
    tile_status (*fail)(tile_context *context, const char *format, const int64_t *values);
    // Writes the items to standard output as one line, separated by spaces.
    void (*print)(tile_context *context, const tile_print_item *items, int64_t count);
    // Outputs larger than this should bypass the caches.
    int64_t streaming_bytes;
    // Since version 2: the most threads that `parallel` uses.
    int64_t threads;
};

#define TILE_STREAM_MAGIC INT64_C(0x6D727473656C6974) // "tilestrm"

// How every stream begins. A launch goes to the runtime that created the stream, which may be
// newer than the copy inside a kernel's shared library.
struct tile_stream {
    int64_t magic;
    tile_status (*launch)(tile_stream *stream, const tile_kernel *kernel, const tile_arg *args);
};

// One launch of a graph. Its kernel has the graph's dimensions.
typedef struct {
    const tile_kernel *kernel;
    const int64_t *operands; // for each parameter: one of the graph's or, counting on, a buffer
} tile_step;

// A graph is a kernel whose `check` and `run` are tile_sequence_check and tile_sequence_run.
// Launched as one, it prepares its weights every time.
typedef struct {
    tile_kernel kernel;
    const int64_t *is_weight; // for each parameter; null if none is `const`
    int64_t step_count;
    int64_t prepare_count; // the first steps, which read only weights; one step at least follows
    const tile_step *steps;
    int64_t buffer_count;
    const tile_param_spec *buffers;
    const int64_t *regions; // of each buffer; those of one region share its memory
    // The regions of the plan come first, then the prepare steps' workspace, then the others'.
    int64_t plan_regions;
    int64_t prepare_regions;
    int64_t call_regions;
} tile_sequence;

enum {
    TILE_WORKSPACE_SLOT = 0, // of scratch: a graph's, which its steps leave alone
};

TILE_API tile_status tile_sequence_check(tile_context *context, const tile_arg *args);
TILE_API tile_status tile_sequence_run(tile_context *context, const tile_arg *args);
// `args` are the weights alone, and then all the others.
TILE_API tile_status tile_sequence_prepare(tile_stream *stream, const tile_sequence *sequence,
                                           const tile_arg *args, tile_plan **plan);
TILE_API tile_status tile_sequence_launch(tile_stream *stream, const tile_sequence *sequence,
                                          const tile_arg *args, const tile_plan *plan);

// Of one kernel's versions for several CPUs, the first that this one runs, or else the last. A null
// ends the list.
TILE_API const tile_kernel *tile_kernel_choose(const tile_kernel *const *versions);

// Checks `args` (one for each parameter) against the signature and runs the kernel.
TILE_API tile_status tile_launch(tile_stream *stream, const tile_kernel *kernel,
                                 const tile_arg *args);

#endif
