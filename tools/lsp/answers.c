#include "tools/lsp/document.h"

#include "compiler/base/join.h"
#include "compiler/base/source.h"
#include "compiler/check/program.h"
#include "compiler/ir/queue.h"
#include "compiler/syntax/format.h"
#include "tools/json/json.h"

enum {
    MOST_MEANINGS = 4, // of one place, which has one for each call or instance
    // The protocol's numbers:
    LSP_ERROR = 1,
    LSP_WARNING = 2,
    LSP_FUNCTION = 3,
    LSP_FIELD = 5,
    LSP_VARIABLE = 6,
    LSP_CLASS = 7,
    LSP_KEYWORD = 14,
    LSP_CONSTANT = 21,
};

// A fault in another file shows at the call that led to it, or else at an import.
static Span place_in_document(const Document *document, const Diagnostic *first,
                              const Diagnostic *end) {
    for (const Diagnostic *one = first; one < end; one++)
        if (one->span.source == document->source)
            return one->span;
    const SyntaxTree *tree = document->program->main->tree;
    Span place = {.source = document->source};
    for (int i = 0; first->span.source && i < tree->declarations.count; i++) {
        const Decl *decl = tree->declarations.items[i];
        if (decl->kind == DECL_IMPORT &&
            (!place.end || strstr(first->span.source->path, decl->name.text)))
            place = decl->name.span;
    }
    return place;
}

static void write_diagnostic(Context *scratch, const Document *document, const Diagnostic *first,
                             const Diagnostic *end, FILE *out) {
    fprintf(out, "{\"source\":\"tilec\",\"severity\":%d,",
            first->severity == SEVERITY_ERROR ? LSP_ERROR : LSP_WARNING);
    write_range(place_in_document(document, first, end), out);
    const char *message = first->message;
    if (first->span.source && first->span.source != document->source)
        message = arena_printf(&scratch->arena, "%s: %s", span_text(scratch, first->span), message);
    fputs(",\"relatedInformation\":[", out);
    int related = 0;
    for (const Diagnostic *note = first + 1; note < end; note++) {
        if (!note->span.source || note->span.source == document->program->library->tree->source) {
            message = arena_printf(&scratch->arena, "%s\n%s", message, note->message);
            continue;
        }
        fputs(related++ ? ",{\"location\":" : "{\"location\":", out);
        write_location(document, note->span, out);
        fputs(",\"message\":", out);
        json_write_string(note->message, out);
        fputc('}', out);
    }
    fputs("],\"message\":", out);
    json_write_string(message, out);
    fputc('}', out);
}

void write_diagnostics(Context *scratch, Document *document, FILE *out) {
    const Diagnostic *all = document->context.diagnostics.items;
    int count = document->context.diagnostics.count;
    fputc('[', out);
    for (int first = 0, end = 1; first < count; first = end++) {
        while (end < count && all[end].severity == SEVERITY_NOTE)
            end++;
        fputs(first ? "," : "", out);
        write_diagnostic(scratch, document, all + first, all + end, out);
    }
    fputc(']', out);
}

// Null between lexemes.
static const Lexeme *lexeme_holding(const Document *document, uint32_t offset) {
    for (int i = 0; i < document->lexemes.count; i++)
        if (offset < document->lexemes.items[i].span.end)
            return offset >= document->lexemes.items[i].span.begin ? &document->lexemes.items[i]
                                                                   : NULL;
    return NULL;
}

// The cursor may stand just past a name.
static const Lexeme *lexeme_at(const Document *document, uint32_t offset) {
    const Lexeme *before = lexeme_holding(document, offset - 1);
    return before && before->kind == LEXEME_NAME ? before : lexeme_holding(document, offset);
}

static const Lexeme *neighbour(const Document *document, const Lexeme *lexeme, int side) {
    ptrdiff_t index = lexeme - document->lexemes.items + side;
    return index >= 0 && index < document->lexemes.count ? lexeme + side : NULL;
}

