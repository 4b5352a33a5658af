// footprint_check, whose rules are the same for every instruction.
#include "tools/sim/instructions/footprint.h"

#include <inttypes.h>

// A card knows nothing of buffers, so only the sanitizer stops at their ends.
static bool check_buffer(SimCore *core, const SimCommand *command, const SimAccess *access,
                         int64_t extent) {
    SimMachine *machine = core->machine;
    const NpuRegion *buffer = access->region;
    int64_t offset = access->address - buffer->address;
    if ((offset >= 0 && offset + extent <= buffer->bytes) || machine->warning)
        return true;
    sim_report(core, command->instruction, FINDING_OVERRUN,
               "it %s %" PRId64 " bytes from byte %" PRId64 " of '%s', which has %" PRId64 "%s",
               access->writes ? "writes" : "reads", extent, offset, buffer->name, buffer->bytes,
               buffer->place.path ? arena_printf(&machine->arena, " (%s:%d)", buffer->place.path,
                                                 buffer->place.line)
                                  : "");
    if (!machine->sanitizer)
        machine->warning = machine->error;
    return !machine->sanitizer;
}

bool footprint_check(SimCore *core, const SimCommand *command, const SimAccess *access,
                     int alignment) {
    if (access->rows == 0)
        return true;
    bool in_gm = access_in_gm(access);
    const char *verb = access->writes ? "writes" : "reads";
    const char *name = in_gm ? access->region->name : npu_memories[access->space].title;
    int64_t size = in_gm ? core->machine->tensors[access->region->index].bytes
                         : npu_memories[access->space].bytes;
    int64_t extent = access_extent(access);
    if (access->address < 0 || access->address > size - extent)
        return sim_fail(core, command->instruction,
                        "%s outside %s: it spans %" PRId64 " bytes from byte %" PRId64
                        ", and %s has %" PRId64,
                        verb, name, extent, access->address, name, size);
    if (access->address & (alignment - 1))
        return sim_fail(core, command->instruction,
                        "%s %s at byte %" PRId64 ", which is not a multiple of %d", verb, name,
                        access->address, alignment);
    if (in_gm && access->writes && region_is_input(access->region))
        return sim_fail(core, command->instruction, "writes %s, which is an input", name);
    return in_gm || !access->region || check_buffer(core, command, access, extent);
}
