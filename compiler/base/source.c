#include "compiler/base/source.h"

#include "compiler/base/diagnostic.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const Source *source_from_text(Context *context, const char *path, const char *text,
                               size_t length) {
    Arena *arena = &context->arena;
    if (length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0) {
        text += 3;
        length -= 3;
    }
    LIST(uint32_t) starts = {0};
    LIST_PUSH(arena, &starts, 0);
    for (uint32_t i = 0; i < length; i++) {
        bool lone_return = text[i] == '\r' && (i + 1 == length || text[i + 1] != '\n');
        if (text[i] == '\n' || lone_return)
            LIST_PUSH(arena, &starts, i + 1);
    }
    Source *source = ARENA_NEW(arena, Source);
    *source = (Source){arena_string(arena, path, strlen(path)), arena_string(arena, text, length),
                       (uint32_t)length, starts.items, starts.count};
    return source;
}

const Source *source_read(Context *context, const char *path, Span wanted_by) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        diag_error(context, wanted_by, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = NULL;
    size_t length = 0;
    FILE *copy = open_memstream(&text, &length);
    char block[BUFSIZ];
    for (size_t size; copy && ftell(copy) <= SOURCE_MAX_BYTES &&
                      (size = fread(block, 1, sizeof block, file)) > 0 &&
                      fwrite(block, size, 1, copy);)
        continue;
    bool whole = copy && !ferror(copy) && !ferror(file);
    whole = copy && fclose(copy) == 0 && whole;
    const Source *source = NULL;
    if (!whole)
        diag_error(context, wanted_by, "cannot read %s: %s", path, strerror(errno));
    else if (length > SOURCE_MAX_BYTES)
        diag_error(context, wanted_by, "%s is larger than the limit of %d MiB", path,
                   SOURCE_MAX_BYTES >> 20);
    else if (memchr(text, 0, length))
        diag_error(context, wanted_by,
                   "%s holds NUL bytes, so it is binary or UTF-16; save it as UTF-8", path);
    else
        source = source_from_text(context, path, text, length);
    fclose(file);
    free(text);
    return source;
}

int source_line(const Source *source, uint32_t offset) {
    int low = 0;
    int high = source->line_count;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        if (source->line_starts[middle] <= offset)
            low = middle;
        else
            high = middle;
    }
    return low + 1;
}

Position span_position(Span span) {
    const Source *source = span.source;
    Position position = {source_line(source, span.begin), 1};
    for (uint32_t i = source->line_starts[position.line - 1]; i < span.begin; i++)
        position.column += (source->text[i] & 0xC0) != 0x80;
    return position;
}

const char *span_text(Context *context, Span span) {
    if (!span.source)
        return "tilec";
    Position position = span_position(span);
    return arena_printf(&context->arena, "%s:%d:%d", span.source->path, position.line,
                        position.column);
}

const char *source_path_beside(Arena *arena, const Source *source, const char *path) {
    const char *slash = strrchr(source->path, '/');
    int folder_length = slash && path[0] != '/' ? (int)(slash + 1 - source->path) : 0;
    return arena_printf(arena, "%.*s%s", folder_length, source->path, path);
}
