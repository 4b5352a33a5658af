#include "compiler/cce/stub.h"

#include <inttypes.h>

static bool is_workspace(const NpuRegion *region) {
    return region->memory == NPU_MEMORY_GM && region->param < 0;
}

static void add_argument(const CcePrinter *printer, CceEntry *entry, const char *type,
                         const char *name, const char *value) {
    CceArgument argument = {cce_format(printer, "%s%s", type, name), value};
    LIST_PUSH(printer->arena, &entry->arguments, argument);
}

static void add_register(const CcePrinter *printer, CceEntry *entry, const NpuRegister *reg) {
    const char *name = cce_register(printer, reg);
    add_argument(printer, entry, reg->is_float ? "float " : "int64_t ", name, name);
}

// Pointers and dimensions come before scalars, so that all that is 8 bytes wide lies together.
CceEntry cce_entry(const CcePrinter *printer) {
    const NpuKernel *kernel = printer->kernel;
    CceEntry entry = {0};
    for (int i = 0; i < kernel->code.count; i++)
        entry.joins_cores |= kernel->code.items[i]->opcode.op == NPU_SYNC_ALL;
    entry.signals = entry.joins_cores || npu_uses_cube(kernel);
    bool vectors_alone = entry.joins_cores && !npu_uses_cube(kernel);
    entry.name = cce_format(printer, "%s_%s", printer->name, vectors_alone ? "mix_aiv" : "kernel");
    if (entry.signals)
        add_argument(printer, &entry, "__gm__ uint8_t *", "signals", "(uint8_t *)signals");
    for (int i = 0, workspaces = 0; i < kernel->regions.count; i++) {
        const NpuRegion *region = kernel->regions.items[i];
        const char *name = cce_region(printer, region);
        if (region->memory == NPU_MEMORY_GM)
            add_argument(
                printer, &entry, "__gm__ uint8_t *", name,
                is_workspace(region)
                    ? cce_format(printer, "(uint8_t *)workspace + starts[%d]", workspaces++)
                    : cce_format(printer, "(uint8_t *)%s", name));
    }
    for (int i = 0; i < kernel->signature.dim_count; i++)
        add_register(printer, &entry, kernel->dims[i]);
    for (int floats = 0; floats < 2; floats++)
        for (int i = 0; i < kernel->signature.param_count; i++)
            if (kernel->scalars[i] && kernel->scalars[i]->is_float == floats)
                add_register(printer, &entry, kernel->scalars[i]);
    return entry;
}

static const char *number(const CcePrinter *printer, int64_t value) {
    return cce_constant(printer, TYPE_I64, (Scalar){value});
}

static const char *formula(const CcePrinter *printer, const int64_t *word) {
    static const char *const methods[] = {
        [TILE_FORMULA_ADD] = "add",    [TILE_FORMULA_SUB] = "sub", [TILE_FORMULA_MUL] = "mul",
        [TILE_FORMULA_DIV] = "div",    [TILE_FORMULA_MOD] = "mod", [TILE_FORMULA_MIN] = "lesser",
        [TILE_FORMULA_MAX] = "greater"};
    const char *terms[TILE_MAX_FORMULA_DEPTH + 1] = {0};
    for (int count = 0; *word != TILE_FORMULA_END; word++) {
        if (*word == TILE_FORMULA_CONST) {
            terms[count++] = number(printer, *++word);
        } else if (*word == TILE_FORMULA_DIM) {
            terms[count++] = cce_register(printer, printer->kernel->dims[*++word]);
        } else if (count >= 2) {
            count--;
            terms[count - 1] = cce_format(printer, "layout.%s(%s, %s)", methods[*word],
                                          terms[count - 1], terms[count]);
        }
    }
    return terms[0];
}

const char *cce_extent(const CcePrinter *printer, const tile_axis_spec *axis) {
    if (axis->formula)
        return formula(printer, axis->formula);
    if (axis->dim < 0)
        return number(printer, axis->offset);
    const char *text = cce_register(printer, printer->kernel->dims[axis->dim]);
    if (axis->scale != 1)
        text = cce_format(printer, "layout.mul(%s, %s)", number(printer, axis->scale), text);
    if (axis->offset != 0)
        text = cce_format(printer, "layout.add(%s, %s)", text, number(printer, axis->offset));
    return text;
}

// Adds each dimension's name, after `type`.
static void add_dimensions(const CcePrinter *printer, CceList *list, const char *type) {
    for (int i = 0; i < printer->kernel->signature.dim_count; i++)
        LIST_PUSH(
            printer->arena, list,
            cce_format(printer, "%s%s", type, cce_register(printer, printer->kernel->dims[i])));
}

static CceList with_dimensions(const CcePrinter *printer, const char *first, const char *type) {
    CceList list = {0};
    LIST_PUSH(printer->arena, &list, first);
    add_dimensions(printer, &list, type);
    return list;
}

