// The lives of the machine and of its cores.
#include "tools/sim/machine/pipes.h"
#include "tools/sim/sanitizer/sanitizer.h"
#include "tools/sim/sanitizer/slots.h"

#include <stdlib.h>
#include <string.h>

SimMachine *sim_machine_create(int region_count) {
    SimMachine *machine = aligned_alloc(_Alignof(SimMachine), sizeof(SimMachine));
    if (!machine)
        return NULL;
    memset(&machine->arena, 0, sizeof *machine - offsetof(SimMachine, arena));
    machine->tensors = ARENA_ARRAY(&machine->arena, SimTensor, region_count);
    return machine;
}

void sim_machine_destroy(SimMachine *machine) {
    while (machine->cores) {
        SimCore *core = machine->cores;
        machine->cores = core->next;
        free(core);
    }
    arena_release(&machine->arena);
    free(machine);
}

void sim_machine_sanitize(SimMachine *machine, int region_count) {
    machine->sanitizer = sanitizer_create(&machine->arena, region_count);
}

void sim_machine_bind(SimMachine *machine, const NpuRegion *tensor, void *data, int64_t bytes) {
    machine->tensors[tensor->index] = (SimTensor){.data = data, .bytes = bytes};
    if (tensor->param < 0)
        sim_fill_garbage(data, bytes);
    if (machine->sanitizer)
        sanitizer_bind(machine, tensor);
}

const char *sim_machine_error(const SimMachine *machine) {
    return machine->error;
}

const char *sim_machine_warning(const SimMachine *machine) {
    return machine->warning;
}

// The cube's memories follow the struct.
static SimCore *create_core(SimMachine *machine, NpuCoreKind kind) {
    size_t bytes = sizeof(SimCore);
    for (NpuMemory memory = NPU_MEMORY_L1; kind == NPU_CUBE_CORE && memory < NPU_MEMORY_COUNT;
         memory++)
        bytes += npu_memories[memory].bytes;
    SimCore *core = aligned_alloc(_Alignof(SimCore), bytes);
    if (!core)
        return NULL;
    memset(&core->kind, 0, sizeof *core - offsetof(SimCore, kind));
    core->kind = kind;
    core->memories[NPU_MEMORY_UB] = kind == NPU_VECTOR_CORE ? core->ub : NULL;
    uint8_t *next = (uint8_t *)(core + 1);
    for (NpuMemory memory = NPU_MEMORY_L1; kind == NPU_CUBE_CORE && memory < NPU_MEMORY_COUNT;
         memory++) {
        core->memories[memory] = next;
        next += npu_memories[memory].bytes;
    }
    core->next = machine->cores;
    machine->cores = core;
    return core;
}

SimCore *sim_core_start(SimMachine *machine, int index, SimBlock *block, int member) {
    NpuCoreKind kind = block && member == SIM_CUBE_MEMBER ? NPU_CUBE_CORE : NPU_VECTOR_CORE;
    SimCore *core = machine->cores;
    while (core && (core->running || core->kind != kind))
        core = core->next;
    if (!core)
        core = create_core(machine, kind);
    if (!core)
        return NULL;
    memset(&core->machine, 0, sizeof *core - offsetof(SimCore, machine));
    core->running = true;
    core->machine = machine;
    core->block = block;
    core->index = index;
    core->member = member;
    for (int pipe = 0; pipe < NPU_PIPE_ALL; pipe++)
        core->queues[pipe].first = core->queues[pipe].count = 0;
    for (NpuMemory memory = 0; memory < NPU_MEMORY_COUNT; memory++)
        if (core->memories[memory])
            sim_fill_garbage(core->memories[memory], npu_memories[memory].bytes);
    sim_fill_garbage(core->compare_register, SIM_COMPARE_BYTES);
    core->settings = (SimSettings){.mask = {{UINT64_MAX, UINT64_MAX}},
                                   .pad_bits = SIM_GARBAGE << 16 | SIM_GARBAGE,
                                   .dequantise_scale = scalar_from_bits(TYPE_F16, SIM_GARBAGE)};
    memset(core->settings.lists, -1, sizeof core->settings.lists);
    if (machine->sanitizer)
        sanitizer_start_core(core);
    return core;
}

bool sim_core_finish(SimCore *core) {
    core->running = false;
    return pipes_drain(core, NPU_PIPE_ALL) && pipes_check_flags_lowered(core) &&
           slots_check_none_queued(core);
}

bool sim_check_cube_joined(SimCore *cube) {
    return !cube->machine->sanitizer || sanitizer_check_joined(cube);
}

int64_t sim_core_steps(const SimCore *core) {
    return core->steps;
}
