// It follows the scopes in the syntax tree, so it serves code that has errors or is never called.
#include "compiler/base/source.h"
#include "compiler/check/queue_level.h"
#include "compiler/stdlib/stdlib.h"
#include "compiler/syntax/lexemes.h"

#include <ctype.h>

static const char *text_between(Arena *arena, const Source *source, uint32_t begin, uint32_t end) {
    while (end > begin && isspace((unsigned char)source->text[end - 1]))
        end--;
    return arena_string(arena, source->text + begin, end - begin);
}

// The `//` lines that stand right above the declaration, as one paragraph.
static const char *comment_above(Arena *arena, const Decl *decl) {
    const Source *source = decl->span.source;
    int end = source_line(source, decl->span.begin) - 1;
    int line = end;
    while (line > 0 && strncmp(source->text + source->line_starts[line - 1], "//", 2) == 0)
        line--;
    if (line == end)
        return NULL;
    char *summary = ARENA_ARRAY(arena, char, decl->span.begin - source->line_starts[line]);
    for (char *next = summary; line < end; line++) {
        const char *words = source->text + source->line_starts[line];
        words += strspn(words, "/ ");
        next = mempcpy(next == summary ? next : stpcpy(next, " "), words, strcspn(words, "\r\n"));
    }
    return summary;
}

static void add_declarations(Arena *arena, const SyntaxTree *tree, bool is_library,
                             WordList *words) {
    for (int i = 0; i < tree->declarations.count; i++) {
        const Decl *decl = tree->declarations.items[i];
        if (decl->kind == DECL_IMPORT || decl->kind == DECL_EXPORT ||
            (is_library && name_is_private(decl->name.text)))
            continue;
        uint32_t begin = is_library ? decl->name.span.begin : decl->span.begin;
        uint32_t end = decl->body ? decl->body->span.begin : decl->span.end;
        Word word = {decl->kind == DECL_CONST ? WORD_CONSTANT : WORD_FUNCTION, decl->name.text,
                     text_between(arena, tree->source, begin, end), comment_above(arena, decl),
                     is_library ? (Span){0} : decl->name.span};
        LIST_PUSH(arena, words, word);
    }
}

WordList language_words(Context *context) {
    Arena *arena = &context->arena;
    WordList words = {0};
    for (int i = 0; syntax_keyword(i); i++)
        LIST_PUSH(arena, &words, ((Word){.kind = WORD_KEYWORD, .name = syntax_keyword(i)}));
    values_list(arena, &words);
    builtins_list(arena, &words);
    instructions_list(arena, &words);
    add_declarations(arena, syntax_parse_partly(context, stdlib_source(context)), true, &words);
    return words;
}

static bool holds(Span span, uint32_t offset) {
    return span.begin <= offset && offset < span.end;
}

static void add_local(Arena *arena, WordKind kind, Name name, WordList *words) {
    LIST_PUSH(arena, words, ((Word){kind, name.text, .declared = name.span}));
}

static void add_pattern(Arena *arena, WordKind kind, const Expr *pattern, WordList *words) {
    if (pattern->kind == EXPR_NAME)
        add_local(arena, kind, pattern->name, words);
    for (int i = 0; i < pattern->items.count; i++)
        add_pattern(arena, kind, pattern->items.items[i], words);
}

static void add_locals(Arena *arena, const Stmt *stmt, uint32_t offset, WordList *words) {
    bool declares = stmt->target && stmt->kind != STMT_ASSIGN && stmt->kind != STMT_UPDATE;
    if (declares && (stmt->span.end <= offset || holds(stmt->target->span, offset)))
        add_pattern(arena, stmt->kind == STMT_CONST ? WORD_CONSTANT : WORD_VARIABLE, stmt->target,
                    words);
    if (!holds(stmt->span, offset))
        return;
    for (int i = 0; stmt->body && i < stmt->items.count; i++) {
        const Expr *index = stmt->items.items[i];
        if (index->span.end <= offset || holds(index->name.span, offset))
            add_local(arena, WORD_VARIABLE, index->name, words);
    }
    for (int i = 0; i < stmt->statements.count; i++)
        add_locals(arena, stmt->statements.items[i], offset, words);
    if (stmt->body)
        add_locals(arena, stmt->body, offset, words);
    if (stmt->otherwise)
        add_locals(arena, stmt->otherwise, offset, words);
}

WordList program_words_at(Context *context, const Program *program, uint32_t offset) {
    Arena *arena = &context->arena;
    const Module *main = program->main;
    WordList words = language_words(context);
    for (int i = 0; i < main->imports.count; i++)
        add_declarations(arena, main->imports.items[i]->tree, false, &words);
    add_declarations(arena, main->tree, false, &words);
    for (int i = 0; i < main->tree->declarations.count; i++) {
        const Decl *decl = main->tree->declarations.items[i];
        if (!decl->body || !holds(decl->span, offset) || holds(decl->name.span, offset))
            continue;
        NameList dimensions = routine_dimensions(arena, &(Symbol){decl, main});
        for (int j = 0; j < dimensions.count; j++)
            add_local(arena, WORD_CONSTANT, dimensions.items[j], &words);
        for (int j = 0; j < decl->generics.count; j++)
            add_local(arena, WORD_CONSTANT, decl->generics.items[j].name, &words);
        for (int j = 0; j < decl->parameters.count; j++)
            add_local(arena, WORD_VARIABLE, decl->parameters.items[j].name, &words);
        add_locals(arena, decl->body, offset, &words);
    }
    return words;
}
