#include "compiler/ir/fold.h"
#include "tests/unit/each_kernel.h"
#include "tests/unit/seeded_run.h"
#include "tests/unit/tiling_promises.h"

#include <criterion/criterion.h>
#include <string.h>

Test(tiling, keeps_the_results_of_the_examples) {
    expect_no_fault(EXAMPLE_KERNELS, tiling_fault, is_brief() ? 4 : 10);
}

Test(tiling, keeps_the_results_of_every_kind_of_statement) {
    expect_no_fault(TEST_KERNELS, tiling_fault, is_brief() ? 3 : 6);
}

// What one launch does, counted by following its loops with the dimensions filled in.
typedef struct {
    int64_t dims[2];
    int64_t loaded[4]; // elements, by parameter
    int64_t transfers;
    int64_t parallel_trips;
    int64_t *indices; // by id
} Traffic;

static int64_t evaluate(const Traffic *traffic, const Value *value) {
    if (value->op == OP_DIM)
        return traffic->dims[value->slot];
    if (value->op == OP_FOR)
        return traffic->indices[value->id];
    if (value->op == OP_CONST)
        return value->constant.i;
    Scalar args[3] = {0};
    for (int i = 0; i < value->arg_count; i++)
        args[i].i = evaluate(traffic, value->args[i]);
    return fold_map(value->op, value->args[value->arg_count - 1]->type, value->type, 0, args).i;
}

static void follow(Traffic *traffic, const Block *block) {
    FOR_EACH_VALUE (value, block) {
        Value *const *args = value->args;
        if (value->op == OP_IF) {
            const Block *taken = evaluate(traffic, args[0]) ? value->body : value->otherwise;
            if (taken)
                follow(traffic, taken);
        } else if (value->op == OP_FOR) {
            int64_t *index = &traffic->indices[value->id];
            for (*index = evaluate(traffic, args[0]); *index < evaluate(traffic, args[1]);
                 *index += evaluate(traffic, args[2])) {
                traffic->parallel_trips += value->parallel;
                follow(traffic, value->body);
            }
        } else if (value->op == OP_LOAD && args[0]->op == OP_TENSOR) {
            int64_t count = 1;
            for (int axis = 0; axis < value->shape.rank; axis++)
                count *= evaluate(traffic, value->shape.dims[axis]);
            traffic->loaded[args[0]->slot] += count;
            traffic->transfers += access_is_gather(value->access) ? count : 1;
        }
    }
}

static const TilingOptions chip = {.tile_elements = 4096, .cores = 48, .row_elements = 6144};

static Traffic traffic_of(const char *text, int64_t rows, int64_t columns) {
    Context context = {0};
    const Kernel *kernel = kernel_from_text(&context, text);
    cr_assert(kernel);
    kernel = cut_into_tiles(&context, kernel, &chip);
    cr_assert(kernel);
    Traffic traffic = {.dims = {rows, columns},
                       .indices = ARENA_ARRAY(&context.arena, int64_t, kernel->value_count)};
    follow(&traffic, kernel->body);
    arena_release(&context.arena);
    return traffic;
}

#define KERNEL(clause, body)                                                                       \
    "kernel k(x: f32[M, N], w: f32[N], out y: f32[M, N]) " clause " {" body "}"

Test(tiling, gives_each_core_as_many_tiles_of_an_element_wise_statement) {
    const char *text = KERNEL("", "y = x + 1.0;");
    // Full tiles would number 252: six for some cores and five for the others.
    cr_expect_eq(traffic_of(text, 48 * 21, 1024).parallel_trips, 6 * chip.cores);
    cr_expect_eq(traffic_of(text, 48 * 6 * 800, 4).parallel_trips, 5 * chip.cores);
    cr_expect_eq(traffic_of(text, 10, 10).parallel_trips, 1);
}

Test(tiling, reads_weights_and_rows_that_fit_once) {
    const char *const texts[] = {
        KERNEL("", "y = x * rsqrt(mean(x * x, axis = 1, keepdims = true)) * w;"),
        KERNEL("", "parallel i in 0..M { var e = x[i, :] * w; e = exp(e - max(e));"
                   "y[i, :] = e / sum(e); }"),
        KERNEL("requires N <= 4096",
               "parallel i in 0..M { if i >= 0 && M != 7 { y[i, :] = x[i, :] * w; } }"),
    };
    for (int i = 0; i < COUNT_OF(texts); i++)
        for (int64_t columns = 1; columns <= 4096; columns *= 8) {
            Traffic traffic = traffic_of(texts[i], 500, columns);
            cr_expect_eq(traffic.loaded[0], 500 * columns, "%s", texts[i]);
            cr_expect_eq(traffic.loaded[1], columns, "%s", texts[i]);
        }
}

