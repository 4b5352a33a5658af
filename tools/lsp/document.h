// A file that the editor has open, and what the front end makes of it.
#ifndef TILEC_LSP_DOCUMENT_H
#define TILEC_LSP_DOCUMENT_H

#include "compiler/check/words.h"
#include "compiler/syntax/lexemes.h"

#include <stdio.h>

typedef struct Document Document;

struct Document {
    Document *next;
    Context context; // holds all the rest, and the diagnostics
    const char *uri;
    const Source *source;
    const Program *program;
    LexemeList lexemes;
    MeaningList meanings;
};

// Replaces all that it held, which the arguments may be part of. Imports are read from disk.
void document_analyse(Document *document, const char *uri, const char *text);

// places.c: the protocol counts lines from 0, and characters in UTF-16.
const char *path_of_uri(Arena *arena, const char *uri);
uint32_t offset_of_position(const Source *source, int line, int character);
void write_range(Span span, FILE *out);
void write_location(const Document *document, Span span, FILE *out);

// answers.c: each writes a JSON value. Memory for the moment comes from `scratch`.
void write_diagnostics(Context *scratch, Document *document, FILE *out);
void answer_hover(Context *scratch, Document *document, uint32_t offset, FILE *out);
void answer_definition(Context *scratch, Document *document, uint32_t offset, FILE *out);
void answer_completion(Context *scratch, Document *document, uint32_t offset, FILE *out);
void answer_formatting(Context *scratch, Document *document, uint32_t offset, FILE *out);

#endif
