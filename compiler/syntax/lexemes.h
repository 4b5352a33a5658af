// The front end's view of a text, for the formatter and for editors.
#ifndef TILEC_SYNTAX_LEXEMES_H
#define TILEC_SYNTAX_LEXEMES_H

#include "compiler/syntax/ast.h"

#include <string.h>

typedef enum {
    LEXEME_NAME, // or a keyword that may be one too, such as `out`
    LEXEME_KEYWORD,
    LEXEME_NUMBER,
    LEXEME_STRING,
    LEXEME_COMMENT,
    LEXEME_MARK, // anything else
} LexemeKind;

typedef struct {
    LexemeKind kind;
    Span span;
} Lexeme;

typedef LIST(Lexeme) LexemeList;

// All but the white space. It reports nothing.
LexemeList syntax_lexemes(Arena *arena, const Source *source);

static inline bool lexeme_is(const Lexeme *lexeme, const char *text) {
    return lexeme && lexeme->span.end - lexeme->span.begin == strlen(text) &&
           memcmp(lexeme->span.source->text + lexeme->span.begin, text, strlen(text)) == 0;
}

// Null past the last.
const char *syntax_keyword(int index);
// What could be made of a text, even with errors. It is not fit for the checker.
const SyntaxTree *syntax_parse_partly(Context *context, const Source *source);

#endif
