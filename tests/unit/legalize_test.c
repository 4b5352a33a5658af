#include "compiler/ir/build.h"
#include "compiler/npu/legalize/legalize.h"
#include "tests/unit/legality.h"
#include "tests/unit/seeded_run.h"

#include <criterion/criterion.h>

enum {
    SIDE = 64 // of the square of operands for a binary map
};

static Context context;

// Bit n of `scalars` makes operand n a scalar. A binary map meets every pair of samples.
static Kernel *map_kernel(Op op, Type from, Type to, Rounding rounding, unsigned scalars) {
    Builder b = ir_builder(&context, "map", (Span){0});
    int arity = op_table[op].arity;
    Value *zero = ir_int(&b, 0);
    Value *one = ir_int(&b, 1);
    Shape whole = {2, {ir_int(&b, arity > 1 ? SIDE : 1), ir_int(&b, arity > 1 ? SIDE : 1000)}};
    int by_row = arity == 1 ? -1 : arity - 1 - (int)(scalars >> (arity - 2) & 1);
    Value *args[3];
    for (int i = 0; i < arity; i++) {
        bool is_mask = op == OP_SELECT && i == 0;
        const char *name = i == by_row ? "by_row" : "by_column";
        args[i] = ir_tensor_param(&b, is_mask ? "mask" : name, is_mask ? TYPE_BOOL : from, &whole,
                                  TILE_PARAM_IN);
    }
    Value *out = ir_tensor_param(&b, "out", to, &whole, TILE_PARAM_OUT);
    bool has_tile = scalars != (1U << arity) - 1;
    Shape part = has_tile ? (Shape){1, {whole.dims[1]}} : (Shape){0};
    Access element = {2, {{.offset = ir_begin_for(&b, zero, whole.dims[0], one, false)}}};
    element.at[1].offset = ir_begin_for(&b, zero, has_tile ? one : whole.dims[1], one, false);
    Access row = element;
    row.at[1].steps[0] = one;
    for (int i = 0; i < arity; i++)
        args[i] = scalars >> i & 1 ? ir_load(&b, args[i], &(Shape){0}, &element)
                                   : ir_load(&b, args[i], &part, &row);
    ir_store(&b, out, &part, &row, ir_map(&b, op, to, rounding, args));
    ir_end(&b);
    ir_end(&b);
    return b.kernel;
}

static void check_map(Op op, Type from, Type to, Rounding rounding) {
    int ulps = from == TYPE_F32 ? 4 : 1;
    unsigned forms = (1U << op_table[op].arity) - !op_is_maths(op);
    for (unsigned scalars = 0; scalars < forms; scalars++) {
        char label[80];
        snprintf(label, sizeof label, "%s from %s to %s, %s, scalars %u", op_table[op].name,
                 type_name(from), type_name(to), rounding_names[rounding], scalars);
        check_legalized(&context, map_kernel(op, from, to, rounding, scalars), label,
                        op_is_maths(op) ? ulps : 0);
    }
}

Test(legalize, every_map_of_every_type) {
    for (Op op = 0; op < OP_CAST; op++)
        for (Type type = 0; type <= TYPE_F32; type++)
            if (type_is(type, op_table[op].operand_kinds))
                check_map(op, type, op_table[op].result == RESULT_BOOL ? TYPE_BOOL : type, 0);
}

Test(legalize, every_cast_and_bitcast) {
    for (Type from = 0; from <= TYPE_F32; from++) {
        for (Type to = 0; to <= TYPE_F32; to++) {
            bool rounds = type_is(from, KIND_FLOAT) && type_is(to, KIND_INTEGER);
            for (Rounding rounding = 0; rounding < (rounds ? ROUNDING_COUNT : 1); rounding++)
                check_map(OP_CAST, from, to, rounding);
            if (from != TYPE_BOOL && to != TYPE_BOOL && type_bytes(from) == type_bytes(to))
                check_map(OP_BITCAST, from, to, 0);
        }
    }
}