Test(tiling, puts_many_short_rows_in_a_tile) {
    const char *text = KERNEL("", "parallel i in 0..M { y[i, :] = x[i, :] - max(x[i, :]); }");
    cr_expect_eq(traffic_of(text, 48 * 128, 128).transfers, 48 * 128 / (4096 / 128));
}

Test(tiling, fills_tiles_with_rows_of_a_run_time_width) {
    const char *text = KERNEL("", "parallel i in 0..M { y[i, :] = x[i, :] - max(x[i, :]); }");
    cr_expect_eq(traffic_of(text, 48 * 60, 640).transfers, 48 * 60 / (4096 / 640));
}

Test(tiling, reads_a_long_row_once_if_it_may_have_a_tile_to_itself) {
    const char *text = KERNEL("", "parallel i in 0..M { y[i, :] = x[i, :] - max(x[i, :]); }");
    cr_expect_eq(traffic_of(text, 1, chip.row_elements).loaded[0], chip.row_elements);
    cr_expect_eq(traffic_of(text, 1, chip.row_elements + 1).loaded[0], 2 * (chip.row_elements + 1));
}

Test(tiling, reads_a_reshaped_tensor_in_long_runs) {
    const char *text = "kernel k(x: f32[M, N], out y: i64[1]) { y[0] = argmax(x); }";
    cr_expect_eq(traffic_of(text, 4096, 3).transfers, 3);
}

Test(tiling, carries_a_running_sum_through_flattened_axes) {
    const char *const texts[] = {
        "kernel k(x: i32[M, N], out y: i32[M * N]) { y = cumsum(x); }",
        "kernel k(x: i32[M, N], out y: i32[M, N]) { y = reshape(cumsum(x), M, N); }",
        "kernel k(x: i32[M, N], out y: i32[M * N]) { y = cumsum(transpose(x)); }",
    };
    for (int i = 0; i < COUNT_OF(texts); i++)
        cr_expect_eq(traffic_of(texts[i], 300, 70).loaded[0], 300 * 70, "%s", texts[i]);
}

Test(tiling, keeps_a_bounded_reduction_that_every_row_needs) {
    const char *text = KERNEL("requires N <= 4096", "y = x - max(x, axis = 0, keepdims = true) -"
                                                    "max(x, axis = 1, keepdims = true);");
    cr_expect_eq(traffic_of(text, 500, 4000).loaded[0], 2 * 500 * 4000);
}

// The kernel's body is `first`, then `repeated` so many times, then a store of `v`.
static void expect_refusal(const char *first, const char *repeated, int times, const char *reason) {
    Context context = {0};
    const char *body = first;
    for (int i = 0; i < times; i++)
        body = arena_printf(&context.arena, "%s\n%s", body, repeated);
    const Kernel *kernel = kernel_from_text(
        &context, arena_printf(&context.arena, "kernel k(inout x: f32[N, N]) { %s x = v; }", body));
    cr_assert(kernel);
    cr_assert_null(cut_into_tiles(&context, kernel, &chip));
    const Diagnostic *error = &context.diagnostics.items[0];
    cr_expect(error->span.source && strstr(error->message, reason), "%s", error->message);
    arena_release(&context.arena);
}

Test(tiling, names_the_bound_that_a_tile_lacks) {
    expect_refusal("let v = transpose(x);", "", 0,
                   "add `requires N <= 64`, or copy them to another tensor first");
    expect_refusal("var s = 1; while s < N { x[0, s:] += x[0, :N - s]; s *= 2; } let v = 0.0;", "",
                   0, "no bound; limit what the size is computed from");
    expect_refusal(
        "let u = minimum(N, N / 2 + 7); x[0, :u] = x[0, u - 1 - arange(u)]; let v = 0.0;", "", 0,
        "add `requires minimum(N, N / 2 + 7) <= 4096`");
    expect_refusal("var v = x[0, :]; for i in 0..N { v *= x[i, :]; }", "", 0,
                   "'v' is a variable, so f32[N] must stay on chip, but its size has no bound; add "
                   "`requires N <= 4096`");
}

Test(tiling, refuses_statements_past_its_limits) {
    expect_refusal("var v = x[0, :];", "v = abs(abs(abs(abs(v * 2.0) - 1.0)));", 400, "chain");
    expect_refusal("var v = f32(arange(N)[:, None] * arange(N));",
                   "v /= sum(v, axis = 1, keepdims = true); v /= sum(v, axis = 0);", 12,
                   "too many reductions");
}
