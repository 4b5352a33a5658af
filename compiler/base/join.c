#include "compiler/base/join.h"

#include <string.h>

const char *arena_join(Arena *arena, const char *const *words, int count, const char *joint) {
    size_t length = 1;
    for (int i = 0; i < count; i++)
        length += strlen(words[i]) + strlen(joint);
    char *text = arena_alloc(arena, length, 1);
    char *end = text;
    for (int i = 0; i < count; i++)
        end = stpcpy(i ? stpcpy(end, joint) : end, words[i]);
    return text;
}