// Reduces each window of `length` samples.
static void check_reduction(Op op, Op combine, Type type, int length) {
    Builder b = ir_builder(&context, "reduce", (Span){0});
    Value *one = ir_int(&b, 1);
    Shape windows = {2, {ir_int(&b, 100), ir_int(&b, length)}};
    Value *x = ir_tensor_param(&b, "x", type, &(Shape){1, {ir_int(&b, 200)}}, TILE_PARAM_IN);
    Value *out = ir_tensor_param(&b, "out", op == OP_REDUCE ? type : TYPE_I64,
                                 &(Shape){1, {windows.dims[0]}}, TILE_PARAM_OUT);
    Value *tile = ir_load(&b, x, &windows, &(Access){1, {{ir_int(&b, 0), {one, one}}}});
    ir_store_whole(&b, out,
                   op == OP_REDUCE ? ir_reduce(&b, combine, tile, 2)
                                   : ir_arg_reduce(&b, combine, tile, 1));
    char label[80];
    snprintf(label, sizeof label, "%s %s of %d %s", op_table[op].name, op_table[combine].name,
             length, type_name(type));
    check_legalized(&context, b.kernel, label, combine == OP_ADD && type != TYPE_F32);
}

Test(legalize, every_reduction) {
    static const int lengths[] = {0, 1, 3, 100};
    static const Op combines[] = {OP_MIN, OP_MAX, OP_ADD, OP_MUL};
    for (Type type = 0; type <= TYPE_F32; type++) {
        for (int i = 0; i < COUNT_OF(lengths); i++) {
            for (int j = 0; j < (type == TYPE_BOOL ? 2 : COUNT_OF(combines)); j++) {
                check_reduction(OP_REDUCE, combines[j], type, lengths[i]);
                if (j < 2 && lengths[i] > 0)
                    check_reduction(OP_ARG_REDUCE, combines[j], type, lengths[i]);
            }
        }
    }
}

static Cost check_expression(const char *from, const char *expression, int ulps) {
    char text[512];
    snprintf(text, sizeof text,
             "kernel k(x: %s[64, 64], by_row: i32[64, 64], far: i64 = 9223372036854775800, "
             "out y: f32[64, 64]) { let j = arange(64); for i in 0..64 { "
             "let v = x[i, :]; let n = by_row[i, 0]; y[i, :] = f32(%s); } }",
             from, expression);
    return check_legalized(&context, kernel_from_text(&context, text), expression, ulps);
}

Test(legalize, common_paths_are_short) {
    static const struct {
        const char *type;
        const char *expression;
        int maps; // with the cast to f32
        int ulps;
    } paths[] = {
        {"bf16", "v", 1, 0},
        {"f32", "f16(v)", 2, 0},
        {"bf16", "v * v", 4, 0},
        {"bf16", "clip(v, -1.0, 0.1)", 3, 0},
        {"u32", "v / 8", 7, 0},
        {"i32", "v / 8", 5, 0},
        {"i32", "v % 1024", 6, 0},
        {"f32", "v - 1.0", 1, 0},
        {"f32", "v / 4.0", 1, 0},
        {"f32", "cast(v, i8, rint)", 3, 0},
        {"f32", "i32(floor(v))", 2, 0},
        {"f32", "i8(clip(rint(v), -100.0, 100.0))", 6, 0},
        {"f32", "where(v != 1.0, v, 0.0)", 2, 0},
        {"f32", "pow(v, 3.0)", 2, 2},
        {"f32", "pow(2.0, rint(v))", 32, 0},
        {"f32", "sigmoid(v)", 4, 3},
        {"f32", "1.0 + tanh(maximum(v, -0.5))", 5, 4},
        {"f32", "erf(maximum(v, -0.5)) + 1.0", 18, 4},
    };
    for (int i = 0; i < COUNT_OF(paths); i++) {
        Cost cost = check_expression(paths[i].type, paths[i].expression, paths[i].ulps);
        cr_expect_eq(cost.vector_maps, paths[i].maps, "%s takes %d", paths[i].expression,
                     cost.vector_maps);
        cr_expect_eq(cost.scalar_loops, 0, "%s", paths[i].expression);
    }
}

Test(legalize, index_arithmetic_stays_on_the_vector_unit) {
    static const char *const expressions[] = {
        "j * -2",
        "j + i64(n) * 1000",
        "f16(j * 1025 + i)",
        "bf16(j * 1025 + i)",
        "j <= i",
        "i64(n) - j > i64(n) - 9",
        "far > j + i",
        "j != -far",
        "2 * j + i == 63 - j",
        "(j - i) / 3",
        "(j - 30) % (i - 30)",
        "(j + i * 123456789) / 7",
        "(i * 123456789 + j + 5) % (i - 3)",
        "abs(j - i)",
        "(j - i) >> 1",
        "(j << 3) ^ i",
        "where(j < i, j * j, -j) & 21",
        "minimum(j, i) >= 7",
        "i32(j * far + 1)",
        "u8(j * 9 - i)",
        "v == i",
        "v < far",
        "i64(n) * 2 >= v",
        "v > j",
        "bool(j - i)",
        "j + sum(v > 0)",
        "max(j - i) + j * 0",
        "argmin(abs(j - i)) == j",
    };
    for (int i = 0; i < COUNT_OF(expressions); i++)
        cr_expect_eq(check_expression("i32", expressions[i], 0).scalar_loops, 0, "%s",
                     expressions[i]);
}

