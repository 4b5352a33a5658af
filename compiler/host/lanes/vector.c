#include "compiler/host/lanes/vector.h"

#include <math.h>
#include <string.h>

enum {
    MAX_LANES = 64,
    USUAL_WEIGHT = 2000,
};

bool vec_is_vector(Vec x) {
    return LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMVectorTypeKind;
}

int vec_count(Vec x) {
    return vec_is_vector(x) ? (int)LLVMGetVectorSize(LLVMTypeOf(x)) : 1;
}

LLVMTypeRef vec_element(Vec x) {
    return vec_is_vector(x) ? LLVMGetElementType(LLVMTypeOf(x)) : LLVMTypeOf(x);
}

int vec_bits(Vec x) {
    switch (LLVMGetTypeKind(vec_element(x))) {
    case LLVMIntegerTypeKind:
        return (int)LLVMGetIntTypeWidth(vec_element(x));
    case LLVMDoubleTypeKind:
        return 64;
    case LLVMFloatTypeKind:
        return 32;
    default:
        return 16;
    }
}

bool vec_is_float(Vec x) {
    return LLVMGetTypeKind(vec_element(x)) != LLVMIntegerTypeKind;
}

LLVMTypeRef vec_type(Vec like, LLVMTypeRef element) {
    return vec_is_vector(like) ? LLVMVectorType(element, vec_count(like)) : element;
}

static LLVMTypeRef int_type(Lanes *l, Vec like, int bits) {
    return vec_type(like, LLVMIntTypeInContext(l->llvm, bits));
}

static LLVMTypeRef float_type(Lanes *l, Vec like, int bits) {
    if (bits == 16)
        return vec_type(like, LLVMHalfTypeInContext(l->llvm));
    return vec_type(like, (bits == 32 ? LLVMFloatTypeInContext : LLVMDoubleTypeInContext)(l->llvm));
}

Vec vec_int(Vec like, int64_t number) {
    Vec lanes[MAX_LANES] = {LLVMConstInt(vec_element(like), (uint64_t)number, true)};
    for (int lane = 1; lane < vec_count(like); lane++)
        lanes[lane] = lanes[0];
    return vec_is_vector(like) ? LLVMConstVector(lanes, vec_count(like)) : lanes[0];
}

Vec vec_real(Vec like, double number) {
    return LLVMConstReal(LLVMTypeOf(like), number);
}

bool vec_is_constant_real(Vec x, double *number) {
    Vec first = LLVMIsConstant(x) && vec_is_vector(x) ? LLVMGetAggregateElement(x, 0) : x;
    if (!first || !LLVMIsAConstantFP(first))
        return false;
    LLVMBool inexact;
    *number = LLVMConstRealGetDouble(first, &inexact);
    return x == vec_real(x, *number);
}

bool vec_is_splat(Vec x) {
    double number;
    if (!LLVMIsAShuffleVectorInst(x))
        return vec_is_vector(x) && vec_is_constant_real(x, &number);
    for (int lane = 0; lane < vec_count(x); lane++)
        if (LLVMGetMaskValue(x, lane) != 0)
            return false;
    return true;
}

Vec vec_add(Lanes *l, Vec x, Vec y) {
    return LLVMBuildBinOp(l->builder, vec_is_float(x) ? LLVMFAdd : LLVMAdd, x, y, "");
}

Vec vec_sub(Lanes *l, Vec x, Vec y) {
    return LLVMBuildBinOp(l->builder, vec_is_float(x) ? LLVMFSub : LLVMSub, x, y, "");
}

Vec vec_mul(Lanes *l, Vec x, Vec y) {
    return LLVMBuildBinOp(l->builder, vec_is_float(x) ? LLVMFMul : LLVMMul, x, y, "");
}

Vec vec_div(Lanes *l, Vec x, Vec y) {
    return LLVMBuildFDiv(l->builder, x, y, "");
}

Vec vec_neg(Lanes *l, Vec x) {
    return (vec_is_float(x) ? LLVMBuildFNeg : LLVMBuildNeg)(l->builder, x, "");
}

Vec vec_abs(Lanes *l, Vec x) {
    // Not llvm.fabs: LLVM 19 takes `fabs(x) > 0` to mean `x > 0` (its issue 152824) until
    // instcombine has rewritten the test. That pass also makes this mask a fabs, in time.
    if (vec_is_float(x))
        return vec_as_float(l, vec_mask(l, vec_as_int(l, x), INT64_MAX >> (64 - vec_bits(x))));
    return vec_call2(l, "llvm.abs", x, LLVMConstNull(LLVMInt1TypeInContext(l->llvm)));
}

Vec vec_mul_add(Lanes *l, Vec x, Vec y, Vec z) {
    if (!l->cpu.has_fma)
        return vec_add(l, vec_mul(l, x, y), z);
    return lanes_intrinsic(l, "llvm.fma", (LLVMTypeRef[]){LLVMTypeOf(x)}, 1, (Vec[]){x, y, z}, 3);
}

