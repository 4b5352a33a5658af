// Spaces, indents and the breaks between statements follow from the tokens. Where a statement is
// broken, and where a blank line stands, stay as the author had them.
#include "compiler/syntax/format.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "compiler/syntax/lexemes.h"

#include <ctype.h>

enum {
    INDENT = 4
};

// A bracket or brace that is open.
typedef struct {
    char mark;
    int inside;       // the indent of a line that begins within it
    int closing;      // and of one that begins with its partner
    bool is_one_line; // as `if done { break; }`
} Open;

// What the last token asks of the next.
typedef enum {
    AFTER_OTHER,
    AFTER_OPERAND,
    AFTER_JOINER, // takes no space: an opening bracket, a prefix, a dot or the colon of a slice
} After;

typedef struct {
    Arena *arena;
    const char *newline;
    LexemeList lexemes;
    LIST(char) text;
    LIST(Open) open;    // begins with the file
    const Lexeme *last; // that is no comment
    const Lexeme *before_last;
    After after;
    int column;
    int line_indent;
    bool is_broken; // the statement or header has more than one line
} Formatter;

static const char *start_of(const Lexeme *lexeme) {
    return lexeme->span.source->text + lexeme->span.begin;
}

static bool is_one_of(const Lexeme *lexeme, const char *marks) {
    return lexeme && lexeme->kind == LEXEME_MARK && lexeme->span.end == lexeme->span.begin + 1 &&
           strchr(marks, *start_of(lexeme));
}

static bool is_line_comment(const Lexeme *lexeme) {
    return lexeme->kind == LEXEME_COMMENT && start_of(lexeme)[1] == '/';
}

// Without the spaces that end a comment.
static int length_of(const Lexeme *lexeme) {
    int length = (int)(lexeme->span.end - lexeme->span.begin);
    while (isspace((unsigned char)start_of(lexeme)[length - 1]))
        length--;
    return length;
}

static int breaks_before(const Lexeme *lexeme) {
    const char *text = lexeme->span.source->text;
    int count = 0;
    for (uint32_t i = lexeme[-1].span.end; i < lexeme->span.begin; i++)
        count += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
    return count;
}

static Open *innermost(const Formatter *f) {
    return &f->open.items[f->open.count - 1];
}

static void write_text(Formatter *f, const char *text, int length) {
    for (int i = 0; i < length; i++) {
        LIST_PUSH(f->arena, &f->text, text[i]);
        f->column = strchr("\r\n", text[i]) ? 0 : f->column + ((text[i] & 0xC0) != 0x80);
    }
}

static void write_spaces(Formatter *f, int count) {
    while (count-- > 0)
        write_text(f, " ", 1);
}

static void write_newline(Formatter *f) {
    write_text(f, f->newline, (int)strlen(f->newline));
}

static bool starts_statement(const Formatter *f, const Lexeme *lexeme) {
    return (!f->last || is_one_of(f->last, ";{}")) && !lexeme_is(lexeme, "else");
}

static bool opens_generics(const Formatter *f, const Lexeme *lexeme) {
    return f->open.count == 1 && is_one_of(lexeme, "<") &&
           (lexeme_is(f->before_last, "fn") || lexeme_is(f->before_last, "kernel") ||
            (lexeme_is(f->before_last, "graph") && f->last->kind == LEXEME_NAME));
}

static bool closes(const Formatter *f, const Lexeme *lexeme) {
    return is_one_of(lexeme, innermost(f)->mark == '<' ? ">" : ")]}");
}

static bool begins_line(const Formatter *f, const Lexeme *lexeme) {
    bool did = breaks_before(lexeme) > 0;
    if (lexeme->kind == LEXEME_COMMENT || lexeme[-1].kind == LEXEME_COMMENT)
        return did;
    if (is_one_of(lexeme, ",;") || lexeme_is(lexeme, "else"))
        return false;
    if (starts_statement(f, lexeme))
        return !innermost(f)->is_one_line;
    return did && (!is_one_of(lexeme, "{") || (f->is_broken && f->open.count == 1));
}

static void begin_line(Formatter *f, const Lexeme *lexeme) {
    const Open *open = innermost(f);
    bool is_first = starts_statement(f, lexeme);
    write_newline(f);
    if (breaks_before(lexeme) > 1 && is_first && !is_one_of(lexeme - 1, "{") && !closes(f, lexeme))
        write_newline(f);
    bool hangs =
        open->mark == '{' && !is_first && !is_one_of(lexeme, "{") && !lexeme_is(lexeme, "else");
    f->line_indent = closes(f, lexeme) ? open->closing : open->inside + hangs * INDENT;
    f->is_broken |= !is_first;
    write_spaces(f, f->line_indent);
}

