// `tilec build`, and `tilec check`, which is a build that keeps nothing.
#include "tools/cli/commands.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "compiler/cce/cce.h"
#include "compiler/check/program.h"
#include "compiler/host/host.h"
#include "compiler/ir/print.h"
#include "compiler/npu/npu.h"
#include "tools/cli/entries.h"
#include "tools/cli/memory_report.h"
#include "tools/cli/outline.h"
#include "tools/cli/output.h"
#include "tools/sim/assembler/assemble.h"
#include "tools/sim/assembler/constants.h"
#include "tools/target/link.h"

#include <string.h>

static bool emit_shared(Context *context, const HostVersions *versions, FILE *out) {
    Capture object;
    bool compiled = capture_begin(context, &object) &&
                    host_compile(context, versions, HOST_EMIT_OBJECT, object.stream);
    return capture_end(context, &object) && compiled &&
           link_shared(context, &object, versions, out);
}

// Nothing will run it, so what a launch would be sure to find is looked for now.
static bool read_assembly(Context *context, const Source *assembly, NpuProgram *program) {
    return assembly && assemble(context, assembly, program) && constants_check(context, program);
}

static bool print_cce(Context *context, const Source *assembly, FILE *out) {
    NpuProgram program = {0};
    return read_assembly(context, assembly, &program) && cce_print(context, &program, out);
}

// CCE C and the memory report are made from this text, so they agree with it.
static const Source *compile_for_a2(Context *context, const KernelList *kernels) {
    Capture text;
    bool compiled = capture_begin(context, &text) && npu_compile(context, kernels, text.stream);
    return capture_end(context, &text) && compiled
               ? source_from_text(context, "assembly", text.bytes, text.size)
               : NULL;
}

// A graph is shown as its passes leave it.
static bool show(Context *context, const KernelList *kernels, const TargetOptions *target,
                 Emit emit, FILE *out) {
    LIST(const Graph *) graphs = {0};
    for (int i = 0; i < kernels->count; i++) {
        const Kernel *kernel = kernels->items[i];
        if (kernel->is_graph) {
            const Graph *graph = target_graph(context, kernel, target);
            if (!graph)
                return false;
            LIST_PUSH(&context->arena, &graphs, graph);
            kernel = graph->rewritten;
        }
        if (emit == EMIT_IR) {
            fputs(i ? "\n" : "", out);
            ir_print(context, kernel, out);
        }
    }
    if (emit == EMIT_DOT && graphs.count == 0)
        diag_error(context, (Span){0}, "--emit dot draws graphs, but there are only kernels");
    else if (emit == EMIT_DOT)
        graph_draw(context, graphs.items, graphs.count, out);
    return emit == EMIT_IR || graphs.count > 0;
}

// The A2 has one version, as most CPUs do.
static bool lower_all(Context *context, const KernelList *checked, const TargetOptions *target,
                      HostVersions *lowered) {
    TargetOptions options = *target;
    *lowered = (HostVersions){
        .cpus = host_cpu_versions(target->target == TARGET_A2 ? "native" : target_cpu(target))};
    bool fine = true;
    for (int version = 0; fine && version < lowered->cpus.count; version++) {
        options.cpu = lowered->cpus.names[version];
        for (int i = 0; i < checked->count; i++) {
            const Kernel *kernel =
                target_lower(context, checked->items[i], &options, LOWER_TO_BUILD);
            LIST_PUSH(&context->arena, &lowered->kernels[version], (Kernel *)kernel);
            fine &= kernel != NULL;
        }
        options.explain = NULL;
    }
    return fine;
}

static bool emit_to(Context *context, const HostVersions *versions, const TargetOptions *target,
                    Emit emit, FILE *out) {
    const KernelList *kernels = versions->kernels;
    switch (emit) {
    case EMIT_OBJECT:
        return host_compile(context, versions, HOST_EMIT_OBJECT, out);
    case EMIT_SHARED:
        return emit_shared(context, versions, out);
    case EMIT_LLVM:
        return host_compile(context, versions, HOST_EMIT_LLVM, out);
    case EMIT_ASSEMBLY:
        return target->target == TARGET_A2
                   ? npu_compile(context, kernels, out)
                   : host_compile(context, versions, HOST_EMIT_ASSEMBLY, out);
    case EMIT_CCE:
        return print_cce(context, compile_for_a2(context, kernels), out);
    case EMIT_IR:
    case EMIT_DOT:
        return show(context, kernels, target, emit, out);
    case EMIT_OUTLINE:
    case EMIT_NONE:
        break;
    }
    return true;
}

// What a build makes, held in memory until all of it is there.
typedef struct {
    Capture code;
    Capture header;
    bool has_header;
} Product;

