#include "tools/lsp/document.h"

#include "compiler/base/source.h"
#include "tools/json/json.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

static const char SCHEME[] = "file://";

const char *path_of_uri(Arena *arena, const char *uri) {
    if (strncmp(uri, SCHEME, strlen(SCHEME)) != 0)
        return uri;
    char *path = ARENA_ARRAY(arena, char, strlen(uri));
    char *end = path;
    for (const char *at = uri + strlen(SCHEME); *at; at++) {
        bool is_escape =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        *end++ = (char)(is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
    return path;
}

// Of the character that begins with this byte; 0 for its later bytes.
static int utf16_units(char byte) {
    return (byte & 0xC0) == 0x80 ? 0 : (byte & 0xF8) == 0xF0 ? 2 : 1;
}

uint32_t offset_of_position(const Source *source, int line, int character) {
    if (line < 0 || line >= source->line_count)
        return source->length;
    uint32_t offset = source->line_starts[line];
    while (!strchr("\r\n", source->text[offset]) && utf16_units(source->text[offset]) <= character)
        character -= utf16_units(source->text[offset++]);
    return offset;
}

static void write_position(const Source *source, uint32_t offset, FILE *out) {
    int line = source_line(source, offset) - 1;
    int character = 0;
    for (uint32_t i = source->line_starts[line]; i < offset; i++)
        character += utf16_units(source->text[i]);
    fprintf(out, "{\"line\":%d,\"character\":%d}", line, character);
}

void write_range(Span span, FILE *out) {
    fputs("\"range\":{\"start\":", out);
    write_position(span.source, span.begin, out);
    fputs(",\"end\":", out);
    write_position(span.source, span.end, out);
    fputc('}', out);
}

static void write_uri(const char *path, FILE *out) {
    char resolved[PATH_MAX];
    fprintf(out, "\"%s", SCHEME);
    for (const char *at = realpath(path, resolved) ? resolved : path; *at; at++)
        fprintf(out, isascii(*at) && (isalnum(*at) || strchr("/._-~", *at)) ? "%c" : "%%%02X",
                (unsigned char)*at);
    fputc('"', out);
}

void write_location(const Document *document, Span span, FILE *out) {
    fputs("{\"uri\":", out);
    if (span.source == document->source)
        json_write_string(document->uri, out);
    else
        write_uri(span.source->path, out);
    fputc(',', out);
    write_range(span, out);
    fputc('}', out);
}