// Null unless the lexeme names something in scope, which a field or an argument's label does not.
static const Word *word_of(Context *scratch, const Document *document, const Lexeme *lexeme) {
    const Lexeme *before = lexeme ? neighbour(document, lexeme, -1) : NULL;
    if (!lexeme || lexeme->kind != LEXEME_NAME || lexeme_is(before, "."))
        return NULL;
    bool is_label = (lexeme_is(before, "(") || lexeme_is(before, ",")) &&
                    lexeme_is(neighbour(document, lexeme, 1), "=");
    WordList words = program_words_at(scratch, document->program, lexeme->span.begin);
    for (const Word *word = words.items + words.count; word-- > words.items;)
        if (lexeme_is(lexeme, word->name))
            return is_label && word->declared.begin != lexeme->span.begin ? NULL : word;
    return NULL;
}

// Of the smallest expression around a lexeme; zeroed if there is none.
static Span expression_around(const Document *document, Span span) {
    Span smallest = {0};
    for (int i = 0; i < document->meanings.count; i++) {
        Span other = document->meanings.items[i].span;
        if (other.begin <= span.begin && span.end <= other.end &&
            (!smallest.source || other.end - other.begin < smallest.end - smallest.begin))
            smallest = other;
    }
    return smallest;
}

static const char *meanings_text(Arena *arena, const Document *document, Span span,
                                 const char *name) {
    const char *lines[MOST_MEANINGS];
    int count = 0;
    Table seen = {0};
    for (int i = 0; i < document->meanings.count && count < MOST_MEANINGS; i++) {
        const Meaning *meaning = &document->meanings.items[i];
        if (meaning->span.begin != span.begin || meaning->span.end != span.end ||
            table_get(&seen, meaning->text, strlen(meaning->text)))
            continue;
        table_put(arena, &seen, meaning->text, strlen(meaning->text), lines);
        lines[count++] = name ? arena_printf(arena, "%s: %s", name, meaning->text) : meaning->text;
    }
    return arena_join(arena, lines, count, "\n");
}

void answer_hover(Context *scratch, Document *document, uint32_t offset, FILE *out) {
    const Lexeme *lexeme = lexeme_at(document, offset);
    const Word *word = word_of(scratch, document, lexeme);
    Span span = word     ? lexeme->span
                : lexeme ? expression_around(document, lexeme->span)
                         : (Span){0};
    const char *code = meanings_text(&scratch->arena, document, span, word ? word->name : NULL);
    code = word && word->form && (!*code || word->kind != WORD_CONSTANT) ? word->form : code;
    if (!*code) {
        fputs("null", out);
        return;
    }
    fputs("{\"contents\":{\"kind\":\"markdown\",\"value\":", out);
    json_write_string(arena_printf(&scratch->arena, "```tile\n%s\n```\n%s", code,
                                   word && word->summary ? word->summary : ""),
                      out);
    fputs("},", out);
    write_range(span, out);
    fputc('}', out);
}

// The start of the file that an import's string names; zeroed if it is none.
static Span imported_file(Arena *arena, const Document *document, const Lexeme *lexeme) {
    const Module *main = document->program->main;
    if (!lexeme || !lexeme_is(neighbour(document, lexeme, -1), "import") ||
        lexeme->kind != LEXEME_STRING)
        return (Span){0};
    const char *name = arena_string(arena, document->source->text + lexeme->span.begin + 1,
                                    lexeme->span.end - lexeme->span.begin - 2);
    const char *path = source_path_beside(arena, document->source, name);
    for (int i = 0; i < main->imports.count; i++)
        if (strcmp(main->imports.items[i]->tree->source->path, path) == 0)
            return (Span){.source = main->imports.items[i]->tree->source};
    return (Span){0};
}

void answer_definition(Context *scratch, Document *document, uint32_t offset, FILE *out) {
    const Lexeme *lexeme = lexeme_at(document, offset);
    const Word *word = word_of(scratch, document, lexeme);
    Span place = word ? word->declared : imported_file(&scratch->arena, document, lexeme);
    if (place.source)
        write_location(document, place, out);
    else
        fputs("null", out);
}

