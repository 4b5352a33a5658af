// The order in which blocks, and the cores within them, take turns.
#include "tools/sim/interpret.h"

#include "tools/sim/unit.h"

typedef struct {
    Unit units[SIM_BLOCK_CORES];
    SimBlock *signals; // null without a cube
} Block;

// Gives its cores turns until none can move.
static bool take_turns(Interpreter *interpreter, Block *block) {
    for (bool moved = true; moved;) {
        moved = false;
        for (Unit *unit = block->units; unit < block->units + SIM_BLOCK_CORES; unit++) {
            int64_t before = unit->steps;
            if (unit->core && !unit->at_sync_all && !unit_run(interpreter, unit, false))
                return false;
            moved |= unit->steps != before;
        }
    }
    return true;
}

// Until its vector cores have come to a sync_all, or every core has ended.
static bool run_block(Interpreter *interpreter, Block *block) {
    Unit *cube = &block->units[SIM_CUBE_MEMBER];
    SimCore *cube_core = cube->core;
    if (!take_turns(interpreter, block))
        return false;
    if (!block->signals)
        return true;
    bool joins = false;
    for (Unit *unit = block->units + SIM_BLOCK_CORES - 1; unit >= block->units; unit--) {
        joins |= unit->at_sync_all;
        if (unit->core && !unit->at_sync_all && !(unit == cube && joins))
            return unit_run(interpreter, unit, true);
    }
    if (!joins)
        return sim_block_finish(interpreter->launch->machine, block->signals, cube->index);
    return (!cube->core || sim_core_pause(cube->core, true)) &&
           (!cube_core || sim_check_cube_joined(cube_core));
}

static bool start_block(Interpreter *interpreter, Block *block, int index) {
    const NpuKernel *kernel = interpreter->launch->kernel;
    if (npu_uses_cube(kernel) && !block->signals)
        block->signals = sim_block_create(interpreter->launch->machine);
    for (int member = 0; member < sim_block_width(kernel); member++)
        if (!unit_start(interpreter, &block->units[member], index, block->signals, member))
            return false;
    return true;
}

// Once each block has run: whether all have ended, or else their vector cores can all go on.
static bool join(const NpuKernel *kernel, Block *blocks, int count, bool *ended) {
    const Unit *waiting = NULL;
    int gone = -1;
    int vectors = vectors_in_block(kernel);
    for (int core = count * vectors - 1; core >= 0; core--) {
        Unit *unit = &blocks[core / vectors].units[core % vectors + npu_uses_cube(kernel)];
        if (unit->core)
            waiting = unit;
        else
            gone = core;
        unit->at_sync_all = false;
    }
    *ended = !waiting;
    if (waiting && gone >= 0)
        return sim_report(waiting->core, waiting->code->items[waiting->next - 1], FINDING_DEADLOCK,
                          "core %d has ended without coming here", gone);
    return true;
}

static bool run_cores(Interpreter *interpreter) {
    const SimLaunch *launch = interpreter->launch;
    Block blocks[NPU_VECTOR_CORES] = {0};
    for (int index = 0; index < launch->cores; index++) {
        Block *block = &blocks[index % NPU_VECTOR_CORES];
        if (!start_block(interpreter, block, index) || !run_block(interpreter, block))
            return false;
    }
    int count = launch->cores < NPU_VECTOR_CORES ? launch->cores : NPU_VECTOR_CORES;
    bool ended = false;
    while (join(launch->kernel, blocks, count, &ended) && !ended)
        for (int index = 0; index < count; index++)
            if (!run_block(interpreter, &blocks[index]))
                return false;
    return ended;
}

tile_status sim_interpret(const SimLaunch *launch) {
    const NpuKernel *kernel = launch->kernel;
    Interpreter interpreter = {.launch = launch};
    interpreter.targets = ARENA_ARRAY(&interpreter.arena, int, kernel->labels.count);
    for (NpuCoreKind kind = 0; kind < NPU_CORE_KINDS; kind++) {
        const NpuCode *code = npu_code_of(kernel, kind);
        for (int i = 0; i < code->count; i++)
            if (code->items[i]->opcode.op == NPU_LABEL)
                interpreter.targets[code->items[i]->operands[0].label->index] = i + 1;
    }
    if (launch->observer && launch->observer->begin)
        launch->observer->begin(launch->observer->state, kernel, launch->cores);
    if (!run_cores(&interpreter) && interpreter.status == TILE_OK) {
        const char *format = sim_as_format(&interpreter.arena, sim_machine_error(launch->machine));
        interpreter.status = launch->context->fail(launch->context, format, NULL);
    }
    arena_release(&interpreter.line_arena);
    arena_release(&interpreter.arena);
    return interpreter.status;
}
