#include "compiler/host/lanes/convert.h"

#include "compiler/host/lanes/minifloats.h"
#include "compiler/host/lanes/x86.h"

enum {
    F16_SHIFT = 13, // from an f16's fraction to an f32's
    F16_REBIAS = (127 - 15) << 23,
    F32_PRECISION = 24,
};

static Vec widen_f16_bitwise(Lanes *l, Vec x) {
    Vec code = vec_resize_int(l, x, 32, false);
    Vec magnitude = vec_mask(l, code, 0x7FFF);
    Vec rebias = vec_select(l, vec_test_int(l, magnitude, LLVMIntSGE, 0x7C00),
                            vec_int(code, 2 * F16_REBIAS), vec_int(code, F16_REBIAS));
    Vec normal = vec_as_float(l, vec_add(l, vec_shift_left(l, magnitude, F16_SHIFT), rebias));
    Vec subnormal = vec_mul(l, vec_to_float(l, magnitude, 32, true), vec_real(normal, 0x1p-24));
    Vec value = vec_select(l, vec_test_int(l, magnitude, LLVMIntSLT, 0x400), subnormal, normal);
    return vec_or(l, value, vec_shift_left(l, vec_mask(l, code, 0x8000), 16));
}

// Adds what makes dropping the low `count` bits round to nearest, ties to even.
static Vec bias_for_rounding(Lanes *l, Vec x, int count) {
    Vec bits = vec_as_int(l, x);
    Vec odd = vec_mask(l, vec_shift_right(l, bits, count), 1);
    return vec_add(l, vec_or(l, bits, odd), vec_int(bits, (1 << (count - 1)) - 1));
}

static Vec narrow_f16_bitwise(Lanes *l, Vec x) {
    Vec magnitude = vec_at_most(l, vec_abs(l, x), 0x1p16);
    Vec biased = bias_for_rounding(l, magnitude, F16_SHIFT);
    Vec normal = vec_shift_right(l, vec_sub(l, biased, vec_int(biased, F16_REBIAS)), F16_SHIFT);
    // Adding a half rounds to the spacing of the subnormals, and leaves the code in the low bits.
    Vec subnormal = vec_mask(l, vec_as_int(l, vec_add(l, magnitude, vec_real(x, 0.5))), 0x7FF);
    Vec code = vec_select(l, vec_test(l, magnitude, LLVMRealOLT, 0x1p-14), subnormal, normal);
    code = vec_select(l, vec_is_nan(l, x), vec_int(code, 0x7E00), code);
    code = vec_or(l, code, vec_mask(l, vec_shift_right(l, x, 16), 0x8000));
    return vec_resize_int(l, code, 16, false);
}

static Vec high_half(Lanes *l, Vec x) {
    return vec_resize_int(l, vec_shift_right(l, x, 16), 16, false);
}

static Vec narrow_bf16_bitwise(Lanes *l, Vec x) {
    // The fence keeps the choice of NaN beside the addition, where it is only a mask.
    Vec biased = vec_pass_nan(l, bias_for_rounding(l, x, 16), x);
    return high_half(l, vec_fence(l, vec_as_float(l, biased)));
}

static Vec narrow_bf16(Lanes *l, Vec x) {
    if (!l->cpu.has_avx512_bf16 || vec_count(x) < 8 || LLVMIsConstant(x))
        return narrow_bf16_bitwise(l, x);
    // The instruction flushes subnormals.
    Vec usual = vec_as_int(l, x86_apply(l, X86_CVTNEPS2BF16, x, NULL));
    Vec subnormal = x86_apply(l, X86_IS_SUBNORMAL, x, NULL);
    RarePath path = vec_begin_rare(l, vec_any(l, subnormal));
    Vec mended = vec_select(l, subnormal, convert_result(l, x, TYPE_BF16), usual);
    return vec_end_rare(l, path, usual, mended);
}

Vec convert_to_f32(Lanes *l, Vec x, Type from) {
    if (type_is(from, KIND_STORAGE))
        return minifloat_decode(l, x, from);
    if (from == TYPE_BF16)
        return vec_as_float(l, vec_shift_left(l, vec_resize_int(l, x, 32, false), 16));
    if (from != TYPE_F16)
        return x;
    if (!l->cpu.converts_f16)
        return widen_f16_bitwise(l, x);
    // Unfenced, LLVM redoes what follows in f16, lane by lane or through libm.
    return vec_fence(l, vec_resize_float(l, vec_as_float(l, x), 32));
}

Vec convert_from_f32(Lanes *l, Vec x, Type to) {
    if (type_is(to, KIND_STORAGE))
        return minifloat_encode(l, x, to);
    if (to == TYPE_BF16)
        return narrow_bf16(l, x);
    if (to != TYPE_F16)
        return x;
    if (!l->cpu.is_x86)
        return vec_as_int(l, vec_resize_float(l, vec_fence(l, x), 16));
    return l->cpu.converts_f16 ? x86_apply(l, X86_CVTPS2PH, x, NULL) : narrow_f16_bitwise(l, x);
}

// A NaN from such an instruction has an operand's payload or none, so rounding leaves it alone.
Vec convert_result(Lanes *l, Vec x, Type to) {
    return to == TYPE_BF16 ? high_half(l, bias_for_rounding(l, x, 16)) : convert_from_f32(l, x, to);
}

