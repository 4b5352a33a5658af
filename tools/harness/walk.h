// Finds the files that a path on the command line stands for.
#ifndef TILEC_HARNESS_WALK_H
#define TILEC_HARNESS_WALK_H

#include <stdbool.h>

typedef struct {
    const char *path;
    bool was_named;
    int error; // if a folder cannot be read
} Found;

// The path itself or, in order of name, each file under it that has the suffix and is not hidden.
void walk_files(const char *path, const char *suffix,
                void (*visit)(void *state, const Found *found), void *state);

#endif
