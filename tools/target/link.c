#include "tools/target/link.h"

#include "compiler/base/diagnostic.h"
#include "tools/target/process.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARM_SYSTEM "aarch64-linux-gnu"

typedef struct {
    bool for_arm;
    const char *library;
    const char *flags[2];
} Link;

static bool refuse(Context *context, const char *what, int error) {
    diag_error(context, (Span){0}, "cannot link: %s: %s", what, strerror(error));
    return false;
}

// It lies in ../lib from the command, both in the build tree and once installed.
static const char *find_library(Context *context, const Link *link) {
    char command[PATH_MAX];
    if (!realpath("/proc/self/exe", command)) {
        refuse(context, "/proc/self/exe", errno);
        return NULL;
    }
    const char *library = arena_printf(&context->arena, "%s/lib/%s%s", dirname(dirname(command)),
                                       link->for_arm ? ARM_SYSTEM "/" : "", link->library);
    if (access(library, R_OK) == 0)
        return library;
    refuse(context, library, errno);
    if (link->for_arm)
        diag_note(context, (Span){0}, "`make aarch64` builds it");
    return NULL;
}

static bool write_file(Context *context, const char *path, const Capture *content) {
    FILE *file = fopen(path, "wb");
    if (!file)
        return refuse(context, path, errno);
    bool whole = fwrite(content->bytes, 1, content->size, file) == content->size;
    return (fclose(file) == 0 && whole) || refuse(context, path, errno);
}

static bool copy_file(Context *context, const char *path, FILE *out) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return refuse(context, path, errno);
    char block[BUFSIZ];
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;)
        fwrite(block, 1, size, out);
    bool whole = !ferror(file) || refuse(context, path, errno);
    fclose(file);
    return whole;
}

static bool run_linker(Context *context, const char *const *command, const sigset_t *signals) {
    int status = process_run(command, signals);
    if (status < 0)
        return refuse(context, command[0], errno);
    if (status != 0)
        diag_error(context, (Span){0}, "cannot link: %s failed", command[0]);
    return status == 0;
}

// The linker gets the signal mask from before the hold, so that an interrupt stops it at once.
static bool link_in(Context *context, const char *folder, const Capture *object, const Link *link,
                    const sigset_t *signals, FILE *out) {
    const char *input = arena_printf(&context->arena, "%s/kernels.o", folder);
    const char *output = arena_printf(&context->arena, "%s/kernels", folder);
    const char *library = find_library(context, link);
    const char *linker = link->for_arm ? ARM_SYSTEM "-gcc" : "cc";
    const char *command[] = {linker, link->flags[0], link->flags[1], "-pthread", "-o",
                             output, input,          library,        NULL};
    bool linked = library && write_file(context, input, object) &&
                  run_linker(context, command, signals) && copy_file(context, output, out);
    unlink(input);
    unlink(output);
    rmdir(folder);
    return linked;
}

static bool link_object(Context *context, const Capture *object, const Link *link, FILE *out) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : P_tmpdir;
    sigset_t signals = interrupts_hold();
    const char *folder = mkdtemp(arena_printf(&context->arena, "%s/tilec-XXXXXX", parent));
    bool linked = folder ? link_in(context, folder, object, link, &signals, out)
                         : refuse(context, parent, errno);
    interrupts_allow(&signals);
    return linked;
}

// The runtime's threads outlive a dlclose, so the library must stay mapped.
bool link_shared(Context *context, const Capture *object, const HostVersions *versions, FILE *out) {
    const char *flags = arena_printf(&context->arena, "-Wl,-z,nodelete,-z,noexecstack%s",
                                     versions->debugged ? "" : ",--strip-debug");
    Link link = {host_is_arm(versions->cpus.names[0]), "libtilert.a", {"-shared", flags}};
    return link_object(context, object, &link, out);
}

// A static program needs no libraries where it is emulated.
bool link_guest(Context *context, const Capture *object, const char *descriptor, FILE *out) {
    const char *alias =
        arena_printf(&context->arena, "-Wl,-s,--defsym=guest_kernel=%s", descriptor);
    return link_object(context, object, &(Link){true, "libtilert_guest.a", {"-static", alias}},
                       out);
}