Vec convert_exact(Lanes *l, Vec x, Type to) {
    return to == TYPE_BF16 ? high_half(l, x) : convert_from_f32(l, x, to);
}

Vec convert_round(Lanes *l, Vec x, Rounding rounding) {
    static const char *const intrinsics[ROUNDING_COUNT] = {
        [ROUND_TRUNC] = "llvm.trunc", [ROUND_RINT] = "llvm.roundeven", [ROUND_FLOOR] = "llvm.floor",
        [ROUND_CEIL] = "llvm.ceil",   [ROUND_AWAY] = "llvm.round",
    };
    return vec_call(l, intrinsics[rounding], x);
}

// LLVM's conversion is poison out of range, but a select passes on only the lane that it picks.
static Vec saturate_portably(Lanes *l, Vec x, Type to, Rounding rounding) {
    if (rounding != ROUND_TRUNC)
        x = convert_round(l, x, rounding);
    Vec whole = vec_to_int(l, x, 8 * type_bytes(to), type_is(to, KIND_SIGNED));
    whole = vec_select(l, vec_test(l, x, LLVMRealOGT, (double)type_min(to)), whole,
                       vec_int(whole, type_min(to)));
    whole = vec_select(l, vec_test(l, x, LLVMRealOGE, (double)type_max(to)),
                       vec_int(whole, type_max(to)), whole);
    return vec_select(l, vec_is_nan(l, x), vec_int(whole, 0), whole);
}

static Vec x86_round_to_i32(Lanes *l, Vec x, Rounding rounding) {
    if (rounding == ROUND_RINT)
        return x86_apply(l, X86_CVTPS2DQ, x, NULL);
    if (rounding != ROUND_TRUNC)
        x = convert_round(l, x, rounding);
    return x86_apply(l, X86_CVTTPS2DQ, x, NULL);
}

static Vec saturate(Lanes *l, Vec x, Type to, Rounding rounding) {
    int bits = 8 * type_bytes(to);
    if (!l->cpu.is_x86 || to == TYPE_U32 || bits > 32)
        return saturate_portably(l, x, to, rounding);
    if (bits < 32) { // NaN survives the clamp and becomes 0x80000000, whose low bits are zero
        x = vec_at_least(l, vec_at_most(l, x, (double)type_max(to)), (double)type_min(to));
        return vec_resize_int(l, x86_round_to_i32(l, x, rounding), bits, false);
    }
    Vec whole = x86_round_to_i32(l, x, rounding);
    whole = vec_xor(l, whole, vec_resize_int(l, vec_test(l, x, LLVMRealOGE, 0x1p31), 32, true));
    return vec_select(l, vec_is_nan(l, x), vec_int(whole, 0), whole);
}

// Folds the low bits of a long integer into one sticky bit below bf16's rounding position. Its
// conversion to f32 is then exact, and only the step to bf16 rounds.
static Vec shorten_for_bf16(Lanes *l, Vec x, bool is_signed) {
    enum {
        KEPT = 9 // bf16's eight bits and the rounding bit
    };
    Vec magnitude = is_signed ? vec_abs(l, x) : x;
    for (int top = F32_PRECISION; top < 64 && top < vec_bits(x); top += F32_PRECISION - KEPT) {
        int64_t low = ((int64_t)1 << (top - KEPT)) - 1;
        Vec sticky = vec_or(l, x, vec_add(l, vec_mask(l, x, low), vec_int(x, low)));
        x = vec_select(l, vec_test_int(l, magnitude, LLVMIntUGE, (int64_t)1 << top),
                       vec_mask(l, sticky, ~low), x);
    }
    return x;
}

// An integer that f32 must round overflows the other types either way, so only these two risk
// rounding twice.
static Vec integer_to_float(Lanes *l, Vec x, Type from, Type to) {
    bool is_signed = type_is(from, KIND_SIGNED);
    if ((to == TYPE_BF16 || to == TYPE_F8E8M0) && vec_bits(x) > F32_PRECISION)
        x = shorten_for_bf16(l, x, is_signed);
    return (from == TYPE_I4 ? convert_exact : convert_result)(l, vec_to_float(l, x, 32, is_signed),
                                                              to);
}

Vec convert(Lanes *l, Vec x, Type from, Type to, Rounding rounding) {
    if (from == to)
        return x;
    if (type_is(from, KIND_FLOAT)) {
        x = convert_to_f32(l, x, from);
        if (to == TYPE_BOOL)
            return vec_test(l, x, LLVMRealUNE, 0);
        if (to == TYPE_BF16 && type_is(from, KIND_STORAGE))
            return convert_exact(l, x, to);
        return type_is(to, KIND_FLOAT) ? convert_from_f32(l, x, to) : saturate(l, x, to, rounding);
    }
    if (to == TYPE_BOOL)
        return vec_test_int(l, x, LLVMIntNE, 0);
    if (type_is(to, KIND_FLOAT))
        return integer_to_float(l, x, from, to);
    x = vec_resize_int(l, x, 8 * type_bytes(to), type_is(from, KIND_SIGNED));
    return to == TYPE_I4 ? LLVMBuildAShr(l->builder, vec_shift_left(l, x, 4), vec_int(x, 4), "")
                         : x;
}