static void write_completion(const Word *word, int kind, bool is_first, FILE *out) {
    fprintf(out, "%s{\"label\":\"%s\",\"kind\":%d,\"sortText\":\"%d%s\",\"detail\":",
            is_first ? "" : ",", word->name, kind, !word->declared.source, word->name);
    json_write_string(word->form ? word->form : "", out);
    fputs(",\"documentation\":", out);
    json_write_string(word->summary ? word->summary : "", out);
    fputc('}', out);
}

static void write_fields(FILE *out) {
    static const char *const fields[] = {"shape", "size", "ndim",  "dtype",
                                         "T",     "mT",   "begin", "end"};
    for (int i = 0; i < COUNT_OF(fields); i++)
        write_completion(&(Word){.name = fields[i]}, LSP_FIELD, i == 0, out);
    for (QueueAction action = 0; action <= QUEUE_FREE; action++)
        write_completion(&(Word){.name = queue_action_names[action]}, LSP_FUNCTION, false, out);
}

// A declaration that never ends is not parsed, so the missing braces are supposed at the cursor.
static const Program *program_closed_at(Context *scratch, const Document *document,
                                        uint32_t offset) {
    int missing = 0;
    for (int i = 0; i < document->lexemes.count; i++)
        missing += lexeme_is(&document->lexemes.items[i], "{") -
                   lexeme_is(&document->lexemes.items[i], "}");
    if (missing <= 0)
        return document->program;
    char *braces = memset(ARENA_ARRAY(&scratch->arena, char, missing + 1), '}', missing);
    const Source *source = document->source;
    const char *text = arena_printf(&scratch->arena, "%.*s %s%s", (int)offset, source->text, braces,
                                    source->text + offset);
    return program_parse_partly(scratch,
                                source_from_text(scratch, source->path, text, strlen(text)));
}

static void write_words(Context *scratch, const Document *document, uint32_t offset, FILE *out) {
    static const int kinds[] = {[WORD_KEYWORD] = LSP_KEYWORD,   [WORD_TYPE] = LSP_CLASS,
                                [WORD_CONSTANT] = LSP_CONSTANT, [WORD_VARIABLE] = LSP_VARIABLE,
                                [WORD_FUNCTION] = LSP_FUNCTION, [WORD_INSTRUCTION] = LSP_FUNCTION};
    WordList words =
        program_words_at(scratch, program_closed_at(scratch, document, offset), offset);
    Table seen = {0};
    for (int i = words.count - 1; i >= 0; i--) {
        Word *word = &words.items[i];
        if (!table_get(&seen, word->name, strlen(word->name)))
            write_completion(word, kinds[word->kind], i == words.count - 1, out);
        table_put(&scratch->arena, &seen, word->name, strlen(word->name), word);
    }
}

void answer_completion(Context *scratch, Document *document, uint32_t offset, FILE *out) {
    const Lexeme *typed = lexeme_holding(document, offset - 1);
    bool is_name = typed && typed->kind == LEXEME_NAME;
    fputc('[', out);
    if (lexeme_is(is_name ? neighbour(document, typed, -1) : typed, "."))
        write_fields(out);
    else if (!typed || (typed->kind != LEXEME_COMMENT && typed->kind != LEXEME_STRING))
        write_words(scratch, document, offset, out);
    fputc(']', out);
}

void answer_formatting(Context *scratch, Document *document, uint32_t offset, FILE *out) {
    (void)offset;
    const Source *formatted = syntax_format(scratch, document->source);
    if (!formatted || strcmp(formatted->text, document->source->text) == 0) {
        fputs("[]", out);
        return;
    }
    fputs("[{", out);
    write_range((Span){document->source, 0, document->source->length}, out);
    fputs(",\"newText\":", out);
    json_write_string(formatted->text, out);
    fputs("}]", out);
}
