// The kernels of one case file, each compiled once for each instantiation and target.
#ifndef TILEC_HARNESS_INSTANCES_H
#define TILEC_HARNESS_INSTANCES_H

#include "compiler/base/table.h"
#include "compiler/host/host.h"
#include "tools/target/target.h"

// Why something could not be compiled. Zeroed, nothing failed.
typedef struct {
    const char *printed; // with places and excerpts
    const char *errors;  // the messages alone, which is what a case's "error" is sought in
} Failure;

// Takes the context's diagnostics, and leaves it fit for more work.
Failure failure_take(Context *context);

// An instance made ready for a target. Without a kernel, the target has refused it.
typedef struct {
    LoadedKernel loaded;
    Failure failure;
} Build;

typedef struct {
    const Entry *entry;
    const char *key;
    const Kernel *kernel;
    tile_signature signature;
    // By the host's version, the target, whether they are sanitized, and the passes.
    Build builds[HOST_MOST_VERSIONS][TARGET_NONE][2][PASS_COUNT + 1];
} Instance;

// Zeroed but for `options` and `cpus`, it is empty.
typedef struct {
    Context context;
    TargetOptions options;
    CpuNames cpus;
    int version; // which of them is being tested
    Table programs;
    LIST(Instance *) all;
} Instances;

// These two return null after reporting in the instances' context.
const Program *instances_program(Instances *instances, const char *path, Span wanted_by);
Instance *instances_get(Instances *instances, const Program *program, const Entry *entry,
                        const Instantiation *instantiation);
const Build *instances_load(Instances *instances, Instance *instance, Target target, bool sanitize);
// With only the first `passes` of a graph's passes.
const Build *instances_load_first(Instances *instances, Instance *instance, Target target,
                                  bool sanitize, int passes);
void instances_release(Instances *instances);

#endif
