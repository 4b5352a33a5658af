// One LLVM module, from empty to machine code.
#ifndef TILEC_HOST_MODULE_H
#define TILEC_HOST_MODULE_H

#include "compiler/host/host.h"
#include "compiler/host/lanes/lanes.h"

#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>

// All that an object may need from outside.
#define RUNTIME_SYMBOLS(X)                                                                         \
    X(tile_launch)                                                                                 \
    X(tile_kernel_choose)                                                                          \
    X(tile_sequence_check) X(tile_sequence_run) X(tile_sequence_prepare) X(tile_sequence_launch)

typedef struct {
    Lanes lanes;
    LLVMTargetMachineRef machine;
    int earlier_errors;
} Module;

// Each of these reports and returns false or null on failure.
bool module_open(Module *module, Context *context, const char *cpu);
// Verifies, optimises and translates an open module, then closes it. It fails if any error was
// reported since the opening. The caller owns the result.
LLVMMemoryBufferRef module_finish(Module *module, HostEmit emit);

// Whether `error` is null; otherwise it is reported as an internal error, and consumed.
bool llvm_succeeded(Context *context, LLVMErrorRef error);

#endif
