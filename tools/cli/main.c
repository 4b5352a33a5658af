// The tilec command.
#include "compiler/base/diagnostic.h"
#include "tools/cli/commands.h"
#include "tools/cli/option_files.h"
#include "tools/lsp/server.h"
#include "tools/manual/manual.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <string.h>

enum {
    EXIT_FINE,
    EXIT_WRONG_INPUT,
    EXIT_BAD_USAGE,
};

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
    case COMMAND_FMT:
        return command_fmt(context, options);
    case COMMAND_LSP:
        return lsp_serve(context, stdin, stdout);
    case COMMAND_HELP:
        return manual_print(context, options->paths.count ? options->paths.items[0] : NULL, stdout);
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
