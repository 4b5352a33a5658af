#include "compiler/host/module.h"

#include "compiler/base/diagnostic.h"
#include "compiler/host/cpu.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/ErrorHandling.h>
#include <llvm-c/Object.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>
#include <string.h>

static const char MODULE_NAME[] = "tilec";

// The loops arrive vectorised and unrolled, so this only cleans up and hoists. It holds no pass
// that could turn a loop into a library call.
static const char PIPELINE[] =
    "always-inline,"
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,instcombine<no-verify-fixpoint>,adce,"
    "simplifycfg),"
    "globaldce,constmerge";

static void report_internal(Context *context, const char *message) {
    diag_error(context, (Span){0}, "internal error in the host back end: %s", message);
}

// For LLVM's calls that return true on failure, with a message that may be set either way.
static bool passed(Context *context, LLVMBool failed, char **message) {
    if (failed)
        report_internal(context, *message);
    LLVMDisposeMessage(*message);
    return !failed;
}

bool llvm_succeeded(Context *context, LLVMErrorRef error) {
    if (!error)
        return true;
    char *message = LLVMGetErrorMessage(error);
    report_internal(context, message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static void on_diagnostic(LLVMDiagnosticInfoRef info, void *context) {
    char *message = LLVMGetDiagInfoDescription(info);
    passed(context, LLVMGetDiagInfoSeverity(info) == LLVMDSError, &message);
}

// LLVM cannot be returned to after one of these.
static void on_fatal_error(const char *reason) {
    fprintf(stderr, "error: internal error in the host back end: %s\n", reason);
    exit(1);
}

#define INITIALISE(Family)                                                                         \
    (LLVMInitialize##Family##TargetInfo(), LLVMInitialize##Family##Target(),                       \
     LLVMInitialize##Family##TargetMC(), LLVMInitialize##Family##AsmPrinter())

static const char *triple_of(const Cpu *cpu) {
    return cpu->is_x86 ? "x86_64-unknown-linux-gnu" : "aarch64-unknown-linux-gnu";
}

// The machine is its family's baseline; lanes_add_function gives each function the chosen features.
static LLVMTargetMachineRef create_machine(Context *context, const Cpu *cpu) {
    if (cpu->is_x86)
        INITIALISE(X86);
    else
        INITIALISE(AArch64);
    LLVMResetFatalErrorHandler();
    LLVMInstallFatalErrorHandler(on_fatal_error);
    LLVMTargetRef target;
    char *message = NULL;
    if (!passed(context, LLVMGetTargetFromTriple(triple_of(cpu), &target, &message), &message))
        return NULL;
    return LLVMCreateTargetMachine(target, triple_of(cpu), cpu->is_x86 ? "x86-64" : "generic", "",
                                   LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
}

bool module_open(Module *module, Context *context, const char *cpu) {
    Lanes *lanes = &module->lanes;
    *module = (Module){.lanes.context = context, .earlier_errors = context->error_count};
    if (!cpu_describe(context, cpu, &lanes->cpu))
        return false;
    module->machine = create_machine(context, &lanes->cpu);
    if (!module->machine)
        return false;
    lanes->llvm = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(lanes->llvm, on_diagnostic, context);
    lanes->builder = LLVMCreateBuilderInContext(lanes->llvm);
    lanes->module = LLVMModuleCreateWithNameInContext(MODULE_NAME, lanes->llvm);
    LLVMSetTarget(lanes->module, triple_of(&lanes->cpu));
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(module->machine);
    LLVMSetModuleDataLayout(lanes->module, layout);
    LLVMDisposeTargetData(layout);
    return true;
}

static bool optimise(Module *module) {
    Context *context = module->lanes.context;
    char *message = NULL;
    if (!passed(context, LLVMVerifyModule(module->lanes.module, LLVMReturnStatusAction, &message),
                &message))
        return false;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module->lanes.module, PIPELINE, module->machine, options);
    LLVMDisposePassBuilderOptions(options);
    return llvm_succeeded(context, error);
}

static bool is_of_runtime(const char *name) {
#define MATCHES(symbol) strcmp(name, #symbol) == 0 ||
    return RUNTIME_SYMBOLS(MATCHES) false;
#undef MATCHES
}

// LLVM falls back on library calls without a word. The JIT would find most of them in this
// process, and the fault would show only when a user links.
static void check_self_contained(Context *context, LLVMMemoryBufferRef object) {
    char *message = NULL;
    LLVMBinaryRef binary = LLVMCreateBinary(object, NULL, &message);
    if (!passed(context, !binary, &message))
        return;
    LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
    LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(binary);
    for (; !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol)) {
        const char *name = LLVMGetSymbolName(symbol);
        LLVMMoveToContainingSection(section, symbol);
        if (LLVMObjectFileIsSectionIteratorAtEnd(binary, section) && !is_of_runtime(name) &&
            strcmp(name, MODULE_NAME) != 0)
            report_internal(context, arena_printf(&context->arena, "the code calls '%s'", name));
    }
    LLVMDisposeSymbolIterator(symbol);
    LLVMDisposeSectionIterator(section);
    LLVMDisposeBinary(binary);
}

static LLVMMemoryBufferRef translate(Module *module, HostEmit emit) {
    LLVMMemoryBufferRef output = NULL;
    if (emit == HOST_EMIT_LLVM) {
        char *text = LLVMPrintModuleToString(module->lanes.module);
        output = LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), MODULE_NAME);
        LLVMDisposeMessage(text);
        return output;
    }
    char *message = NULL;
    LLVMBool failed = LLVMTargetMachineEmitToMemoryBuffer(
        module->machine, module->lanes.module,
        emit == HOST_EMIT_OBJECT ? LLVMObjectFile : LLVMAssemblyFile, &message, &output);
    if (passed(module->lanes.context, failed, &message) && emit == HOST_EMIT_OBJECT)
        check_self_contained(module->lanes.context, output);
    return output;
}

static bool is_sound(const Module *module) {
    return module->lanes.context->error_count == module->earlier_errors;
}

LLVMMemoryBufferRef module_finish(Module *module, HostEmit emit) {
    Lanes *lanes = &module->lanes;
    LLVMMemoryBufferRef output =
        is_sound(module) && optimise(module) ? translate(module, emit) : NULL;
    LLVMDisposeBuilder(lanes->builder);
    LLVMDisposeModule(lanes->module);
    LLVMContextDispose(lanes->llvm);
    LLVMDisposeTargetMachine(module->machine);
    if (is_sound(module))
        return output;
    LLVMDisposeMemoryBuffer(output);
    return NULL;
}
