#include "tests/unit/legality.h"

#include "compiler/ir/verify.h"
#include "compiler/npu/legalize/legalize.h"
#include "compiler/ref/ref.h"
#include "tests/unit/seeded_run.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#define T(id) (1U << TYPE_##id)

enum {
    FLOATS = T(F16) | T(F32),
    ARITHMETIC = FLOATS | T(I16) | T(I32),
    WORDS = T(I16) | T(U16) | T(I32) | T(U32),
    EVERY_TYPE = (1U << TYPE_NONE) - 1,
};

// The table of legalize.h.
static const unsigned vector_types[OP_COUNT] = {
    [OP_ADD... OP_MUL] = ARITHMETIC,
    [OP_DIV] = FLOATS,
    [OP_ABS] = FLOATS,
    [OP_MIN... OP_MAX] = ARITHMETIC,
    [OP_AND... OP_OR] = WORDS | T(BOOL),
    [OP_NOT] = WORDS | T(BOOL),
    [OP_SHL] = T(U16) | T(U32),
    [OP_SHR] = WORDS,
    [OP_EQ] = FLOATS | T(I32),
    [OP_LT... OP_SELECT] = FLOATS,
    [OP_FLOOR... OP_TRUNC] = T(F32),
    [OP_SQRT] = FLOATS,
    [OP_EXP... OP_LOG] = FLOATS,
    [OP_BITCAST] = EVERY_TYPE,
};

static const unsigned vector_casts[TYPE_NONE] = {
    [TYPE_F32] = T(F16) | T(BF16) | T(I8) | T(U8) | T(I16) | T(I32) | T(I64),
    [TYPE_F16] = T(F32) | T(I8) | T(U8) | T(I16) | T(I32),
    [TYPE_BF16] = T(F32) | T(I32),
    [TYPE_I8] = T(F16),
    [TYPE_U8] = T(F16),
    [TYPE_I16] = FLOATS,
    [TYPE_I32] = T(F32) | T(I16) | T(I64),
    [TYPE_I64] = T(F32),
};

static bool is_tile(const Value *value) {
    return value->shape.rank > 0;
}

static bool is_vector_map(const Value *map) {
    const Value *last = map->args[map->arg_count - 1];
    if (map->op == OP_CAST)
        return vector_casts[last->type] >> map->type & 1 ||
               (last->op == OP_IOTA && map->type == TYPE_I32);
    bool placed = map->op == OP_DIV || map->op == OP_SELECT || is_tile(map->args[0]);
    if (map->op == OP_SUB || map->op == OP_SHL || map->op == OP_SHR)
        placed &= is_tile(last) == (map->op == OP_SUB);
    return placed && vector_types[map->op] >> last->type & 1;
}

static bool is_for_scalar_loop(const Value *map) {
    const Value *last = map->args[map->arg_count - 1];
    if (map->op == OP_CAST)
        return last->type == TYPE_I64 ? map->type == TYPE_I32 || map->type == TYPE_BF16
                                      : last->type == TYPE_U32 && map->type == TYPE_I64;
    if (map->op == OP_SHL || map->op == OP_SHR)
        return last->type == TYPE_I64 || is_tile(last);
    if (map->op == OP_DIV || map->op == OP_MOD)
        return type_is(last->type, KIND_FLOAT) ? map->op == OP_MOD : type_bytes(last->type) >= 4;
    return last->type == TYPE_I64;
}

static void check_block(const Block *block, const char *label, Cost *cost) {
    FOR_EACH_VALUE (value, block) {
        Op op = value->op;
        bool legal = true;
        if (op_is_map(op) && is_tile(value)) {
            legal = is_vector_map(value) || is_for_scalar_loop(value);
            cost->vector_maps += is_vector_map(value) && op != OP_BITCAST;
            cost->scalar_loops += !is_vector_map(value);
        } else if (op_is_maths(op)) {
            legal = (op == OP_EXP || op == OP_LOG) && value->type == TYPE_F32;
        } else if ((op == OP_REDUCE || op == OP_ARG_REDUCE) && value->combine != OP_MUL) {
            legal = (FLOATS | T(I32) | T(I64)) >> value->args[0]->type & 1;
            cost->scalar_loops += !type_is(value->args[0]->type, KIND_FLOAT);
        }
        if (!legal)
            cr_assert_fail("%s: `%s` giving %s is left", label, op_table[op].name,
                           type_name(value->type));
        if (value->body)
            check_block(value->body, label, cost);
        if (value->otherwise)
            check_block(value->otherwise, label, cost);
    }
}

