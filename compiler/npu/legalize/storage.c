#include "compiler/npu/legalize/storage.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/minifloat.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/walk.h"
#include "compiler/npu/legalize/legalizer.h"

#include <math.h>

enum {
    F16_BIAS = 15,
    HALF_OF_LOWEST_NORMAL = 1 << (F32_FRACTION_BITS - 1), // the bits of 2^-127
    TOP_NIBBLE = 12,
};

bool check_storage_types(Context *context, const Kernel *kernel) {
    for (int i = 0; i < kernel->params.count; i++) {
        const Param *param = &kernel->params.items[i];
        const Value *value = param->value;
        if (param->role == TILE_PARAM_SCALAR && type_is(value->type, KIND_STORAGE))
            diag_error(context, value->span, "a2 takes no scalar of %s; pass '%s' as %s",
                       type_name(value->type), value->name, value->type == TYPE_I4 ? "i8" : "f32");
        else if (kernel->per_block && ir_is_packed(value) && param->role != TILE_PARAM_IN)
            diag_error(context, value->span,
                       "on a2 a `per_block` kernel cannot write %s, since two cores might share a "
                       "byte; pack '%s' as u8",
                       type_name(value->type), value->name);
        else
            continue;
        return false;
    }
    return true;
}

static Type carrier_of(Type type) {
    return type_is_packed(type) ? TYPE_I16 : type_is(type, KIND_STORAGE) ? TYPE_U8 : type;
}

static Value *as(Builder *b, Value *x, Type type) {
    return ir_cast(b, x, type, ROUND_TRUNC);
}

// An f16 whose exponent and fraction are a minifloat's differs from it only in the bias.
static Value *from_f16_fields(Builder *b, Value *fields, Type from) {
    Value *value = ir_bitcast(b, fields, TYPE_F16);
    int scale = 1 << (F16_BIAS - minifloat_of(from)->bias);
    return scale == 1 ? value : ir_with(b, OP_MUL, value, scale);
}

// The carry out of a code of all ones becomes the f16's top exponent bit, which makes a NaN.
static Value *decode_f8e4m3(Builder *b, Value *codes) {
    Value *fields = ir_with(b, OP_SHL, as(b, ir_bitcast(b, codes, TYPE_I8), TYPE_I16), 7);
    Value *carry =
        ir_with(b, OP_AND, ir_with(b, OP_ADD, ir_with(b, OP_AND, fields, 0x3F80), 0x80), 0x4000);
    return from_f16_fields(b, ir_binary(b, OP_OR, ir_with(b, OP_AND, fields, ~0x4000), carry),
                           TYPE_F8E4M3);
}

static Value *decode_f8e8m0(Builder *b, Value *codes) {
    Value *bits = ir_with(b, OP_SHL, as(b, codes, TYPE_I32), F32_FRACTION_BITS);
    Value *power = ir_bitcast(b, ir_with(b, OP_MAX, bits, HALF_OF_LOWEST_NORMAL), TYPE_F32);
    return ir_select(b, ir_with(b, OP_LT, power, INFINITY), power, ir_number(b, TYPE_F32, NAN));
}

// To some type that holds the values exactly.
static Value *decode(Builder *b, Value *codes, Type from) {
    switch (from) {
    case TYPE_I4:
        return ir_with(b, OP_SHR, ir_with(b, OP_SHL, codes, TOP_NIBBLE), TOP_NIBBLE);
    case TYPE_F4E2M1:
        codes = ir_with(b, OP_SHR, ir_with(b, OP_SHL, codes, TOP_NIBBLE), 3);
        return from_f16_fields(b, ir_with(b, OP_AND, codes, ~0x7000), from);
    case TYPE_F8E4M3:
        return decode_f8e4m3(b, codes);
    case TYPE_F8E5M2:
        return from_f16_fields(b, ir_with(b, OP_SHL, as(b, codes, TYPE_I16), 8), from);
    case TYPE_F8E8M0:
        return decode_f8e8m0(b, codes);
    default:
        return codes;
    }
}

static Value *encode_exponent(Builder *b, Value *x, const Minifloat *format) {
    Value *bits = ir_bitcast(b, ir_with(b, OP_MIN, x, format->highest), TYPE_I32);
    Value *code =
        ir_with(b, OP_SHR, ir_with(b, OP_ADD, bits, HALF_OF_LOWEST_NORMAL), F32_FRACTION_BITS);
    return ir_select(b, ir_with(b, OP_LT, x, 1.5 * format->lowest), ir_number(b, TYPE_I32, 0),
                     code);
}

