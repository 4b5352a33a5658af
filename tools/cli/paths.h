// What a file's name says of it.
#ifndef TILEC_CLI_PATHS_H
#define TILEC_CLI_PATHS_H

#include "compiler/base/context.h"

// What follows the last dot of the file's name, with the dot; or the "" at its end.
const char *path_suffix(const char *path);
const char *path_with_suffix(Arena *arena, const char *path, const char *suffix);
// Whether the file is A2 assembly rather than Tile.
bool path_is_assembly(const char *path);
// Whether it is a case file or a folder.
bool path_is_cases(const char *path);
// False if either is null or absent.
bool paths_are_one_file(const char *a, const char *b);

#endif
