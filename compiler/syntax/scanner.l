/* Tokens. After a slip with one plain meaning, the scanner reports it and goes on as if it had
   been written rightly, so that no second message follows. */
%option reentrant bison-bridge bison-locations prefix="tile_yy"
%option noyywrap nodefault noinput nounput never-interactive warn
%option extra-type="Parser *"

%{
#include "compiler/syntax/grammar.h"
#include "compiler/syntax/lexemes.h"

#define YYSTYPE TILE_YYSTYPE
#define YYLTYPE TILE_YYLTYPE
#define YY_DECL static int scan(YYSTYPE *yylval_param, YYLTYPE *yylloc_param, yyscan_t yyscanner)
#define YY_USER_ACTION                                                                             \
    *yylloc = (Span){yyextra->tree->source, yyextra->offset, yyextra->offset + (uint32_t)yyleng};  \
    yyextra->offset = yylloc->end;

#define COMPLAIN(...) diag_error(yyextra->context, *yylloc, __VA_ARGS__)
#define OPERATOR(token, op) { yylval->TOK_##token = OP_##op; return TOK_##token; }
#define FULL_WIDTH(ascii, token)                                                                   \
    { COMPLAIN("'%s' is full-width punctuation; write '%s'", yytext, ascii); return TOK_##token; }
%}

DIGITS    [0-9]+(_[0-9]+)*
EXPONENT  [eE][-+]?[0-9]+
INTEGER   {DIGITS}|0[xX][0-9a-fA-F]+(_[0-9a-fA-F]+)*|0[bB][01]+(_[01]+)*
REAL      {DIGITS}\.{DIGITS}{EXPONENT}?|{DIGITS}{EXPONENT}
WORD      [A-Za-z_][A-Za-z0-9_]*
COMMENTED ([^*]|\*+[^*/])*
QUOTED    ([^"\\\r\n]|\\[^\r\n])*
IDEOGRAPH [\xE4-\xE9][\x80-\xBF]{2}

%%

[ \t\r\n\f\v]+ ;
"//"[^\r\n]* |
"/*"{COMMENTED}\*+"/" LIST_PUSH(&yyextra->context->arena, &yyextra->tree->comments, *yylloc);
"/*"{COMMENTED}\** { COMPLAIN("this comment is never closed"); return TOK_TILE_YYerror; }

"break"    return TOK_BREAK;
"const"    return TOK_CONST;
"continue" return TOK_CONTINUE;
"else"     return TOK_ELSE;
"export"   return TOK_EXPORT;
"fn"       return TOK_FN;
"for"      return TOK_FOR;
"if"       return TOK_IF;
"import"   return TOK_IMPORT;
"in"       return TOK_IN;
"kernel"   return TOK_KERNEL;
"let"      return TOK_LET;
"parallel" return TOK_PARALLEL;
"requires" return TOK_REQUIRES;
"return"   return TOK_RETURN;
"var"      return TOK_VAR;
"while"    return TOK_WHILE;

"buffer" return TOK_BUFFER;
"graph"  return TOK_GRAPH;
"inout"  return TOK_INOUT;
"out"    return TOK_OUT;
"queue"  return TOK_QUEUE;
"step"   return TOK_STEP;

{WORD}       return TOK_NAME;
{INTEGER}    return TOK_INTEGER;
{DIGITS}/".." return TOK_INTEGER;
{REAL}       return TOK_REAL;
\"{QUOTED}\" return TOK_STRING;

"("   return TOK_OPEN;
")"   return TOK_CLOSE;
"["   return TOK_OPEN_BRACKET;
"]"   return TOK_CLOSE_BRACKET;
"{"   return TOK_OPEN_BRACE;
"}"   return TOK_CLOSE_BRACE;
","   return TOK_COMMA;
";"   return TOK_SEMICOLON;
":"   return TOK_COLON;
"."   return TOK_DOT;
".."  return TOK_DOTS;
"..." return TOK_ELLIPSIS;
"="   return TOK_ASSIGN;
"&&"  return TOK_AND;
"||"  return TOK_OR;
"!"   return TOK_NOT;
"~"   return TOK_TILDE;
"@"   return TOK_AT;
"+"   OPERATOR(PLUS, ADD)
"-"   OPERATOR(MINUS, SUB)
"*"   OPERATOR(STAR, MUL)
"/"   OPERATOR(SLASH, DIV)
"%"   OPERATOR(PERCENT, MOD)
"&"   OPERATOR(AMPERSAND, AND)
"|"   OPERATOR(BAR, OR)
"^"   OPERATOR(CARET, XOR)
"<<"  OPERATOR(SHIFT, SHL)
">>"  OPERATOR(SHIFT, SHR)
"<"   OPERATOR(LESS, LT)
">"   OPERATOR(GREATER, GT)
"<="  OPERATOR(COMPARE, LE)
">="  OPERATOR(COMPARE, GE)
"=="  OPERATOR(COMPARE, EQ)
"!="  OPERATOR(COMPARE, NE)
"+="  OPERATOR(UPDATE, ADD)
"-="  OPERATOR(UPDATE, SUB)
"*="  OPERATOR(UPDATE, MUL)
"/="  OPERATOR(UPDATE, DIV)
"%="  OPERATOR(UPDATE, MOD)
"&="  OPERATOR(UPDATE, AND)
"|="  OPERATOR(UPDATE, OR)
"^="  OPERATOR(UPDATE, XOR)
"<<=" OPERATOR(UPDATE, SHL)
">>=" OPERATOR(UPDATE, SHR)

"#"[^\r\n]* COMPLAIN("a comment starts with '//', not '#'");
"**" { COMPLAIN("there is no '**'; write pow(x, y)"); OPERATOR(STAR, MUL) }
"?"  { COMPLAIN("there is no '?:'; write where(condition, a, b)"); return TOK_TILE_YYerror; }
\"{QUOTED}  { COMPLAIN("this string is not closed on its line"); return TOK_TILE_YYerror; }
'[^'\r\n]*' |
"“"[^\r\n]*"”" { COMPLAIN("a string stands in plain double quotes"); return TOK_TILE_YYerror; }
{DIGITS}\.|\.{DIGITS}{EXPONENT}? {
    COMPLAIN("a point in a number needs digits on both sides, as in 1.0 or 0.5");
    return TOK_TILE_YYerror;
}
({INTEGER}|{REAL}){WORD} {
    COMPLAIN("'%.40s' is not a number; one takes no suffix, so give it a type as in f16(1.5)", yytext);
    return TOK_TILE_YYerror;
}

"（" FULL_WIDTH("(", OPEN)
"）" FULL_WIDTH(")", CLOSE)
"［"|"【" FULL_WIDTH("[", OPEN_BRACKET)
"］"|"】" FULL_WIDTH("]", CLOSE_BRACKET)
"｛" FULL_WIDTH("{", OPEN_BRACE)
"｝" FULL_WIDTH("}", CLOSE_BRACE)
"，"|"、" FULL_WIDTH(",", COMMA)
"；" FULL_WIDTH(";", SEMICOLON)
"：" FULL_WIDTH(":", COLON)
"＝" FULL_WIDTH("=", ASSIGN)
"！" FULL_WIDTH("!", NOT)
\xE2\x80\x8B COMPLAIN("an invisible character, U+200B, stands here; delete it");
\xEF\xBB\xBF COMPLAIN("an invisible character, U+FEFF, stands here; delete it");
(\xC2\xA0|\xE3\x80\x80|\xE2\x80[\x80-\x8A])+ {
    COMPLAIN("this is a non-ASCII space; write a plain one");
}
{WORD}?{IDEOGRAPH}({IDEOGRAPH}|[A-Za-z0-9_])* {
    COMPLAIN("a name is made of ASCII letters, digits and '_'");
    return TOK_NAME;
}
[\xC2-\xF4][\x80-\xBF]+ |
[!-~] { COMPLAIN("unexpected character '%.12s'", yytext); return TOK_TILE_YYerror; }
. { COMPLAIN("unexpected byte 0x%02X", (unsigned char)yytext[0]); return TOK_TILE_YYerror; }

<<EOF>> {
    *yylloc = (Span){yyextra->tree->source, yyextra->offset, yyextra->offset};
    return TOK_END;
}

%%

int tile_yylex(YYSTYPE *value, Span *span, void *scanner) {
    Parser *parser = yyget_extra(scanner);
    if (parser->token_count > SYNTAX_MAX_TOKENS)
        return TOK_END;
    int token = scan(value, span, scanner);
    if (++parser->token_count > SYNTAX_MAX_TOKENS) {
        diag_error(parser->context, *span, "the file is past the limit of %d tokens", SYNTAX_MAX_TOKENS);
        return TOK_TILE_YYerror;
    }
    parser->previous = parser->token;
    parser->token = *span;
    return token;
}

// Null after reporting.
static yyscan_t begin(Context *context, const Source *source, Parser *parser) {
    *parser = (Parser){.context = context, .tree = ARENA_NEW(&context->arena, SyntaxTree)};
    parser->tree->source = source;
    yyscan_t scanner = NULL;
    if (yylex_init_extra(parser, &scanner) == 0)
        yy_scan_bytes(source->text, (int)source->length, scanner);
    else
        diag_error(context, (Span){0}, "out of memory");
    return scanner;
}

const SyntaxTree *syntax_parse_partly(Context *context, const Source *source) {
    Parser parser;
    yyscan_t scanner = begin(context, source, &parser);
    if (scanner) {
        tile_yyparse(scanner, &parser);
        yylex_destroy(scanner);
    }
    return parser.tree;
}

const SyntaxTree *syntax_parse(Context *context, const Source *source) {
    int errors = context->error_count;
    const SyntaxTree *tree = syntax_parse_partly(context, source);
    return context->error_count == errors ? tree : NULL;
}

static LexemeKind kind_of(int token) {
    if (token == TOK_NAME || (token >= TOK_BUFFER && token <= TOK_STEP))
        return LEXEME_NAME;
    if (token >= TOK_BREAK && token <= TOK_WHILE)
        return LEXEME_KEYWORD;
    if (token == TOK_INTEGER || token == TOK_REAL)
        return LEXEME_NUMBER;
    return token == TOK_STRING ? LEXEME_STRING : LEXEME_MARK;
}

LexemeList syntax_lexemes(Arena *arena, const Source *source) {
    LexemeList lexemes = {0};
    Context unheard = {0};
    Parser parser;
    yyscan_t scanner = begin(&unheard, source, &parser);
    for (int token = TOK_NAME; scanner && token != TOK_END;) {
        YYSTYPE value;
        Span span;
        token = tile_yylex(&value, &span, scanner);
        for (int i = 0; i < parser.tree->comments.count; i++)
            LIST_PUSH(arena, &lexemes, ((Lexeme){LEXEME_COMMENT, parser.tree->comments.items[i]}));
        parser.tree->comments.count = 0;
        if (token != TOK_END)
            LIST_PUSH(arena, &lexemes, ((Lexeme){kind_of(token), span}));
    }
    if (scanner)
        yylex_destroy(scanner);
    arena_release(&unheard.arena);
    return lexemes;
}