Test(legalize, index_arithmetic_that_may_wrap_keeps_its_meaning) {
    static const char *const expressions[] = {
        "j + far",
        "j + far > 0",
        "(j + far) % 3",
        "(j + i64(n)) / 3",
        "u32(v) % 2147483648",
        "v / 1073741824",
        "v % 1",
        "i64(v) * j",
        "abs(i64(v))",
        "i64(v) / -1",
        "-i64(v) < 0",
        "bool(j << 32)",
        "bool(j * 4294967296)",
        "u32(j - i) / 3",
        "i64(u32(j - i)) > 5",
        "i8(j * 4) / i8(-1)",
        "bf16(j + i64(n))",
    };
    for (int i = 0; i < COUNT_OF(expressions); i++)
        check_expression("i32", expressions[i], 0);
}

Test(legalize, a_row_is_converted_before_it_is_broadcast) {
    const char *text = "kernel k(x: bf16[8, 64], w: bf16[64], out y: bf16[8, 64]) { y = x / w; }";
    int rows = 0;
    FOR_EACH_VALUE (value, legalize_for_a2(&context, kernel_from_text(&context, text))->body)
        rows += value->op == OP_CAST && value->shape.rank == 1;
    cr_expect_eq(rows, 1);
    cr_expect_eq(check_legalized(&context, kernel_from_text(&context, text), text, 0).vector_maps,
                 4);
}

static int count_wide_tiles(const Kernel *kernel) {
    int count = 0;
    FOR_EACH_VALUE (value, kernel->body)
        count +=
            value->type == TYPE_I64 && value->shape.rank == 2 && !ir_is(value->shape.dims[1], 1);
    return count;
}

Test(legalize, a_mask_from_i64_lengths_has_no_i64_tile) {
    static const char *const masks[] = {"j + 100 < n[:, None]", "n[:, None] == j - 3"};
    for (int i = 0; i < COUNT_OF(masks); i++) {
        char text[200];
        snprintf(text, sizeof text,
                 "kernel k(n: i64[64], out y: bool[64, 64]) { let j = arange(64); y = %s; }",
                 masks[i]);
        const Kernel *kernel = kernel_from_text(&context, text);
        cr_expect_eq(count_wide_tiles(legalize_for_a2(&context, kernel)), 0, "%s", masks[i]);
        check_legalized(&context, kernel, masks[i], 0);
    }
}

static const char *random_index(uint64_t *state, int depth) {
    static const char *const leaves[] = {
        "j", "j", "j", "i", "(i - 40)", "(i * 100003)", "far", "i64(n)", "i64(v)", "i64(i16(v))",
    };
    static const char *const forms[][3] = {
        {"(", " + ", ")"},
        {"(", " + ", ")"},
        {"(", " - ", ")"},
        {"(", " * ", ")"},
        {"(", " / ", ")"},
        {"(", " % ", ")"},
        {"(", " & ", ")"},
        {"(", " ^ ", ")"},
        {"(", " << ", ")"},
        {"(", " >> ", ")"},
        {"minimum(", ", ", ")"},
        {"i64(", " < ", ")"},
        {"i64(", " == ", ")"},
        {"where(v > 2, ", ", ", ")"},
        {"abs(", " - ", ")"},
        {"i64(u8(", ") - u8(", "))"},
        {"i64(i32(", ") * i32(", "))"},
        {"i64(u32(", ") / u32(", "))"},
        {"(sum(j + ", ") + ", ")"},
        {"(max(j * ", ") - ", ")"},
    };
    if (depth == 0 || random_below(state, 5) == 0)
        return leaves[random_below(state, COUNT_OF(leaves))];
    const char *const *form = forms[random_below(state, COUNT_OF(forms))];
    const char *first = random_index(state, depth - 1);
    return arena_printf(&context.arena, "%s%s%s%s%s", form[0], first, form[1],
                        random_index(state, depth - 1), form[2]);
}

Test(legalize, random_index_arithmetic) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t state = seed * seed;
        char expression[300];
        snprintf(expression, sizeof expression, "%s", random_index(&state, 3));
        check_expression("i32", expression, 0);
    }
}
