// Text files that diagnostics can point into.
#ifndef TILEC_BASE_SOURCE_H
#define TILEC_BASE_SOURCE_H

#include "compiler/base/context.h"

enum {
    SOURCE_MAX_BYTES = 64 << 20
};

typedef struct {
    int line;   // from 1
    int column; // from 1, in characters
} Position;

// Reports at `wanted_by` and returns null if the file is unreadable, too large or not text.
const Source *source_read(Context *context, const char *path, Span wanted_by);
const Source *source_from_text(Context *context, const char *path, const char *text, size_t length);

// A path that a file holds is relative to that file.
const char *source_path_beside(Arena *arena, const Source *source, const char *path);

// From 1.
int source_line(const Source *source, uint32_t offset);
Position span_position(Span span);
// "path:line:column"
const char *span_text(Context *context, Span span);

#endif