// Every edge that some type has, as the nearest value of this one, and then seeded bit patterns.
static Scalar sample(Type type, int64_t index) {
    static const double edges[] = {
        0,   1,   2,     3,     7,     8,      16,     32,       127,
        128, 255, 32767, 32768, 65535, 0x1p31, 0x1p32, INFINITY, 0x1p24 + 0x1p16 + 1,
    };
    static const double float_edges[] = {0.5, 2.5, 126.51, 1e-40, 6e-8, 95, NAN};
    double sign = index % 2 ? -1 : 1;
    int64_t at = index / 2;
    bool is_float = type_is(type, KIND_FLOAT);
    if (at < COUNT_OF(edges) && !is_float && sign < 0 && isfinite(edges[at]))
        return scalar_from_int(type, -(int64_t)edges[at]);
    if (at < COUNT_OF(edges))
        return scalar_from_double(type, sign * edges[at]);
    if (at - COUNT_OF(edges) < COUNT_OF(float_edges) && is_float)
        return scalar_from_double(type, sign * float_edges[at - COUNT_OF(edges)]);
    uint64_t state = (uint64_t)index * (uint64_t)index;
    uint64_t bits = 0;
    for (int part = 0; part < 4; part++)
        bits = bits << 16 | random_below(&state, 1 << 16);
    if (is_float && at % 2) // most patterns are huge or tiny
        return scalar_from_double(type, ldexp((double)(int32_t)bits, (int)(bits >> 60) - 32));
    return scalar_from_bits(type, type == TYPE_BOOL ? bits & 1 : bits);
}

static Tensor *run(Context *context, const Kernel *kernel) {
    Tensor *tensors = ARENA_ARRAY(&context->arena, Tensor, kernel->params.count);
    DLTensor descriptors[TILE_MAX_PARAMS];
    tile_arg args[TILE_MAX_PARAMS];
    const tile_kernel *launchable = ref_kernel(context, kernel);
    for (int i = 0; i < kernel->params.count; i++) {
        const Value *param = kernel->params.items[i].value;
        args[i] = launchable->signature.params[i].default_value;
        if (param->op != OP_TENSOR)
            continue;
        Tensor *tensor = &tensors[i];
        *tensor = (Tensor){.type = param->type, .rank = param->shape.rank};
        for (int axis = 0; axis < tensor->rank; axis++)
            tensor->shape[axis] = param->shape.dims[axis]->constant.i;
        tensor->data = arena_alloc(&context->arena, tensor_bytes(tensor) + 1, 1);
        int64_t width = tensor->shape[tensor->rank - 1];
        int64_t count = kernel->params.items[i].role == TILE_PARAM_IN ? tensor_count(tensor) : 0;
        bool by_row = strcmp(param->name, "by_row") == 0;
        bool is_mask = strcmp(param->name, "mask") == 0;
        for (int64_t at = 0; at < count; at++)
            scalar_store(param->type, tensor->data, at,
                         sample(param->type, is_mask ? at : (by_row ? at / width : at % width)));
        descriptors[i] = tensor_descriptor(tensor);
        args[i].tensor = &descriptors[i];
    }
    cr_assert_eq(tile_launch(NULL, launchable, args), TILE_OK, "%s", tile_last_error());
    return tensors;
}

// With `ulps`, finite floats may be that many steps apart; a zero still has its sign.
static bool agree(Type type, Scalar expected, Scalar actual, int ulps) {
    int64_t apart = (int64_t)(scalar_to_bits(type, expected) - scalar_to_bits(type, actual));
    if (!type_is(type, KIND_FLOAT))
        return apart == 0;
    if (isnan(expected.f) || isnan(actual.f))
        return isnan(expected.f) && isnan(actual.f);
    return llabs(apart) <= (isinf(expected.f) ? 0 : ulps);
}

Cost check_legalized(Context *context, const Kernel *kernel, const char *label, int ulps) {
    cr_assert(kernel && ir_verify(context, kernel, "test"), "%s: %s", label,
              context->diagnostics.count ? context->diagnostics.items[0].message : "");
    const Kernel *legal = legalize_for_a2(context, kernel);
    cr_assert(ir_verify(context, legal, "legalize"), "%s", label);
    Cost cost = {0};
    check_block(legal->body, label, &cost);
    const Tensor *expected = &run(context, kernel)[kernel->params.count - 1];
    const Tensor *actual = &run(context, legal)[kernel->params.count - 1];
    Type type = expected->type;
    for (int64_t at = 0, count = tensor_count(expected); at < count; at++) {
        Scalar wanted = scalar_load(type, expected->data, at);
        Scalar got = scalar_load(type, actual->data, at);
        if (!agree(type, wanted, got, ulps)) {
            cr_expect_fail("%s: element %d is %s, not %s", label, (int)at,
                           scalar_text(type, got).text, scalar_text(type, wanted).text);
            break;
        }
    }
    arena_release(&context->arena);
    *context = (Context){0};
    return cost;
}