// Prints NAME_plan, which checks a launch and places its workspaces; returns their number.
static int print_plan(const CcePrinter *printer, const CceEntry *entry) {
    FILE *out = printer->out;
    const NpuKernel *kernel = printer->kernel;
    CceList list = with_dimensions(printer, "int64_t *starts, int32_t &blocks", "int64_t ");
    cce_print_list(printer, cce_format(printer, "static int64_t %s_plan(", printer->name), &list,
                   ") {");
    const char *all = npu_uses_cube(kernel) ? "TILE_CORES / 2" : "TILE_CORES";
    fprintf(out, "    if (blocks == 0)\n        blocks = %s;\n",
            kernel->cores ? number(printer, kernel->cores) : all);
    fprintf(out, "    if (blocks < 0 || blocks > %s",
            entry->joins_cores ? all : number(printer, NPU_MAX_CORES));
    for (int i = 0; i < kernel->signature.dim_count; i++)
        fprintf(out, " || %s < 0", cce_register(printer, kernel->dims[i]));
    fputs(")\n        return -1;\n", out);
    int count = 0;
    for (int i = 0; i < kernel->regions.count; i++) {
        const NpuRegion *region = kernel->regions.items[i];
        if (!is_workspace(region))
            continue;
        CceList factors = {0};
        LIST_PUSH(printer->arena, &factors, number(printer, (region->spec->type_bits + 7) / 8));
        if (region->per_core)
            LIST_PUSH(printer->arena, &factors, "blocks");
        for (int axis = 0; axis < region->spec->rank; axis++)
            LIST_PUSH(printer->arena, &factors, cce_extent(printer, &region->spec->axes[axis]));
        fputs(count ? "" : "    tile_layout layout;\n", out);
        cce_print_list(printer, cce_format(printer, "    starts[%d] = layout.reserve({", count++),
                       &factors, "});");
    }
    fprintf(out, "    return %s;\n}\n\n", count ? "layout.bad ? -1 : layout.bytes" : "0");
    return count;
}

static void print_planning(const CcePrinter *printer, int workspaces, const char *before) {
    CceList list = with_dimensions(printer, workspaces ? "starts, blocks" : "nullptr, blocks", "");
    if (workspaces)
        fprintf(printer->out, "    int64_t starts[%d];\n", workspaces);
    cce_print_list(printer, cce_format(printer, "    %s::%s_plan(", before, printer->name), &list,
                   ");");
}

static const char *shape(const CcePrinter *printer, const tile_param_spec *spec) {
    const char *text = "";
    for (int axis = 0; axis < spec->rank; axis++)
        text = cce_format(printer, "%s%s%s", text, axis ? ", " : "", spec->axes[axis].text);
    return text;
}

void cce_add_parameter(const CcePrinter *printer, CceList *list, int index) {
    const tile_param_spec *spec = &printer->kernel->signature.params[index];
    Type type = type_named(spec->type_name);
    const char *detail = "";
    const char *declaration;
    if (spec->role == TILE_PARAM_SCALAR) {
        declaration =
            cce_format(printer, "%s %s", type_is(type, KIND_FLOAT) ? "float" : cce_type(type),
                       cce_register(printer, printer->kernel->scalars[index]));
        if (spec->has_default)
            detail = cce_format(printer, " = %s",
                                scalar_text(type, (Scalar){spec->default_value.i}).text);
    } else {
        declaration = cce_format(printer, "%svoid *%s", spec->role == TILE_PARAM_IN ? "const " : "",
                                 cce_region(printer, printer->kernel->tensors[index]));
        detail = cce_format(printer, "[%s]", shape(printer, spec));
    }
    LIST_PUSH(printer->arena, list, declaration);
    fprintf(printer->out, "%s\n",
            cce_comment(printer,
                        cce_format(printer, "  %s: %s%s", spec->name, spec->type_name, detail)));
}

static void print_launch(const CcePrinter *printer, const CceEntry *entry, int workspaces) {
    FILE *out = printer->out;
    CceList list = {0};
    LIST_PUSH(printer->arena, &list, "void *stream, int32_t blocks");
    fputs("// Returns 0 once the launch is queued. Tensors are dense, and in device memory.\n",
          out);
    for (int i = 0; i < printer->kernel->signature.param_count; i++)
        cce_add_parameter(printer, &list, i);
    add_dimensions(printer, &list, "int64_t ");
    LIST_PUSH(printer->arena, &list, "void *workspace");
    cce_print_list(printer, cce_format(printer, "extern \"C\" int32_t %s_launch(", printer->name),
                   &list, ") {");
    print_planning(printer, workspaces, "int64_t bytes = ");
    fputs("    if (bytes < 0 || (bytes > 0 && !workspace))\n        return -1;\n", out);
    if (entry->signals)
        fputs("    uint64_t signals = 0;\n"
              "    uint32_t signal_bytes = 0;\n"
              "    if (int32_t error = TILE_FIND_SIGNALS(&signals, &signal_bytes))\n"
              "        return error;\n",
              out);
    CceList values = {0};
    for (int i = 0; i < entry->arguments.count; i++)
        LIST_PUSH(printer->arena, &values, entry->arguments.items[i].value);
    cce_print_list(printer,
                   cce_format(printer, "    ::%s<<<blocks, nullptr, stream>>>(", entry->name),
                   &values, ");");
    fputs("    return 0;\n}\n", out);
}

void cce_print_stub(const CcePrinter *printer, const CceEntry *entry) {
    int workspaces = print_plan(printer, entry);
    CceList list = with_dimensions(printer, "int32_t blocks", "int64_t ");
    fputs("// The device memory that a launch needs as scratch, or -1 if it would be refused.\n",
          printer->out);
    cce_print_list(printer,
                   cce_format(printer, "extern \"C\" int64_t %s_workspace_bytes(", printer->name),
                   &list, ") {");
    print_planning(printer, workspaces, "return ");
    fputs("}\n\n", printer->out);
    print_launch(printer, entry, workspaces);
}
