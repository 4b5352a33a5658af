#include "compiler/base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ArenaChunk {
    ArenaChunk *previous;
    alignas(16) char bytes[];
};

// Under ASan each object gets a chunk of its own, or overruns would stay hidden.
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
static const size_t chunk_bytes = 0;
#else
static const size_t chunk_bytes = (size_t)256 * 1024;
#endif

static _Noreturn void out_of_memory(void) {
    fputs("tilec: error: out of memory\n", stderr);
    exit(1);
}

static char *add_chunk(Arena *arena, size_t bytes) {
    ArenaChunk *chunk = calloc(1, sizeof(ArenaChunk) + bytes);
    if (!chunk)
        out_of_memory();
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    if (bytes >= chunk_bytes / 4)
        return add_chunk(arena, bytes);
    bytes = (bytes + 15) & ~(size_t)15;
    if (bytes >= arena->left) {
        arena->next = add_chunk(arena, chunk_bytes);
        arena->left = chunk_bytes;
    }
    void *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

void *arena_copy(Arena *arena, const void *from, size_t count, size_t size) {
    void *copy = arena_alloc(arena, count, size);
    return count ? memcpy(copy, from, count * size) : copy;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
    return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

char *arena_vprintf(Arena *arena, const char *format, va_list args) {
    char *formatted;
    int length = vasprintf(&formatted, format, args);
    if (length < 0)
        out_of_memory();
    char *text = arena_string(arena, formatted, (size_t)length);
    free(formatted);
    return text;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void *arena_grow(Arena *arena, void *items, int count, int *capacity, size_t size) {
    if (count < *capacity)
        return items;
    if (*capacity > INT32_MAX / 2)
        out_of_memory();
    *capacity = *capacity ? 2 * *capacity : 4;
    void *grown = arena_alloc(arena, (size_t)*capacity, size);
    return count ? memcpy(grown, items, (size_t)count * size) : grown;
}

void arena_release(Arena *arena) {
    while (arena->chunks) {
        ArenaChunk *previous = arena->chunks->previous;
        free(arena->chunks);
        arena->chunks = previous;
    }
    *arena = (Arena){0};
}
