#include "compiler/host/lanes/lanes.h"

#include <string.h>

LLVMTypeRef lanes_element_type(const Lanes *lanes, Type type) {
    if (type == TYPE_F32)
        return LLVMFloatTypeInContext(lanes->llvm);
    return LLVMIntTypeInContext(lanes->llvm, type == TYPE_BOOL ? 1 : 8 * type_bytes(type));
}

LLVMValueRef lanes_constant(Lanes *lanes, Type type, Scalar value, int count) {
    LLVMTypeRef element = lanes_element_type(lanes, type);
    LLVMTypeRef integer = type == TYPE_F32 ? LLVMInt32TypeInContext(lanes->llvm) : element;
    LLVMValueRef bits = LLVMConstInt(
        integer, type == TYPE_I4 ? (uint8_t)value.i : scalar_to_bits(type, value), false);
    return lanes_splat(lanes, LLVMConstBitCast(bits, element), count);
}

LLVMValueRef lanes_splat(Lanes *lanes, LLVMValueRef scalar, int count) {
    LLVMTypeRef index = LLVMInt32TypeInContext(lanes->llvm);
    LLVMValueRef unset = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), count));
    LLVMValueRef first =
        LLVMBuildInsertElement(lanes->builder, unset, scalar, LLVMConstNull(index), "");
    if (count == 1)
        return first;
    return LLVMBuildShuffleVector(lanes->builder, first, unset,
                                  LLVMConstNull(LLVMVectorType(index, count)), "");
}

LLVMValueRef lanes_first(Lanes *lanes, LLVMValueRef vector) {
    if (LLVMIsAInsertElementInst(vector) && LLVMGetVectorSize(LLVMTypeOf(vector)) == 1)
        return LLVMGetOperand(vector, 1);
    return LLVMBuildExtractElement(lanes->builder, vector,
                                   LLVMConstNull(LLVMInt32TypeInContext(lanes->llvm)), "");
}

LLVMValueRef lanes_declare_intrinsic(Lanes *lanes, const char *name, const LLVMTypeRef *types,
                                     int type_count) {
    return LLVMGetIntrinsicDeclaration(lanes->module, LLVMLookupIntrinsicID(name, strlen(name)),
                                       (LLVMTypeRef *)types, type_count);
}

LLVMValueRef lanes_intrinsic(Lanes *lanes, const char *name, const LLVMTypeRef *types,
                             int type_count, const LLVMValueRef *args, int arg_count) {
    LLVMValueRef function = lanes_declare_intrinsic(lanes, name, types, type_count);
    return LLVMBuildCall2(lanes->builder, LLVMGlobalGetValueType(function), function,
                          (LLVMValueRef *)args, arg_count, "");
}

LLVMValueRef lanes_add_constant(Lanes *lanes, const char *name, LLVMValueRef value) {
    LLVMValueRef global = LLVMAddGlobal(lanes->module, LLVMTypeOf(value), name);
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
    return global;
}

void lanes_add_attribute(Lanes *lanes, LLVMValueRef function, LLVMAttributeIndex index,
                         const char *name, uint64_t value) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(function, index, LLVMCreateEnumAttribute(lanes->llvm, kind, value));
}

void lanes_add_unwind_table(Lanes *lanes, LLVMValueRef function) {
    enum {
        ASYNCHRONOUS = 2
    };
    lanes_add_attribute(lanes, function, LLVMAttributeFunctionIndex, "nounwind", 0);
    lanes_add_attribute(lanes, function, LLVMAttributeFunctionIndex, "uwtable", ASYNCHRONOUS);
}

static const char *versioned(Lanes *lanes, const char *name) {
    return lanes->has_versions
               ? arena_printf(&lanes->context->arena, "%s.%s", name, lanes->cpu.name)
               : name;
}

LLVMValueRef lanes_find_function(Lanes *lanes, const char *name) {
    return LLVMGetNamedFunction(lanes->module, versioned(lanes, name));
}

LLVMValueRef lanes_add_function(Lanes *lanes, const char *name, LLVMTypeRef type) {
    LLVMValueRef function = LLVMAddFunction(lanes->module, versioned(lanes, name), type);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    lanes_add_unwind_table(lanes, function);
    const char *const settings[][2] = {
        {"target-features", lanes->cpu.llvm_features},
        {"tune-cpu", lanes->cpu.llvm_tuning},
        // Left to itself, LLVM splits 512-bit vectors in two for most Intel processors.
        {"prefer-vector-width", "512"},
        {"min-legal-vector-width", "512"},
        {"no-builtins", ""},
        {"probe-stack", "inline-asm"},
    };
    for (int i = 0; i < COUNT_OF(settings); i++)
        LLVMAddTargetDependentFunctionAttr(function, settings[i][0], settings[i][1]);
    LLVMAppendBasicBlockInContext(lanes->llvm, function, "entry");
    return function;
}
