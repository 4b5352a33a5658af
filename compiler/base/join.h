#ifndef TILEC_BASE_JOIN_H
#define TILEC_BASE_JOIN_H

#include "compiler/base/arena.h"

// The words one after another, with `joint` between them.
const char *arena_join(Arena *arena, const char *const *words, int count, const char *joint);

#endif
