#include "compiler/host/host.h"

#include "compiler/host/c_names.h"
#include "compiler/host/cpu.h"
#include "compiler/host/export.h"
#include "compiler/host/jit.h"
#include "compiler/host/lanes/lines.h"
#include "compiler/host/module.h"

struct HostJit {
    LLVMOrcLLJITRef loaded;
    const tile_kernel *kernel;
};

static LLVMMemoryBufferRef compile(Context *context, const HostVersions *versions, HostEmit emit) {
    Module module;
    if (!module_open(&module, context, versions->cpus.names[0]))
        return NULL;
    if (versions->debugged)
        lines_begin(&module.lanes, versions->debugged);
    export_kernels(&module.lanes, versions);
    lines_finish(&module.lanes);
    return module_finish(&module, emit);
}

static LLVMMemoryBufferRef compile_kernel(Context *context, const Kernel *kernel, const char *cpu) {
    Kernel *only = (Kernel *)kernel;
    HostVersions versions = {{{cpu}, 1}, {{.items = &only, .count = 1}}, .only_descriptors = true};
    return compile(context, &versions, HOST_EMIT_OBJECT);
}

static bool write_output(LLVMMemoryBufferRef output, FILE *out) {
    if (!output)
        return false;
    fwrite(LLVMGetBufferStart(output), 1, LLVMGetBufferSize(output), out);
    LLVMDisposeMemoryBuffer(output);
    return true;
}

bool host_describe_panels(Context *context, const char *cpu, GraphOptions *options) {
    Cpu described;
    if (!cpu_describe(context, cpu, &described))
        return false;
    options->panel_columns = unit_columns(&described.products);
    for (Type type = 0; type < TYPE_NONE; type++)
        if (matmul_takes(type) && unit_lane_type(&described.products, type) == type)
            options->panel_types |= 1U << type;
    if (described.saturates_bytes) // a single row is then faster from the weights as they are
        options->panel_types &= ~(1U << TYPE_I8);
    return true;
}

bool host_compile(Context *context, const HostVersions *versions, HostEmit emit, FILE *out) {
    return (emit != HOST_EMIT_OBJECT || versions->only_descriptors ||
            c_names_check_exports(context, versions->kernels)) &&
           write_output(compile(context, versions, emit), out);
}

bool host_compile_kernel(Context *context, const Kernel *kernel, const char *cpu, FILE *out) {
    return write_output(compile_kernel(context, kernel, cpu), out);
}

HostJit *host_jit_create(Context *context, const Kernel *kernel, const char *cpu) {
    LLVMMemoryBufferRef object = compile_kernel(context, kernel, cpu);
    LLVMOrcLLJITRef loaded = object ? jit_load(context, object) : NULL;
    if (!loaded)
        return NULL;
    const tile_kernel *(*describe)(void) =
        jit_address(context, loaded, host_descriptor_name(context, kernel));
    if (describe)
        return arena_copy(&context->arena, &(HostJit){loaded, describe()}, 1, sizeof(HostJit));
    jit_unload(loaded);
    return NULL;
}

const tile_kernel *host_jit_kernel(const HostJit *jit) {
    return jit->kernel;
}

void host_jit_destroy(HostJit *jit) {
    if (jit)
        jit_unload(jit->loaded);
}
