// Takes the place of the simulator's interpreter in a second build of tilec. That build prints each
// A2 kernel as CCE C, pipes it to the shell command in CCE_COMPILE, and calls the launch stub.
#include "tests/cce/card.h"
#include "tests/cce/library.h"
#include "tools/sim/core/core.h"
#include "tools/sim/interpret.h"

#include <dlfcn.h>
#include <string.h>

// The stub lays out the workspaces in one allocation, which the machine takes for the first.
static void bind_tensors(const SimLaunch *launch, uint8_t *workspace, int64_t bytes) {
    for (int i = 0; i < launch->kernel->regions.count; i++) {
        const NpuRegion *region = launch->kernel->regions.items[i];
        if (region->memory != NPU_MEMORY_GM || (region->param < 0 && !workspace))
            continue;
        if (region->param < 0) {
            sim_machine_bind(launch->machine, region, workspace, bytes);
            workspace = NULL;
        }
        const SimTensor *bound = &launch->machine->tensors[region->index];
        LIST_PUSH(&card.arena, &card.tensors, ((CardTensor){region, bound->data, bound->bytes}));
    }
}

static void call_stub(const SimLaunch *launch, const Stub *stub) {
    const tile_signature *signature = &launch->kernel->signature;
    int64_t count = signature->param_count + signature->dim_count;
    tile_arg *args = ARENA_ARRAY(&card.arena, tile_arg, count + 1);
    memcpy(args, launch->args, count * sizeof *args);
    int64_t bytes = stub->workspace_bytes(launch->cores, args + signature->param_count);
    if (bytes >= 0) {
        args[count].data = ARENA_ARRAY(&card.arena, int64_t, bytes / 8 + 1);
        bind_tensors(launch, args[count].data, bytes);
    }
    if (stub->launch(launch->cores, args) != 0)
        card.error = "the stub refused the launch";
}

static tile_status run_compiled(const SimLaunch *launch) {
    card = (Card){.text = ""};
    card_take(launch->kernel, launch->machine);
    NpuProgram program = {0};
    LIST_PUSH(&card.arena, &program.kernels, (NpuKernel *)launch->kernel);
    void *library = library_of(&program);
    if (library)
        call_stub(launch, dlsym(library, "stub"));
    return card_finish(launch->context);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
tile_status __real_sim_interpret(const SimLaunch *launch);

// The sanitizer must know which buffer an address is in, and C does not say.
tile_status __wrap_sim_interpret(const SimLaunch *launch) {
    return launch->machine->sanitizer ? __real_sim_interpret(launch) : run_compiled(launch);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
