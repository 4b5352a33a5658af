// libFuzzer's entry. TILEC_FUZZ names the parser that gets the input, and what it accepts goes on
// through the code that trusts it.
#include "compiler/base/source.h"
#include "compiler/cce/cce.h"
#include "compiler/ir/print.h"
#include "compiler/stdlib/stdlib.h"
#include "compiler/syntax/ast.h"
#include "compiler/syntax/format.h"
#include "tools/cli/memory_report.h"
#include "tools/device/device.h"
#include "tools/harness/runner.h"
#include "tools/sim/assembler/assemble.h"
#include "tools/sim/assembler/constants.h"
#include "tools/tensor/file.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_RUNS = 3 // of entries, cases or points, since the rest would add only time
};

typedef struct {
    Context context;
    const char *bytes;
    size_t size;
} Input;

static FILE *nowhere;

// As source_read, which refuses a NUL.
static const Source *as_text(Input *input, const char *path) {
    return source_from_text(&input->context, path, input->bytes,
                            strnlen(input->bytes, input->size));
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for a wrapped function
const SyntaxTree *__real_syntax_parse(Context *context, const Source *source);

// Parses the standard library once, and not for each input.
const SyntaxTree *__wrap_syntax_parse(Context *context, const Source *source) {
    static Context lasting;
    static const Source *library;
    static const SyntaxTree *tree;
    if (!library) {
        library = stdlib_source(&lasting);
        tree = __real_syntax_parse(&lasting, library);
    }
    return strcmp(source->path, library->path) == 0 ? tree : __real_syntax_parse(context, source);
}

bool __real_tensor_create(Context *context, Type type, int rank, const int64_t *shape,
                          Tensor *made);

// A case may rightly ask for gigabytes. Here memory runs out sooner.
bool __wrap_tensor_create(Context *context, Type type, int rank, const int64_t *shape,
                          Tensor *made) {
    bool is_large = shape_bytes(type, rank, shape) > 1 << 16;
    return __real_tensor_create(context, type, is_large ? 1 : rank,
                                is_large ? &(int64_t){-1} : shape, made);
}
// NOLINTEND(bugprone-reserved-identifier)

static void fuzz_tile(Input *input) {
    Context *context = &input->context;
    const Source *source = as_text(input, "k.tile");
    const Source *formatted = syntax_format(context, source);
    const Source *again = formatted ? syntax_format(context, formatted) : NULL;
    if (formatted && (!again || strcmp(formatted->text, again->text) != 0))
        abort();
    const Program *program = program_parse(context, source);
    EntryList entries = program ? program_entries(program) : (EntryList){0};
    for (int i = 0; i < entries.count && i < MOST_RUNS; i++) {
        const Kernel *kernel =
            check_entry(context, program, &entries.items[i], &(Instantiation){0});
        if (kernel)
            ir_print(context, kernel, nowhere);
    }
}

static void fuzz_assembly(Input *input) {
    NpuProgram program = {0};
    if (assemble(&input->context, as_text(input, "k.s"), &program) &&
        constants_check(&input->context, &program)) {
        memory_report(&input->context.arena, &program, nowhere);
        cce_print(&input->context, &program, nowhere);
    }
}

static void fuzz_tensor(Input *input, const char *name) {
    TensorFile file = {.context = &input->context,
                       .path = "x",
                       .stream = fmemopen((void *)input->bytes, input->size, "rb"),
                       .left = (int64_t)input->size};
    Tensor tensor = {0};
    if (name ? safetensors_read(&file, name, &tensor) : npy_read(&file, &tensor)) {
        tensor_write_npy(&tensor, nowhere);
        tensor_take_codes(&input->context, &tensor, TYPE_I4, "x", (Span){0});
    }
    tensor_free(&tensor);
    fclose(file.stream);
}

static void fuzz_npy(Input *input) {
    fuzz_tensor(input, NULL);
}

static void fuzz_safetensors(Input *input) {
    fuzz_tensor(input, "x");
}

// The seeds name files in the working folder.
static void fuzz_case(Input *input) {
    Instances instances = {.cpus = {{"native"}, 1}};
    Runner runner = {.options = &(HarnessOptions){.target = "ref"}, .report.out = nowhere};
    const Json *root = json_parse(&input->context, as_text(input, "case.json"));
    CaseList cases = {0};
    bool is_valid =
        root && case_file_is_likely(root) && case_file_read(&input->context, root, &cases);
    for (int i = 0; is_valid && i < cases.count && i < MOST_RUNS; i++) {
        Case *test = &cases.items[i];
        test->point_count = test->point_count < MOST_RUNS ? test->point_count : MOST_RUNS;
        runner_run_case(&runner, &instances, "case.json", test);
    }
    report_write_junit(&runner.report, nowhere);
    arena_release(&runner.report.arena);
    instances_release(&instances);
}

static void fuzz_device(Input *input) {
    Device device;
    if (device_read_any(&input->context, as_text(input, "device.json"), &device))
        device_write(&device, nowhere);
}

static void fuzz_tuning(Input *input) {
    static const char kernel[] = "kernel k<T, ROWS = 1>(out y: T[N]) { y = ROWS; }";
    Context *context = &input->context;
    Records records = {0};
    if (!records_parse(context, as_text(input, "record.json"), &(TargetOptions){0}, &records))
        return;
    const Program *program =
        program_parse(context, source_from_text(context, "k.tile", kernel, strlen(kernel)));
    const Entry *entry = program_entries(program).items;
    Defines defines = {0};
    if (records_apply(context, &records, entry, &defines) &&
        records_check_used(context, &records, "it is not used"))
        check_entry(context, program, entry,
                    &(Instantiation){defines.items, defines.count, NULL, 0});
}

static void (*chosen)(Input *);

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    (void)argc, (void)argv;
    static const struct {
        const char *name;
        void (*fuzz)(Input *);
    } parsers[] = {{"tile", fuzz_tile},    {"assembly", fuzz_assembly},
                   {"npy", fuzz_npy},      {"safetensors", fuzz_safetensors},
                   {"case", fuzz_case},    {"device", fuzz_device},
                   {"tuning", fuzz_tuning}};
    const char *name = getenv("TILEC_FUZZ");
    for (int i = 0; name && i < COUNT_OF(parsers); i++)
        chosen = strcmp(name, parsers[i].name) == 0 ? parsers[i].fuzz : chosen;
    if (!chosen) {
        fputs("TILEC_FUZZ names no parser\n", stderr);
        exit(2);
    }
    nowhere = fopen("/dev/null", "w");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Input input = {.bytes = (const char *)bytes, .size = size};
    chosen(&input);
    for (int i = 0; i < input.context.diagnostics.count; i++) {
        const char *message = input.context.diagnostics.items[i].message;
        if (strncmp(message, "internal error", strlen("internal error")) == 0)
            abort();
    }
    diag_flush(&input.context, nowhere);
    arena_release(&input.context.arena);
    return 0;
}