static bool make_product(Context *context, const Checked *checked, const Options *options,
                         Emit emit, Product *product) {
    const TargetOptions *target = &options->target;
    HostVersions versions = {.kernels = {checked->kernels}};
    if (emit != EMIT_IR && emit != EMIT_DOT &&
        !lower_all(context, &checked->kernels, target, &versions))
        return false;
    versions.debugged = options->has_lines ? checked->program->main->tree->source : NULL;
    versions.only_descriptors = options->is_for_python;
    product->has_header = (emit == EMIT_OBJECT || emit == EMIT_SHARED) && !options->is_for_python;
    if (product->has_header) {
        bool written = capture_begin(context, &product->header) &&
                       host_write_header(context, versions.kernels, product->header.stream);
        if (!capture_end(context, &product->header) || !written)
            return false;
    }
    bool written = capture_begin(context, &product->code) &&
                   emit_to(context, &versions, target, emit, product->code.stream);
    return capture_end(context, &product->code) && written;
}

// The command line does not name the header, so its user may not know of the clash.
static bool may_write_header(Context *context, const char *path) {
    Context unheard = {0};
    const Source *old = source_read(&unheard, path, (Span){0});
    const char *clash = old && old->length && !strstr(old->text, HOST_HEADER_GUARD)
                            ? "tilec did not write the file of that name"
                        : strcmp(basename(path), "tilert.h") == 0 ? "it would hide the runtime's"
                                                                  : NULL;
    arena_release(&unheard.arena);
    if (clash)
        diag_error(context, (Span){0}, "cannot write the header %s: %s; give -o another name", path,
                   clash);
    return !clash;
}

// `header` may be null.
static bool deliver(Context *context, const Outline *outline, Output main, const Capture *header) {
    const Options *options = outline->options;
    Output outputs[3] = {main};
    int count = 1;
    if (header && !output_is_stream(main.path))
        outputs[count++] = (Output){path_with_suffix(&context->arena, main.path, ".h"),
                                    output_write_capture, header};
    if (count > 1 && strcmp(main.path, outputs[1].path) != 0 &&
        !may_write_header(context, outputs[1].path))
        return false;
    if (options->dependency_file)
        outputs[count++] = (Output){options->dependency_file, outline_write_make_rule, outline};
    return outputs_write(context, outputs, count, options->paths.items[0]);
}

static bool build_from_assembly(Context *context, const Options *options) {
    Capture code;
    bool printed =
        capture_begin(context, &code) &&
        print_cce(context, source_read(context, options->paths.items[0], (Span){0}), code.stream);
    return capture_end(context, &code) && printed &&
           deliver(context, &(Outline){options, NULL},
                   (Output){options->output, output_write_capture, &code}, NULL);
}

bool command_build(Context *context, const Options *options) {
    const char *source = options->paths.items[0];
    if (path_is_assembly(source))
        return build_from_assembly(context, options);
    Checked checked;
    if (!entries_check(context, options, &checked))
        return false;
    Outline outline = {options, &checked};
    if (options->emit == EMIT_OUTLINE)
        return deliver(context, &outline, (Output){options->output, outline_write_json, &outline},
                       NULL);
    if (checked.kernels.count == 0) {
        diag_error(context, (Span){0}, "%s has no kernel that can be built", source);
        return false;
    }
    Product product;
    return make_product(context, &checked, options, options->emit, &product) &&
           deliver(context, &outline,
                   (Output){options->output, output_write_capture, &product.code},
                   product.has_header ? &product.header : NULL);
}

static bool report_memory(Context *context, const Source *assembly) {
    NpuProgram program = {0};
    if (!read_assembly(context, assembly, &program))
        return false;
    memory_report(&context->arena, &program, stdout);
    return true;
}

bool command_check(Context *context, const Options *options) {
    if (path_is_assembly(options->paths.items[0]))
        return report_memory(context, source_read(context, options->paths.items[0], (Span){0}));
    Checked checked;
    if (!entries_check(context, options, &checked))
        return false;
    KernelList kernels = checked.kernels;
    Target target = options->target.target;
    HostVersions lowered;
    if (target == TARGET_NONE && options->target.explain) {
        TargetOptions host = options->target;
        host.target = TARGET_HOST;
        return lower_all(context, &kernels, &host, &lowered);
    }
    if (kernels.count == 0 || target == TARGET_NONE || target == TARGET_REF)
        return true;
    if (target == TARGET_A2)
        return lower_all(context, &kernels, &options->target, &lowered) &&
               report_memory(context, compile_for_a2(context, lowered.kernels));
    Product product;
    return make_product(context, &checked, options, EMIT_OBJECT, &product);
}
