#include "compiler/host/lanes/dot.h"

// Its operands are viewed as whatever types it declares.
static Vec call_x86(Lanes *l, const char *name, Vec *args, int count) {
    Vec function = lanes_declare_intrinsic(l, name, NULL, 0);
    for (int i = 0; i < count; i++)
        args[i] = LLVMBuildBitCast(l->builder, args[i],
                                   LLVMTypeOf(LLVMGetParam(function, (unsigned)i)), "");
    return lanes_intrinsic(l, name, NULL, 0, args, count);
}

static Vec sign_extended(Lanes *l, Vec x, int from_bits) {
    int spare = vec_bits(x) - from_bits;
    return LLVMBuildAShr(l->builder, vec_shift_left(l, x, spare), vec_int(x, spare), "");
}

// Each factor's lanes are split into their halves, which the products of a block share.
static Vec neon_dot_add(Lanes *l, Type type, Vec sum, Vec x, Vec y) {
    int bits = 8 * type_bytes(type);
    LLVMTypeRef pairs = LLVMVectorType(LLVMIntTypeInContext(l->llvm, 2 * bits), 64 / bits);
    x = LLVMBuildBitCast(l->builder, x, pairs, "");
    y = LLVMBuildBitCast(l->builder, y, pairs, "");
    for (int shift = 0; shift <= bits; shift += bits) {
        Vec left = vec_shift_right(l, x, shift);
        left = type == TYPE_I8 ? vec_mask(l, left, UINT8_MAX) : sign_extended(l, left, bits);
        Vec product = vec_mul(l, left, sign_extended(l, vec_shift_right(l, y, shift), bits));
        if (type == TYPE_I8)
            product = lanes_intrinsic(l, "llvm.aarch64.neon.saddlp",
                                      (LLVMTypeRef[]){LLVMTypeOf(sum), pairs}, 2, &product, 1);
        sum = vec_add(l, sum, product);
    }
    return sum;
}

Vec dot_add(Lanes *l, Type type, Vec sum, Vec x, Vec y) {
    // For 128, 256 and 512 bits.
    static const char *const pairs[] = {"llvm.x86.sse2.pmadd.wd", "llvm.x86.avx2.pmadd.wd",
                                        "llvm.x86.avx512.pmaddw.d.512"};
    if (type == TYPE_F32)
        return vec_mul_add(l, x, y, sum);
    if (!l->cpu.is_x86)
        return neon_dot_add(l, type, sum, x, y);
    if (type == TYPE_I8 && l->cpu.saturates_bytes)
        return dot_add_small_bytes(l, sum, &x, &y, 1);
    if (type == TYPE_I16 && !l->cpu.has_vnni)
        return vec_add(l, sum, call_x86(l, pairs[vec_count(sum) / 8], (Vec[]){x, y}, 2));
    const char *name = type == TYPE_BF16 ? "avx512bf16.dpbf16ps"
                       : type == TYPE_I8 ? "avx512.vpdpbusd"
                                         : "avx512.vpdpwssd";
    name = arena_printf(&l->context->arena, "llvm.x86.%s.%d", name, 32 * vec_count(sum));
    return call_x86(l, name, (Vec[]){sum, x, y}, 3);
}

Vec dot_byte_pairs(Lanes *l, Vec x, Vec y) {
    static const char *const names[] = {"llvm.x86.ssse3.pmadd.ub.sw.128",
                                        "llvm.x86.avx2.pmadd.ub.sw",
                                        "llvm.x86.avx512.pmaddubs.w.512"};
    return call_x86(l, names[vec_count(x) * vec_bits(x) / 256], (Vec[]){x, y}, 2);
}

Vec dot_add_small_bytes(Lanes *l, Vec sum, const Vec *x, const Vec *y, int count) {
    if (!l->cpu.saturates_bytes) {
        for (int i = 0; i < count; i++)
            sum = dot_add(l, TYPE_I8, sum, x[i], y[i]);
        return sum;
    }
    Vec pairs = dot_byte_pairs(l, x[0], y[0]);
    for (int i = 1; i < count; i++)
        pairs = vec_add(l, pairs, dot_byte_pairs(l, x[i], y[i]));
    return dot_add(l, TYPE_I16, sum, pairs, vec_int(pairs, 1));
}
