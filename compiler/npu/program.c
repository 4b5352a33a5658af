#include "compiler/npu/program.h"

#include "compiler/base/source.h"

#include <ctype.h>
#include <string.h>

enum {
    MAX_QUOTED_BYTES = 160
};

// Registers, labels and regions each have a table of names.
typedef enum {
    REGISTER_NAMES,
    LABEL_NAMES,
    REGION_NAMES,
    NEXT_NUMBERS,
} Names;

static void *find(const NpuKernel *kernel, Names names, const char *name) {
    const Table *table = table_get(&kernel->names, &names, sizeof names);
    return table ? table_get(table, name, strlen(name)) : NULL;
}

static void put(NpuKernel *kernel, Names names, const char *name, void *value) {
    Table *table = table_get(&kernel->names, &names, sizeof names);
    if (!table) {
        table = ARENA_NEW(kernel->arena, Table);
        table_put(kernel->arena, &kernel->names, &names, sizeof names, table);
    }
    table_put(kernel->arena, table, name, strlen(name), value);
}

// Gives `value` a free name like `hint`.
static const char *claim(NpuKernel *kernel, Names names, const char *hint, void *value) {
    if (!hint || !*hint)
        hint = "t";
    char *stem =
        arena_printf(kernel->arena, "%s%s", isdigit((unsigned char)*hint) ? "_" : "", hint);
    for (char *c = stem; *c; c++)
        if (!isalnum((unsigned char)*c) && !(*c & 0x80))
            *c = '_';
    const char *name = stem;
    int *number = find(kernel, NEXT_NUMBERS, stem);
    if (!number) {
        number = ARENA_NEW(kernel->arena, int);
        put(kernel, NEXT_NUMBERS, stem, number);
    }
    while (find(kernel, names, name))
        name = arena_printf(kernel->arena, "%s_%d", stem, ++*number);
    put(kernel, names, name, value);
    return name;
}

NpuRegister *npu_add_register(NpuKernel *kernel, const char *name, Type type) {
    NpuRegister *reg = ARENA_NEW(kernel->arena, NpuRegister);
    *reg = (NpuRegister){claim(kernel, REGISTER_NAMES, name, reg), type_is(type, KIND_FLOAT),
                         kernel->registers.count};
    LIST_PUSH(kernel->arena, &kernel->registers, reg);
    return reg;
}

NpuLabel *npu_add_label(NpuKernel *kernel, const char *name) {
    NpuLabel *label = ARENA_NEW(kernel->arena, NpuLabel);
    *label = (NpuLabel){claim(kernel, LABEL_NAMES, name, label), kernel->labels.count};
    LIST_PUSH(kernel->arena, &kernel->labels, label);
    return label;
}

static NpuRegion *add_region(NpuKernel *kernel, const char *name, NpuMemory memory) {
    NpuRegion *region = ARENA_NEW(kernel->arena, NpuRegion);
    *region = (NpuRegion){.name = claim(kernel, REGION_NAMES, name, region),
                          .memory = memory,
                          .index = kernel->regions.count,
                          .param = -1};
    LIST_PUSH(kernel->arena, &kernel->regions, region);
    return region;
}

NpuRegion *npu_add_buffer_in(NpuKernel *kernel, NpuMemory memory, const char *name, int64_t address,
                             int64_t bytes) {
    NpuRegion *buffer = add_region(kernel, name, memory);
    buffer->address = address;
    buffer->bytes = bytes;
    return buffer;
}

NpuRegion *npu_add_workspace(NpuKernel *kernel, const tile_param_spec *spec, bool per_core) {
    NpuRegion *workspace = add_region(kernel, spec->name, NPU_MEMORY_GM);
    workspace->spec = arena_copy(kernel->arena, spec, 1, sizeof *spec);
    workspace->per_core = per_core;
    return workspace;
}

NpuKernel *npu_add_kernel(Arena *arena, NpuProgram *program, const tile_signature *signature) {
    NpuKernel *kernel = ARENA_NEW(arena, NpuKernel);
    kernel->arena = arena;
    kernel->signature = *signature;
    kernel->tensors = ARENA_ARRAY(arena, NpuRegion *, signature->param_count);
    kernel->scalars = ARENA_ARRAY(arena, NpuRegister *, signature->param_count);
    kernel->dims = ARENA_ARRAY(arena, NpuRegister *, signature->dim_count);
    for (int i = 0; i < signature->param_count; i++) {
        const tile_param_spec *spec = &signature->params[i];
        if (spec->role == TILE_PARAM_SCALAR) {
            kernel->scalars[i] = npu_add_register(kernel, spec->name, type_named(spec->type_name));
        } else {
            kernel->tensors[i] = npu_add_workspace(kernel, spec, false);
            kernel->tensors[i]->param = i;
        }
    }
    for (int i = 0; i < signature->dim_count; i++)
        kernel->dims[i] = npu_add_register(kernel, signature->dim_names[i], TYPE_I64);
    LIST_PUSH(arena, &program->kernels, kernel);
    return kernel;
}

NpuRegister *npu_find_register(const NpuKernel *kernel, const char *name) {
    return find(kernel, REGISTER_NAMES, name);
}

NpuLabel *npu_find_label(const NpuKernel *kernel, const char *name) {
    return find(kernel, LABEL_NAMES, name);
}

NpuRegion *npu_find_region(const NpuKernel *kernel, const char *name) {
    return find(kernel, REGION_NAMES, name);
}

NpuPlace npu_place(Arena *arena, Span span) {
    if (!span.source)
        return (NpuPlace){0};
    Position position = span_position(span);
    const char *line = span.source->text + span.source->line_starts[position.line - 1];
    line += strspn(line, " \t");
    size_t length = 0;
    while (length <= MAX_QUOTED_BYTES && !strchr("\r\n", line[length]))
        length++;
    return (NpuPlace){span.source->path, position.line, position.column,
                      length > MAX_QUOTED_BYTES ? NULL : arena_string(arena, line, length)};
}

NpuInstruction *npu_instruction(Arena *arena, NpuPlace place, NpuOpcode opcode,
                                const NpuOperand *operands, int operand_count) {
    NpuInstruction *instruction = ARENA_NEW(arena, NpuInstruction);
    *instruction =
        (NpuInstruction){.opcode = opcode, .operand_count = operand_count, .place = place};
    if (operand_count > 0)
        instruction->operands = arena_copy(arena, operands, operand_count, sizeof *operands);
    return instruction;
}
