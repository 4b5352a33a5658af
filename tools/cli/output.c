// Each file is written beside its destination, and all are renamed once all are complete.
#include "tools/cli/output.h"

#include "compiler/base/diagnostic.h"
#include "tools/cli/paths.h"
#include "tools/target/capture.h"
#include "tools/target/process.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *destination; // with links resolved; null for a stream
    const char *folder;
    mode_t mode;
    char *temporary;
} Pending;

void output_write_capture(const void *capture, FILE *stream) {
    fwrite(((const Capture *)capture)->bytes, 1, ((const Capture *)capture)->size, stream);
}

static bool is_standard_output(const char *path) {
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool output_is_stream(const char *path) {
    struct stat status;
    return is_standard_output(path) ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool refuse(Context *context, const char *path, const char *reason) {
    diag_error(context, (Span){0}, "cannot write %s: %s", path, reason);
    return false;
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

static bool may_replace(Context *context, const char *path, const char *source) {
    if (paths_are_one_file(path, source))
        return refuse(context, path, "it is the source file");
    // Sources that were imported, and models that were read, are known by their names.
    if (strcmp(path_suffix(path), ".tile") == 0 || strcmp(path_suffix(path), ".safetensors") == 0)
        return refuse(context, path, "tilec only reads files of this kind");
    if (strcmp(path_suffix(path), ".npz") == 0)
        return refuse(context, path, "tilec writes one tensor to a file; name it .npy");
    return true;
}

static bool find_destination(Context *context, const char *path, Pending *pending) {
    Arena *arena = &context->arena;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return refuse(context, path, strerror(errno));
    if ((exists && S_ISDIR(old.st_mode)) || path[strlen(path) - 1] == '/')
        return refuse(context, path, strerror(EISDIR));
    char resolved[PATH_MAX];
    const char *file = exists && realpath(path, resolved) ? resolved : path;
    const char *name = basename(arena_printf(arena, "%s", file));
    if (!realpath(dirname(arena_printf(arena, "%s", file)), resolved))
        return refuse(context, path, strerror(errno));
    pending->folder = arena_printf(arena, "%s", resolved);
    pending->destination = arena_printf(arena, "%s/%s", resolved, name);
    pending->mode = exists ? old.st_mode & ACCESSPERMS : new_file_mode();
    return true;
}

// Closes the stream, unless it is standard output. A null stream failed to open.
static bool write_to(Context *context, const Output *output, FILE *stream) {
    if (!stream)
        return refuse(context, output->path, strerror(errno));
    output->write(output->content, stream);
    int error = ferror(stream) || fflush(stream) != 0 ? errno : 0;
    if (stream != stdout && fclose(stream) != 0 && !error)
        error = errno;
    return !error || refuse(context, output->path, strerror(error));
}

static bool write_temporary(Context *context, const Output *output, Pending *pending) {
    char *temporary = arena_printf(&context->arena, "%s/.tilec-XXXXXX", pending->folder);
    int descriptor = mkstemp(temporary);
    if (descriptor < 0)
        return refuse(context, output->path, strerror(errno));
    pending->temporary = temporary;
    fchmod(descriptor, pending->mode); // some file systems have no modes
    return write_to(context, output, fdopen(descriptor, "wb"));
}

static bool replace_files(Context *context, const Output *outputs, Pending *pending, int count) {
    sigset_t signals = interrupts_hold();
    bool whole = true;
    for (int i = 0; i < count && whole; i++)
        whole = !pending[i].destination || write_temporary(context, &outputs[i], &pending[i]);
    for (int i = 0; i < count; i++) {
        if (!pending[i].temporary)
            continue;
        if (whole && rename(pending[i].temporary, pending[i].destination) != 0)
            whole = refuse(context, outputs[i].path, strerror(errno));
        if (!whole)
            unlink(pending[i].temporary);
    }
    interrupts_allow(&signals);
    return whole;
}

bool outputs_write(Context *context, const Output *outputs, int count, const char *source) {
    Pending *pending = ARENA_ARRAY(&context->arena, Pending, (size_t)count);
    for (int i = 0; i < count; i++) {
        if (output_is_stream(outputs[i].path))
            continue;
        if (!may_replace(context, outputs[i].path, source) ||
            !find_destination(context, outputs[i].path, &pending[i]))
            return false;
        for (int j = 0; j < i; j++)
            if (pending[j].destination &&
                strcmp(pending[j].destination, pending[i].destination) == 0)
                return refuse(context, outputs[i].path, "two outputs would go to this file");
    }
    // Streams go first: they may block, so they must stay open to interrupts.
    for (int i = 0; i < count; i++) {
        const char *path = outputs[i].path;
        if (!pending[i].destination &&
            !write_to(context, &outputs[i], is_standard_output(path) ? stdout : fopen(path, "wb")))
            return false;
    }
    return replace_files(context, outputs, pending, count);
}

bool output_rewrite(Context *context, const Output *output) {
    Pending pending = {0};
    return find_destination(context, output->path, &pending) &&
           replace_files(context, output, &pending, 1);
}