Vec vec_polynomial(Lanes *l, Vec x, const double *coefficients, int count, double scale) {
    Vec sum = vec_real(x, scale * coefficients[count - 1]);
    for (int term = count - 2; term >= 0; term--)
        sum = vec_mul_add(l, sum, x, vec_real(x, scale * coefficients[term]));
    return sum;
}

Vec vec_at_most(Lanes *l, Vec x, double limit) {
    return vec_select(l, vec_test(l, x, LLVMRealOGT, limit), vec_real(x, limit), x);
}

Vec vec_at_least(Lanes *l, Vec x, double limit) {
    return vec_select(l, vec_test(l, x, LLVMRealOLT, limit), vec_real(x, limit), x);
}

static Vec bitwise(Lanes *l, LLVMOpcode opcode, Vec x, Vec y) {
    Vec bits = LLVMBuildBinOp(l->builder, opcode, vec_as_int(l, x), vec_as_int(l, y), "");
    return LLVMBuildBitCast(l->builder, bits, LLVMTypeOf(x), "");
}

Vec vec_and(Lanes *l, Vec x, Vec y) {
    return bitwise(l, LLVMAnd, x, y);
}

Vec vec_or(Lanes *l, Vec x, Vec y) {
    return bitwise(l, LLVMOr, x, y);
}

Vec vec_xor(Lanes *l, Vec x, Vec y) {
    return bitwise(l, LLVMXor, x, y);
}

Vec vec_mask(Lanes *l, Vec x, int64_t mask) {
    return vec_and(l, x, vec_int(LLVMConstNull(int_type(l, x, vec_bits(x))), mask));
}

Vec vec_shift_left(Lanes *l, Vec x, int count) {
    x = vec_as_int(l, x);
    return LLVMBuildShl(l->builder, x, vec_int(x, count), "");
}

Vec vec_shift_right(Lanes *l, Vec x, int count) {
    x = vec_as_int(l, x);
    return LLVMBuildLShr(l->builder, x, vec_int(x, count), "");
}

Vec vec_as_int(Lanes *l, Vec x) {
    return LLVMBuildBitCast(l->builder, x, int_type(l, x, vec_bits(x)), "");
}

Vec vec_as_float(Lanes *l, Vec x) {
    return LLVMBuildBitCast(l->builder, x, float_type(l, x, vec_bits(x)), "");
}

Vec vec_resize_int(Lanes *l, Vec x, int bits, bool is_signed) {
    return LLVMBuildIntCast2(l->builder, x, int_type(l, x, bits), is_signed, "");
}

Vec vec_resize_float(Lanes *l, Vec x, int bits) {
    return LLVMBuildFPCast(l->builder, x, float_type(l, x, bits), "");
}

// What a double would round off is gathered in one bit that it keeps.
static Vec fit_to_double(Lanes *l, Vec x) {
    Vec sticky = vec_add(l, vec_mask(l, x, 0x7FF), vec_int(x, 0x7FF));
    Vec fits =
        vec_test_int(l, vec_add(l, x, vec_int(x, INT64_C(1) << 53)), LLVMIntULT, INT64_C(1) << 54);
    return vec_select(l, fits, x, vec_mask(l, vec_or(l, x, sticky), ~0x7FF));
}

Vec vec_to_float(Lanes *l, Vec x, int bits, bool is_signed) {
    // For NEON, LLVM 19 goes by way of a double, and so rounds twice.
    if (!l->cpu.is_x86 && is_signed && vec_bits(x) == 64 && bits < 64)
        x = fit_to_double(l, x);
    return LLVMBuildCast(l->builder, is_signed ? LLVMSIToFP : LLVMUIToFP, x, float_type(l, x, bits),
                         "");
}

Vec vec_to_int(Lanes *l, Vec x, int bits, bool is_signed) {
    return LLVMBuildCast(l->builder, is_signed ? LLVMFPToSI : LLVMFPToUI, x, int_type(l, x, bits),
                         "");
}

Vec vec_compare(Lanes *l, LLVMRealPredicate predicate, Vec x, Vec y) {
    return LLVMBuildFCmp(l->builder, predicate, x, y, "");
}

Vec vec_test(Lanes *l, Vec x, LLVMRealPredicate predicate, double number) {
    return vec_compare(l, predicate, x, vec_real(x, number));
}

Vec vec_test_int(Lanes *l, Vec x, LLVMIntPredicate predicate, int64_t number) {
    return LLVMBuildICmp(l->builder, predicate, x, vec_int(x, number), "");
}

Vec vec_is_nan(Lanes *l, Vec x) {
    return vec_test(l, x, LLVMRealUNO, 0);
}

