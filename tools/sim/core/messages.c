#include "tools/sim/core/messages.h"

#include "compiler/base/source.h"
#include "tools/sim/core/core.h"

#include <inttypes.h>
#include <string.h>

// "kernel.tile:4:9", or else the place in the assembly.
static const char *origin_text(Arena *arena, const NpuInstruction *instruction) {
    const NpuPlace *place = &instruction->place;
    if (place->path)
        return arena_printf(arena, "%s:%d:%d", place->path, place->line, place->column);
    if (!instruction->span.source)
        return "an unknown place";
    Position position = span_position(instruction->span);
    return arena_printf(arena, "%s:%d:%d", instruction->span.source->path, position.line,
                        position.column);
}

// " (kernel.s:57)", unless that is the origin.
static const char *assembly_text(Arena *arena, const NpuInstruction *instruction) {
    if (!instruction->place.path || !instruction->span.source)
        return "";
    return arena_printf(arena, " (%s:%d)", instruction->span.source->path,
                        span_position(instruction->span).line);
}

const char *sim_place_text(SimMachine *machine, const NpuInstruction *instruction) {
    Arena *arena = &machine->arena;
    return arena_printf(arena, "%s%s", origin_text(arena, instruction),
                        assembly_text(arena, instruction));
}

const char *sim_instruction_text(SimMachine *machine, const NpuInstruction *instruction) {
    return arena_printf(&machine->arena, "%s at %s", npu_mnemonic(instruction->opcode).text,
                        sim_place_text(machine, instruction));
}

const char *sim_byte_text(SimMachine *machine, const SimAccess *access, int64_t address) {
    const NpuRegion *region = access->region;
    if (!region)
        return arena_printf(&machine->arena, "byte %" PRId64 " of %s", address,
                            npu_memories[access->space].title);
    return arena_printf(&machine->arena, "byte %" PRId64 " of '%s'", address - region->address,
                        region->name);
}

const char *sim_core_name(SimMachine *machine, int block, int member) {
    if (member == SIM_CUBE_MEMBER)
        return arena_printf(&machine->arena, "cube %d", block);
    return arena_printf(&machine->arena, "core %d", block * NPU_VECTORS_PER_CUBE + member - 1);
}

bool sim_fail_on(SimMachine *machine, const char *core_name, const NpuInstruction *instruction,
                 const char *reason) {
    Arena *arena = &machine->arena;
    machine->error = arena_printf(arena, "%s: %s%s on %s: %s", origin_text(arena, instruction),
                                  npu_mnemonic(instruction->opcode).text,
                                  assembly_text(arena, instruction), core_name, reason);
    return false;
}

bool sim_fail(SimCore *core, const NpuInstruction *instruction, const char *format, ...) {
    Arena *arena = &core->machine->arena;
    va_list args;
    va_start(args, format);
    const char *reason = arena_vprintf(arena, format, args);
    va_end(args);
    const char *name = core->block ? sim_core_name(core->machine, core->index, core->member)
                                   : arena_printf(arena, "core %d", core->index);
    return sim_fail_on(core->machine, name, instruction, reason);
}

bool sim_report(SimCore *core, const NpuInstruction *instruction, SimFinding kind,
                const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *reason = arena_vprintf(&core->machine->arena, format, args);
    va_end(args);
    sim_fail(core, instruction, "%s: %s", sim_finding_names[kind], reason);
    SimMachine *machine = core->machine;
    machine->raced |= kind == FINDING_RACE;
    if (kind == FINDING_UNWRITTEN && !machine->unwritten)
        machine->unwritten = machine->error;
    return false;
}

bool sim_report_unwritten(SimCore *core, const NpuInstruction *instruction, const char *subject,
                          SimOrigin origin) {
    return sim_report(core, instruction, FINDING_UNWRITTEN,
                      "%s depends on bytes that nothing had written, which came in by %s", subject,
                      sim_instruction_text(core->machine, origin));
}

const char *sim_as_format(Arena *arena, const char *text) {
    char *format = arena_alloc(arena, strlen(text) + 1, 2);
    for (char *end = format; *text; *end++ = *text++)
        if (*text == '%')
            *end++ = '%';
    return format;
}