// Adding a large enough power of two rounds the magnitude to the format's spacing, and leaves the
// count of steps in the low bits.
static Value *encode_magnitude(Builder *b, Value *x, const Minifloat *format) {
    int dropped = F32_FRACTION_BITS - format->fraction_bits;
    int lowest_normal = (F32_BIAS + 1 - format->bias) << F32_FRACTION_BITS;
    Value *magnitude = ir_with(b, OP_MIN, ir_unary(b, OP_ABS, x), format->highest);
    Value *power =
        ir_with(b, OP_AND, ir_bitcast(b, magnitude, TYPE_I32), 0xFF << F32_FRACTION_BITS);
    power = ir_with(b, OP_MAX, power, lowest_normal);
    Value *rounder =
        ir_bitcast(b, ir_with(b, OP_ADD, power, dropped << F32_FRACTION_BITS), TYPE_F32);
    Value *steps = ir_bitcast(b, ir_add(b, magnitude, rounder), TYPE_I32);
    return ir_add(b, steps, ir_with(b, OP_SHR, ir_with(b, OP_SUB, power, lowest_normal), dropped));
}

static Value *encode_float(Builder *b, Value *x, Type to) {
    const Minifloat *format = minifloat_of(to);
    if (to == TYPE_F8E8M0 && type_is(x->type, KIND_INTEGER) && type_bytes(x->type) >= 4) {
        x = ir_with(b, OP_MAX, x,
                    0); // with its third bit clear, an f32 cannot round it up to a tie
        x = ir_binary(b, OP_AND, x, ir_unary(b, OP_NOT, ir_with(b, OP_SHR, x, 2)));
    }
    x = as(b, x, TYPE_F32);
    Value *code = (format->sign ? encode_magnitude : encode_exponent)(b, x, format);
    code = ir_select(b, ir_binary(b, OP_EQ, x, x), code, ir_number(b, TYPE_I32, format->nan));
    Value *top = ir_with(b, OP_SHR, ir_bitcast(b, x, TYPE_I32), 32 - type_table[to].bits);
    return format->sign ? ir_add(b, code, ir_with(b, OP_AND, top, format->sign)) : code;
}

static Value *encode(Builder *b, Value *x, Type to, Rounding rounding) {
    if (minifloat_of(to))
        return as(b, encode_float(b, x, to), carrier_of(to));
    Value *converted = ir_cast(b, x, carrier_of(to), rounding);
    if (to != TYPE_I4 || !type_is(x->type, KIND_FLOAT))
        return converted;
    return ir_with(b, OP_MAX, ir_with(b, OP_MIN, converted, (double)type_max(to)),
                   (double)type_min(to));
}

static Value *carried(Rewriter *rewriter, const Value *old) {
    Builder *b = &rewriter->builder;
    Type carrier = carrier_of(old->type);
    Value retyped = *old;
    retyped.type = carrier;
    if (old->op == OP_CAST)
        return encode(b, decode(b, rewrite_value(rewriter, old->args[0]), old->args[0]->type),
                      old->type, old->rounding);
    if (old->op == OP_STORE && ir_is_packed(old->args[0])) {
        Shape shape = rewrite_shape(rewriter, &old->shape);
        Access access = rewrite_access(rewriter, old->access);
        return ir_store(b, rewrite_value(rewriter, old->args[0]), &shape, &access,
                        ir_with(b, OP_AND, rewrite_value(rewriter, old->args[1]), 0xF));
    }
    if (carrier == old->type)
        return rewrite_copy(rewriter, old);
    if (old->op == OP_CONST)
        return ir_number(b, carrier, (double)scalar_to_bits(old->type, old->constant));
    if (old->op != OP_TENSOR || rewriter->old->params.items[old->slot].value != old)
        return rewrite_copy(rewriter, &retyped);
    Value *tensor = rewrite_copy(rewriter, old);
    tensor->type = carrier;
    return tensor;
}

static void carry_block(Rewriter *rewriter, const Block *block) {
    FOR_EACH_VALUE (old, block) {
        rewriter->builder.span = old->span;
        Value *value = carried(rewriter, old);
        if (value && !value->name)
            value->name = old->name;
        rewriter->replacements[old->id] = value;
    }
}

const Kernel *spell_out_storage_types(Context *context, const Kernel *kernel) {
    FOR_ALL_VALUES (value, kernel) {
        if (type_is(value->type, KIND_STORAGE))
            return rewrite_kernel(context, kernel, carry_block, NULL);
    }
    return kernel;
}
