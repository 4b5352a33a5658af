// The tilec command.
#include "compiler/base/diagnostic.h"
#include "tools/cli/commands.h"
#include "tools/cli/option_files.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <string.h>

#define TILEC_VERSION "0.1.0"

enum {
    EXIT_FINE,
    EXIT_WRONG_INPUT,
    EXIT_BAD_USAGE,
};

static const char help[] =
    "tilec compiles .tile kernels for this CPU or the Atlas A2 NPU.\n"
    "\n"
    "Usage:\n"
    "  tilec build FILE -o OUT [--emit obj|so|ir|llvm|asm|cce|dot]   (or: tilec FILE -o OUT)\n"
    "  tilec run   FILE NAME=VALUE... [--out NAME=FILE.npy]... [--blocks N] [--sanitize]\n"
    "  tilec check FILE\n"
    "  tilec test  CASE.json|DIR... [--junit FILE.xml] [--blocks N] [--no-sanitize]\n"
    "  tilec profile FILE NAME=VALUE... [--device NAME|FILE.json] [--blocks N] [--sanitize]\n"
    "                [--trace FILE.json] [--html FILE.html]\n"
    "  tilec bench FILE NAME=VALUE... | CASE.json [--seconds S] [--json FILE] [--blocks N]\n"
    "  tilec tune  FILE NAME=VALUE... --try NAME=V1,V2... -o RECORD.json [--seconds S]\n"
    "              [--tolerance X] [--device NAME|FILE.json] [--blocks N] [--sanitize]\n"
    "  tilec estimate FILE NAME=VALUE... [--device NAME|host|FILE.json] [--json FILE]\n"
    "                 [--svg FILE] [--seconds S] [--blocks N]\n"
    "\n"
    "Options of every command:\n"
    "  --entry NAME      the kernel or export, where the file has several\n"
    "  -D NAME=VALUE     set a compile-time parameter, or make a dimension static\n"
    "  --tuned FILE      take compile-time parameters from a record of `tune`; -D wins\n"
    "  --target TARGET   host, a2 (built as assembly, run in the simulator) or ref\n"
    "  --cpu NAME        native (the default), x86-64-v2, x86-64-v3, x86-64-v4, portable\n"
    "                    (those three), alderlake, cascadelake, znver4 or aarch64\n"
    "  --explain         say what each pass did to a graph, and list its launches\n"
    "  --disable PASSES  switch off some of those passes, or `all`\n"
    "  -h, --help        show this text\n"
    "  --version         show the version\n"
    "\n"
    "--emit follows from OUT's suffix: .o, .so, .ir, .ll, .s, .cce or .dot. An object or\n"
    "library comes with a C header. VALUE is a number, x.npy or model.safetensors:tensor.name.\n"
    "`run`, `check` and `profile` also take an A2 .s file. `check --target a2` lists on-chip\n"
    "memory, and `profile` models an A2's cycles. TILE_NUM_THREADS sets the host's thread count.\n"
    "`estimate` models time and memory from shapes alone; its device stands for --target.\n"
    "\n"
    "Exit status: 0 fine, 1 the input is wrong or a check failed, 2 bad usage.\n";

static bool run_command(Context *context, const Options *options) {
    switch (options->command) {
    case COMMAND_BUILD:
        return command_build(context, options);
    case COMMAND_RUN:
        return command_run(context, options);
    case COMMAND_CHECK:
        return command_check(context, options);
    case COMMAND_TEST:
        return command_test(context, options);
    case COMMAND_PROFILE:
        return command_profile(context, options);
    case COMMAND_BENCH:
        return command_bench(context, options);
    case COMMAND_TUNE:
        return command_tune(context, options);
    case COMMAND_ESTIMATE:
        return command_estimate(context, options);
    case COMMAND_HELP:
        fputs(help, stdout);
        break;
    case COMMAND_VERSION:
        puts("tilec " TILEC_VERSION);
        break;
    }
    return true;
}

static bool flush_output(Context *context) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    diag_error(context, (Span){0}, "cannot write to standard output: %s", strerror(errno));
    return false;
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "");  // carets need the widths of characters; numbers stay in C's form
    signal(SIGXFSZ, SIG_IGN); // past a limit on file size, fail the write instead of dying
    Context context = {0};
    Options options;
    int status = EXIT_BAD_USAGE;
    if (options_parse(&context, argc - 1, argv + 1, &options))
        status = options_read_records(&context, &options) && run_command(&context, &options) &&
                         flush_output(&context)
                     ? EXIT_FINE
                     : EXIT_WRONG_INPUT;
    diag_flush(&context, stderr);
    if (status == EXIT_BAD_USAGE)
        fputs("See 'tilec --help'.\n", stderr);
    arena_release(&context.arena);
    return status;
}
