#include "tools/cli/paths.h"

#include "tools/manual/usage.h"

#include <string.h>
#include <sys/stat.h>

const char *path_suffix(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

const char *path_with_suffix(Arena *arena, const char *path, const char *suffix) {
    return arena_printf(arena, "%.*s%s", (int)(path_suffix(path) - path), path, suffix);
}

bool path_is_assembly(const char *path) {
    return strcasecmp(path_suffix(path), emit_suffixes[EMIT_ASSEMBLY]) == 0;
}

bool path_is_cases(const char *path) {
    struct stat status;
    return strcasecmp(path_suffix(path), ".json") == 0 ||
           (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

bool paths_are_one_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
