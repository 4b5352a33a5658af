// Arithmetic on LLVM vectors: every map of the IR, inline, with no library call.
//
// A value is always an LLVM vector, and a scalar is a vector of one lane. In registers a bool is
// an i1, an integer has its own width, f32 is a float, and f16 and bf16 are their bits in an i16.
// A storage type is an i8: i4 is sign-extended, and the high half of an f4e2m1 means nothing.
// In memory a bool is a byte, and the rest are as in registers, except in packed tensors.
#ifndef TILEC_HOST_LANES_LANES_H
#define TILEC_HOST_LANES_LANES_H

#include "compiler/host/lanes/features.h"

#include <llvm-c/Core.h>

typedef struct Lines Lines;

typedef struct {
    Context *context;
    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    Lines *lines; // null unless there are to be line tables
    Cpu cpu;
    bool has_versions; // for other CPUs too, with which `cpu` shares no function
} Lanes;

// A map on `args`, which all have the same number of lanes: a power of two up to 64.
// `operand_type` is that of the last operand. It may add basic blocks, and leaves the builder at
// the end of the last.
LLVMValueRef lanes_map(Lanes *lanes, Op op, Type operand_type, Type type, Rounding rounding,
                       const LLVMValueRef *args);

LLVMTypeRef lanes_element_type(const Lanes *lanes, Type type); // in registers
LLVMValueRef lanes_constant(Lanes *lanes, Type type, Scalar value, int count);
// `count` copies of a plain LLVM scalar.
LLVMValueRef lanes_splat(Lanes *lanes, LLVMValueRef scalar, int count);
// Lane 0, as a plain LLVM scalar.
LLVMValueRef lanes_first(Lanes *lanes, LLVMValueRef vector);
LLVMValueRef lanes_declare_intrinsic(Lanes *lanes, const char *name, const LLVMTypeRef *types,
                                     int type_count);
// Calls the intrinsic `name`, such as "llvm.masked.load", overloaded on `types`.
LLVMValueRef lanes_intrinsic(Lanes *lanes, const char *name, const LLVMTypeRef *types,
                             int type_count, const LLVMValueRef *args, int arg_count);
// Adds private, read-only data and returns its address.
LLVMValueRef lanes_add_constant(Lanes *lanes, const char *name, LLVMValueRef value);
// Adds an internal function with the target's attributes, and an empty entry block.
LLVMValueRef lanes_add_function(Lanes *lanes, const char *name, LLVMTypeRef type);
// One that was added for this CPU, or null.
LLVMValueRef lanes_find_function(Lanes *lanes, const char *name);
// `index` is a parameter's number from 1, or LLVMAttributeFunctionIndex.
void lanes_add_attribute(Lanes *lanes, LLVMValueRef function, LLVMAttributeIndex index,
                         const char *name, uint64_t value);
// Lets debuggers and profilers walk through a function, which throws nothing.
void lanes_add_unwind_table(Lanes *lanes, LLVMValueRef function);

#endif
