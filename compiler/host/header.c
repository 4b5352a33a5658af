// The C and C++ header that goes with an object.
#include "compiler/base/diagnostic.h"
#include "compiler/base/table.h"
#include "compiler/host/c_names.h"
#include "compiler/host/host.h"
#include "compiler/ir/print.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

typedef struct {
    Context *context;
    FILE *out;
    Table names; // that the header has defined
} Header;

static const char *c_type(Context *context, const Param *param) {
    Type type = param->value->type;
    if (param->role != TILE_PARAM_SCALAR)
        return "const DLTensor *";
    if (!type_is(type, KIND_INTEGER))
        return type == TYPE_BOOL ? "bool " : "float ";
    return arena_printf(&context->arena, "%sint%d_t ", type_is(type, KIND_SIGNED) ? "" : "u",
                        8 * type_bytes(type));
}

static const char *c_literal(Context *context, Type type, Scalar value) {
    if (!type_is(type, KIND_FLOAT)) {
        ScalarText digits = scalar_text(type, value);
        return value.i == INT64_MIN ? "INT64_MIN"
                                    : arena_printf(&context->arena, "%s", digits.text);
    }
    if (isnan(value.f))
        return "__builtin_nanf(\"\")";
    if (isinf(value.f))
        return value.f < 0 ? "-__builtin_inff()" : "__builtin_inff()";
    ScalarText digits = scalar_text(TYPE_F32, value);
    return arena_printf(&context->arena, "%s%sf", digits.text,
                        strpbrk(digits.text, ".e") ? "" : ".0");
}

static const char *default_macro(Context *context, const Kernel *kernel, const Param *param) {
    char *name = arena_printf(&context->arena, "%s_DEFAULT_%s", kernel->name, param->value->name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return name;
}

static void write_default(Header *header, const Kernel *kernel, const Param *param) {
    Context *context = header->context;
    const char *name = default_macro(context, kernel, param);
    if (table_get(&header->names, name, strlen(name)))
        diag_error(context, param->value->span,
                   "the header would define %s twice; rename '%s' or its kernel", name,
                   param->value->name);
    table_put(&context->arena, &header->names, name, strlen(name), header);
    fprintf(header->out, "#define %s (%s)\n", name,
            c_literal(context, param->value->type, param->default_value));
}

static void write_comment(Header *header, const CFunction *c) {
    static const char *const roles[] = {
        [TILE_PARAM_IN] = "in",
        [TILE_PARAM_OUT] = "out",
        [TILE_PARAM_INOUT] = "inout",
        [TILE_PARAM_SCALAR] = "",
    };
    fprintf(header->out, "\n/* %s%s\n", c->name,
            c->kind == C_PREPARE ? " copies the weights to a plan, for tile_plan_free to release."
                                 : "");
    for (int i = 0; i < c->params.count; i++) {
        const Param *param = c->params.items[i];
        fprintf(header->out, " *   %-5s %s: %s\n", roles[param->role], param->value->name,
                ir_type_text(header->context, param->value->type, &param->value->shape));
    }
    fputs(" */\n", header->out);
}

static void write_function(Header *header, const CFunction *c) {
    write_comment(header, c);
    fprintf(header->out, "tile_status %s(\n    tile_stream *stream%s", c->name,
            c->kind == C_CALL_WITH_PLAN ? ",\n    const tile_plan *plan" : "");
    for (int i = 0; i < c->params.count; i++) {
        const char *name = c->params.items[i]->value->name;
        bool suits =
            c_names_suits_parameter(name) && (c->kind == C_CALL || strcmp(name, "plan") != 0);
        fprintf(header->out, suits ? ",\n    %s%s" : ",\n    %s /* %s */",
                c_type(header->context, c->params.items[i]), name);
    }
    fputs(c->kind == C_PREPARE ? ",\n    tile_plan **plan);\n" : ");\n", header->out);
    for (int i = 0; i < c->params.count; i++)
        if (c->params.items[i]->has_default)
            write_default(header, c->kernel, c->params.items[i]);
}

bool host_write_header(Context *context, const KernelList *kernels, FILE *out) {
    int earlier_errors = context->error_count;
    if (!c_names_check_exports(context, kernels))
        return false;
    Header header = {.context = context, .out = out};
    for (int i = 0; i < kernels->count; i++) {
        const char *name = kernels->items[i]->name;
        table_put(&context->arena, &header.names, name, strlen(name), &header);
    }
    // No two objects of one program export the same name, so any of them makes a unique guard.
    const char *guard = kernels->count ? kernels->items[0]->name : "";
    fprintf(out,
            "/* Written by tilec. Each function returns TILE_OK, or an error that\n"
            " * tile_last_error() explains. A null stream runs the kernel now. */\n"
            "#ifndef " HOST_HEADER_GUARD "%s\n#define " HOST_HEADER_GUARD "%s\n\n"
            "#include <stdbool.h>\n#include <tilert.h>\n\n"
            "#ifdef __cplusplus\nextern \"C\" {\n#endif\n",
            guard, guard);
    CFunctionList functions = c_functions(context, kernels);
    for (int i = 0; i < functions.count; i++)
        write_function(&header, &functions.items[i]);
    fputs("\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n", out);
    return context->error_count == earlier_errors;
}