// All ones is a NaN. Without mask registers, an `or` is quicker than a blend.
Vec vec_pass_nan(Lanes *l, Vec value, Vec x) {
    Vec is_nan = vec_is_nan(l, x);
    if (!l->cpu.has_avx512)
        return vec_or(l, value, vec_resize_int(l, is_nan, 32, true));
    Vec nan = vec_is_float(value) ? vec_real(value, NAN) : vec_int(value, 0x7FC00000);
    return vec_select(l, is_nan, nan, value);
}

Vec vec_select(Lanes *l, Vec condition, Vec if_true, Vec if_false) {
    return LLVMBuildSelect(l->builder, condition, if_true, if_false, "");
}

Vec vec_any(Lanes *l, Vec condition) {
    LLVMTypeRef packed = LLVMIntTypeInContext(l->llvm, vec_count(condition));
    return vec_test_int(l, LLVMBuildBitCast(l->builder, condition, packed, ""), LLVMIntNE, 0);
}

Vec vec_call(Lanes *l, const char *name, Vec x) {
    return lanes_intrinsic(l, name, (LLVMTypeRef[]){LLVMTypeOf(x)}, 1, &x, 1);
}

Vec vec_call2(Lanes *l, const char *name, Vec x, Vec y) {
    return lanes_intrinsic(l, name, (LLVMTypeRef[]){LLVMTypeOf(x)}, 1, (Vec[]){x, y}, 2);
}

Vec vec_fence(Lanes *l, Vec x) {
    return LLVMIsConstant(x) ? x : vec_call(l, "llvm.arithmetic.fence", x);
}

// Lanes from `first` on of `x` followed by `y`, going no further than lane `last`.
static Vec shuffle(Lanes *l, Vec x, Vec y, int first, int count, int last) {
    Vec picks[MAX_LANES];
    for (int lane = 0; lane < count; lane++)
        picks[lane] = LLVMConstInt(LLVMInt32TypeInContext(l->llvm),
                                   first + lane < last ? first + lane : last, false);
    return LLVMBuildShuffleVector(l->builder, x, y, LLVMConstVector(picks, count), "");
}

Vec vec_slice(Lanes *l, Vec x, int first, int count) {
    if (!vec_is_vector(x))
        x = lanes_splat(l, x, 1);
    if (first == 0 && count == vec_count(x))
        return x;
    return shuffle(l, x, LLVMConstNull(LLVMTypeOf(x)), first, count, vec_count(x));
}

Vec vec_concatenate(Lanes *l, Vec low, Vec high) {
    return shuffle(l, low, high, 0, 2 * vec_count(low), MAX_LANES);
}

LLVMBasicBlockRef vec_block(Lanes *l, const char *name) {
    LLVMBasicBlockRef current = LLVMGetInsertBlock(l->builder);
    LLVMBasicBlockRef block =
        LLVMAppendBasicBlockInContext(l->llvm, LLVMGetBasicBlockParent(current), name);
    LLVMMoveBasicBlockAfter(block, current);
    return block;
}

Vec vec_phi(Lanes *l, Vec value, LLVMBasicBlockRef from) {
    Vec phi = LLVMBuildPhi(l->builder, LLVMTypeOf(value), "");
    LLVMAddIncoming(phi, &value, &from, 1);
    return phi;
}

static void expect_false(Lanes *l, Vec branch) {
    LLVMTypeRef i32 = LLVMInt32TypeInContext(l->llvm);
    LLVMMetadataRef weights[] = {
        LLVMMDStringInContext2(l->llvm, "branch_weights", strlen("branch_weights")),
        LLVMValueAsMetadata(LLVMConstInt(i32, 1, false)),
        LLVMValueAsMetadata(LLVMConstInt(i32, USUAL_WEIGHT, false)),
    };
    LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(l->llvm, "prof", strlen("prof")),
                    LLVMMetadataAsValue(l->llvm, LLVMMDNodeInContext2(l->llvm, weights, 3)));
}

RarePath vec_begin_rare(Lanes *l, Vec condition) {
    RarePath path = {LLVMGetInsertBlock(l->builder), vec_block(l, "usual")};
    LLVMBasicBlockRef rare = vec_block(l, "rare");
    expect_false(l, LLVMBuildCondBr(l->builder, condition, rare, path.after));
    LLVMPositionBuilderAtEnd(l->builder, rare);
    return path;
}

Vec vec_end_rare(Lanes *l, RarePath path, Vec usual, Vec rare) {
    LLVMBasicBlockRef last = LLVMGetInsertBlock(l->builder);
    LLVMBuildBr(l->builder, path.after);
    LLVMPositionBuilderAtEnd(l->builder, path.after);
    Vec phi = vec_phi(l, usual, path.before);
    LLVMAddIncoming(phi, &rare, &last, 1);
    return phi;
}