static int spaces_before(const Formatter *f, const Lexeme *lexeme) {
    const Lexeme *previous = lexeme - 1;
    if (is_line_comment(lexeme)) { // such comments are often lined up
        int gap = (int)strspn(start_of(previous) + length_of(previous), " ");
        return gap > 1 ? gap : 1;
    }
    if (is_one_of(lexeme, "}"))
        return !is_one_of(previous, "{");
    if (is_one_of(lexeme, ",;") || closes(f, lexeme) || is_one_of(previous, "(["))
        return 0;
    if (lexeme->kind == LEXEME_COMMENT || previous->kind == LEXEME_COMMENT)
        return 1;
    if (f->after == AFTER_JOINER || lexeme_is(lexeme, "..") || opens_generics(f, lexeme))
        return 0;
    if (is_one_of(lexeme, ".:")) // `1.` would begin a real number
        return is_one_of(lexeme, ".") ? previous->kind == LEXEME_NUMBER : is_one_of(previous, ",");
    return !is_one_of(lexeme, "([") || (f->after != AFTER_OPERAND && !lexeme_is(previous, "var"));
}

// With at most one statement, which holds no block.
static bool is_one_line_block(const Lexeme *brace) {
    int statements = 0;
    for (const Lexeme *lexeme = brace + 1;; lexeme++) {
        statements += is_one_of(lexeme, ";");
        if (breaks_before(lexeme) || is_one_of(lexeme, "{") || statements > 1)
            return false;
        if (is_one_of(lexeme, "}"))
            return true;
    }
}

static void open_bracket(Formatter *f, const Lexeme *lexeme) {
    Open open = {*start_of(lexeme), f->column, f->line_indent, false};
    if (open.mark == '{') {
        open.closing = innermost(f)->inside;
        open.is_one_line = is_one_line_block(lexeme);
    }
    if (open.mark == '{' || breaks_before(lexeme + 1) || is_line_comment(lexeme + 1))
        open.inside = open.closing + INDENT;
    LIST_PUSH(f->arena, &f->open, open);
}

static After what_follows(const Formatter *f, const Lexeme *lexeme) {
    bool follows_operand = f->after == AFTER_OPERAND;
    if (is_one_of(lexeme, "([.~!") || lexeme_is(lexeme, "..") || opens_generics(f, lexeme) ||
        (is_one_of(lexeme, "-") && !follows_operand) ||
        (is_one_of(lexeme, ":") && innermost(f)->mark == '['))
        return AFTER_JOINER;
    if (lexeme->kind == LEXEME_MARK)
        return closes(f, lexeme) && !is_one_of(lexeme, "}") ? AFTER_OPERAND : AFTER_OTHER;
    bool is_keyword =
        lexeme->kind == LEXEME_KEYWORD ||
        (lexeme_is(lexeme, "step") && follows_operand && !lexeme_is(f->last, "graph"));
    return is_keyword ? AFTER_OTHER : AFTER_OPERAND;
}

static void write_lexeme(Formatter *f, const Lexeme *lexeme) {
    f->is_broken &= !starts_statement(f, lexeme);
    if (lexeme > f->lexemes.items && begins_line(f, lexeme))
        begin_line(f, lexeme);
    else if (lexeme > f->lexemes.items)
        write_spaces(f, spaces_before(f, lexeme));
    write_text(f, start_of(lexeme), length_of(lexeme));
    if (lexeme->kind == LEXEME_COMMENT)
        return;
    After after = what_follows(f, lexeme);
    if (is_one_of(lexeme, "([{") || opens_generics(f, lexeme))
        open_bracket(f, lexeme);
    else if (closes(f, lexeme))
        f->open.count--;
    f->after = after;
    f->before_last = f->last;
    f->last = lexeme;
}

static bool has_same_lexemes(const Formatter *f, const Source *formatted) {
    LexemeList now = syntax_lexemes(f->arena, formatted);
    bool is_same = now.count == f->lexemes.count;
    for (int i = 0; is_same && i < now.count; i++) {
        const Lexeme *was = &f->lexemes.items[i];
        is_same = length_of(was) == length_of(&now.items[i]) &&
                  memcmp(start_of(was), start_of(&now.items[i]), (size_t)length_of(was)) == 0;
    }
    return is_same;
}

const Source *syntax_format(Context *context, const Source *source) {
    if (!syntax_parse(context, source))
        return NULL;
    const char *first_break = source->text + strcspn(source->text, "\r\n");
    Formatter f = {.arena = &context->arena,
                   .newline = strncmp(first_break, "\r\n", 2) == 0 ? "\r\n" : "\n",
                   .lexemes = syntax_lexemes(&context->arena, source)};
    LIST_PUSH(f.arena, &f.open, ((Open){.mark = '{'}));
    for (int i = 0; i < f.lexemes.count && f.text.count <= SOURCE_MAX_BYTES; i++)
        write_lexeme(&f, &f.lexemes.items[i]);
    if (f.text.count > SOURCE_MAX_BYTES) {
        diag_error(context, (Span){0}, "%s would be larger than the limit of %d MiB", source->path,
                   SOURCE_MAX_BYTES >> 20);
        return NULL;
    }
    if (f.text.count > 0)
        write_newline(&f);
    const Source *formatted = source_from_text(
        context, source->path, f.text.count ? f.text.items : "", (size_t)f.text.count);
    if (has_same_lexemes(&f, formatted))
        return formatted;
    diag_error(context, (Span){0}, "internal error: formatting would change the meaning of %s",
               source->path);
    return NULL;
}
