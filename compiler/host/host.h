// The host back end: from the Tile IR to a native object. No LLVM type leaves this folder.
#ifndef TILEC_HOST_HOST_H
#define TILEC_HOST_HOST_H

#include "compiler/graph/graph.h"

#include <stdio.h>

typedef enum {
    HOST_EMIT_OBJECT,   // position-independent
    HOST_EMIT_LLVM,     // optimised LLVM IR
    HOST_EMIT_ASSEMBLY, // the CPU's
} HostEmit;

// Whether `--cpu` takes this name, and all that it takes.
bool host_knows_cpu(const char *cpu);
const char *const *host_cpu_names(int *count);
bool host_is_arm(const char *cpu);

enum {
    HOST_MOST_VERSIONS = 3
};

typedef struct {
    const char *names[HOST_MOST_VERSIONS];
    int count;
} CpuNames;

// The CPUs for which an object holds a version of each kernel, the most capable first. Only
// "portable" has several.
CpuNames host_cpu_versions(const char *cpu);
// Without those that this machine would pass over.
CpuNames host_cpu_versions_here(Context *context, const char *cpu);

// The same entries, lowered for each of those CPUs.
typedef struct {
    CpuNames cpus;
    KernelList kernels[HOST_MOST_VERSIONS];
    bool only_descriptors;  // and no C functions, so that a kernel may have any name
    const Source *debugged; // the main file, if there are to be line tables
} HostVersions;

// Tells the graph passes how this CPU's matrix product packs its weights.
bool host_describe_panels(Context *context, const char *cpu, GraphOptions *options);

// Each of these reports and returns false or null on failure. Write errors stay on `out`.
bool host_compile(Context *context, const HostVersions *versions, HostEmit emit, FILE *out);
#define HOST_HEADER_GUARD "TILE_HEADER_"
// The C and C++ header that declares the kernels of such an object.
bool host_write_header(Context *context, const KernelList *kernels, FILE *out);

// An object that holds one kernel, as host_jit_create compiles it.
bool host_compile_kernel(Context *context, const Kernel *kernel, const char *cpu, FILE *out);
// With `only_descriptors`, the function that takes nothing and returns a kernel's tile_kernel.
const char *host_descriptor_name(Context *context, const Kernel *kernel);

// Such an object, loaded into this process. The context must outlive it.
typedef struct HostJit HostJit;

HostJit *host_jit_create(Context *context, const Kernel *kernel, const char *cpu);
const tile_kernel *host_jit_kernel(const HostJit *jit);
void host_jit_destroy(HostJit *jit);

#endif
