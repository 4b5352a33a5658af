// What names mean, for editors and for the reference pages.
#ifndef TILEC_CHECK_WORDS_H
#define TILEC_CHECK_WORDS_H

#include "compiler/check/check.h"

typedef enum {
    WORD_KEYWORD,
    WORD_TYPE,
    WORD_CONSTANT,
    WORD_VARIABLE,
    WORD_FUNCTION,
    WORD_INSTRUCTION, // a function of the queue level
} WordKind;

typedef struct {
    WordKind kind;
    const char *name;
    const char *form;    // its declaration or how to call it; may be null
    const char *summary; // may be null
    Span declared;       // no place unless a user's file declares it
} Word;

typedef LIST(Word) WordList;

// All that every file may use.
WordList language_words(Context *context);
// Those and all others that are in scope at a byte of the main file. The later hide the earlier.
WordList program_words_at(Context *context, const Program *program, uint32_t offset);
// Never null, whatever its errors. Only program_words_at may be given one that has any.
const Program *program_parse_partly(Context *context, const Source *source);

// What an expression or a declared name of the main file turned out to be, such as "f32[M, N]".
typedef struct {
    Span span;
    const char *text;
} Meaning;

typedef LIST(Meaning) MeaningList;

// As check_entry. A function adds its meanings at each of its calls.
Kernel *check_entry_noting(Context *context, const Program *program, const Entry *entry,
                           const Instantiation *instantiation, MeaningList *meanings);

#endif
