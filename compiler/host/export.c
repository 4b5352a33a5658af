#include "compiler/host/export.h"

#include "compiler/host/c_names.h"
#include "compiler/host/cpu.h"
#include "compiler/host/descriptors.h"
#include "compiler/host/lanes/lines.h"

static LLVMTypeRef pointer_type(Lanes *lanes) {
    return LLVMPointerTypeInContext(lanes->llvm, 0);
}

static LLVMTypeRef c_type(Lanes *lanes, const Param *param) {
    Type type = param->value->type;
    if (param->role != TILE_PARAM_SCALAR)
        return pointer_type(lanes);
    if (type_is(type, KIND_FLOAT))
        return LLVMFloatTypeInContext(lanes->llvm);
    return LLVMIntTypeInContext(lanes->llvm, 8 * type_bytes(type));
}

// It has none of the chosen CPU's features, so it runs anywhere and tile_launch can refuse.
static LLVMValueRef declare_c_function(Lanes *lanes, const CFunction *c) {
    LLVMTypeRef types[2 + TILE_MAX_PARAMS] = {pointer_type(lanes), pointer_type(lanes)};
    unsigned count = 1 + (c->kind == C_CALL_WITH_PLAN);
    for (int i = 0; i < c->params.count; i++)
        types[count++] = c_type(lanes, c->params.items[i]);
    if (c->kind == C_PREPARE)
        types[count++] = pointer_type(lanes);
    LLVMTypeRef type = LLVMFunctionType(LLVMInt32TypeInContext(lanes->llvm), types, count, false);
    LLVMValueRef function = LLVMAddFunction(lanes->module, c->name, type);
    lanes_add_unwind_table(lanes, function);
    return function;
}

// C callers need not extend a narrow integer, so that is done here.
static LLVMValueRef as_tile_arg(Lanes *lanes, const Param *param, LLVMValueRef value) {
    Type type = param->value->type;
    if (param->role != TILE_PARAM_SCALAR)
        return value;
    if (type_is(type, KIND_FLOAT))
        value = LLVMBuildBitCast(lanes->builder, value, LLVMInt32TypeInContext(lanes->llvm), "");
    if (type == TYPE_BOOL)
        value = LLVMBuildIsNotNull(lanes->builder, value, "");
    return LLVMBuildIntCast2(lanes->builder, value, LLVMInt64TypeInContext(lanes->llvm),
                             type_is(type, KIND_SIGNED), "");
}

// Of one kernel: its record for each CPU, then a null.
typedef struct {
    LLVMValueRef records[HOST_MOST_VERSIONS + 1];
    int count;
} Descriptors;

// Begins the function, and gives the descriptor that suits the machine.
static LLVMValueRef begin_with_descriptor(Lanes *lanes, LLVMValueRef function,
                                          Descriptors *descriptors) {
    LLVMPositionBuilderAtEnd(lanes->builder,
                             LLVMAppendBasicBlockInContext(lanes->llvm, function, "entry"));
    if (descriptors->count == 1)
        return descriptors->records[0];
    LLVMTypeRef pointer = pointer_type(lanes);
    LLVMValueRef list =
        lanes_add_constant(lanes, "tile.versions",
                           LLVMConstArray2(pointer, descriptors->records, descriptors->count + 1));
    LLVMTypeRef type = LLVMFunctionType(pointer, &pointer, 1, false);
    LLVMValueRef choose = LLVMGetNamedFunction(lanes->module, "tile_kernel_choose");
    choose = choose ? choose : LLVMAddFunction(lanes->module, "tile_kernel_choose", type);
    return LLVMBuildCall2(lanes->builder, type, choose, &list, 1, "");
}

static void define_c_function(Lanes *lanes, const CFunction *c, LLVMValueRef function,
                              Descriptors *descriptors) {
    static const char *const launchers[] = {[C_CALL] = "tile_launch",
                                            [C_PREPARE] = "tile_sequence_prepare",
                                            [C_CALL_WITH_PLAN] = "tile_sequence_launch"};
    LLVMBuilderRef builder = lanes->builder;
    LLVMTypeRef i64 = LLVMInt64TypeInContext(lanes->llvm);
    LLVMValueRef descriptor = begin_with_descriptor(lanes, function, descriptors);
    LLVMValueRef args = LLVMBuildAlloca(builder, LLVMArrayType2(i64, c->params.count), "args");
    int first = 1 + (c->kind == C_CALL_WITH_PLAN);
    for (int i = 0; i < c->params.count; i++) {
        LLVMValueRef arg =
            as_tile_arg(lanes, c->params.items[i], LLVMGetParam(function, first + i));
        LLVMValueRef index = LLVMConstInt(i64, i, false);
        LLVMBuildStore(builder, arg, LLVMBuildGEP2(builder, i64, args, &index, 1, ""));
    }
    LLVMValueRef operands[4] = {LLVMGetParam(function, 0), descriptor, args};
    int count = 3;
    if (c->kind != C_CALL)
        operands[count++] = LLVMGetParam(function, c->kind == C_PREPARE ? 1 + c->params.count : 1);
    LLVMValueRef launch = runtime_function(lanes, launchers[c->kind], count);
    LLVMBuildRet(builder, LLVMBuildCall2(builder, LLVMGlobalGetValueType(launch), launch, operands,
                                         (unsigned)count, ""));
}

const char *host_descriptor_name(Context *context, const Kernel *kernel) {
    return arena_printf(&context->arena, "tile.kernel.%s", kernel->name);
}

static bool describe(Lanes *lanes, const HostVersions *versions, int index, Descriptors *made) {
    *made = (Descriptors){.count = versions->cpus.count};
    for (int i = 0; i < made->count; i++) {
        if (lanes->has_versions &&
            !cpu_describe(lanes->context, versions->cpus.names[i], &lanes->cpu))
            return false;
        LLVMValueRef record = descriptor_record(lanes, versions->kernels[i].items[index]);
        if (!record)
            return false;
        made->records[i] = lanes_add_constant(lanes, "tile.record", record);
    }
    lines_locate(lanes, versions->kernels->items[index]->span);
    made->records[made->count] = LLVMConstNull(pointer_type(lanes));
    if (!versions->only_descriptors)
        return true;
    LLVMValueRef function = LLVMAddFunction(
        lanes->module, host_descriptor_name(lanes->context, versions->kernels->items[index]),
        LLVMFunctionType(pointer_type(lanes), NULL, 0, false));
    lanes_add_unwind_table(lanes, function);
    LLVMBuildRet(lanes->builder, begin_with_descriptor(lanes, function, made));
    return true;
}

void export_kernels(Lanes *lanes, const HostVersions *versions) {
    // LLVM renames the later of two namesakes, so the runtime's names are claimed first, and then
    // the exported ones.
    runtime_function(lanes, "tile_launch", 3);
    lanes->has_versions = versions->cpus.count > 1;
    const KernelList *kernels = versions->kernels;
    CFunctionList functions =
        versions->only_descriptors ? (CFunctionList){0} : c_functions(lanes->context, kernels);
    LLVMValueRef *declared = ARENA_ARRAY(&lanes->context->arena, LLVMValueRef, functions.count);
    for (int i = 0; i < functions.count; i++)
        declared[i] = declare_c_function(lanes, &functions.items[i]);
    Descriptors descriptors;
    for (int i = 0, next = 0; i < kernels->count && describe(lanes, versions, i, &descriptors); i++)
        for (; next < functions.count && functions.items[next].kernel == kernels->items[i]; next++)
            define_c_function(lanes, &functions.items[next], declared[next], &descriptors);
}
