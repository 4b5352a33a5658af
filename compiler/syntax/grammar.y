/* The grammar of all four levels of the language. Built-in functions, types and attributes are
   plain names here, so adding one leaves this file alone. */
%require "3.8"
%expect 0
%locations
%define api.pure full
%define api.prefix {tile_yy}
%define api.token.prefix {TOK_}
%define api.value.type union
%define api.location.type {Span}
%define api.header.include {"compiler/syntax/grammar.h"}
%define parse.error custom
%define parse.lac full
%param {void *scanner}
%parse-param {Parser *parser}

%code requires {
#include "compiler/syntax/parsing.h"
}

%code provides {
int tile_yylex(TILE_YYSTYPE *value, Span *span, void *scanner);
}

%code {
#include "compiler/syntax/lexemes.h"

#define YYLLOC_DEFAULT(result, parts, count)                                                       \
    ((result) = (count) ? span_join(YYRHSLOC(parts, 1), YYRHSLOC(parts, count))                    \
                        : (Span){parser->tree->source, YYRHSLOC(parts, 0).end,                     \
                                 YYRHSLOC(parts, 0).end})

#define PUSH(list, item) LIST_PUSH(&parser->context->arena, &(list), item)
#define NAME_AT(span) ((Name){token_text(parser, span), span})
#define EXPR(what, where, ...) node_expr(parser, (Expr){.kind = EXPR_##what, .span = where, __VA_ARGS__})
#define STMT(what, where, ...) node_stmt(parser, (Stmt){.kind = STMT_##what, .span = where, __VA_ARGS__})
#define DECL(what, ...)                                                                            \
    arena_copy(&parser->context->arena, (&(Decl){.kind = what, __VA_ARGS__}), 1, sizeof(Decl))
#define BINARY(left, op, mark, right) node_infix(parser, EXPR_BINARY, op, left, mark, right)
#define INFIX(what, left, mark, right) node_infix(parser, EXPR_##what, OP_##what, left, mark, right)

// Bison calls this only when its stack is full.
static void yyerror(const Span *span, void *scanner, Parser *parser, const char *message) {
    (void)scanner;
    (void)message;
    node_report_depth(parser, *span);
}
}

%token END 0 "end of file"
%token NAME "name" INTEGER "number" REAL "real number" STRING "string"
%token BREAK "break" CONST "const" CONTINUE "continue" ELSE "else" EXPORT "export" FN "fn"
%token FOR "for" IF "if" IMPORT "import" IN "in" KERNEL "kernel" LET "let" PARALLEL "parallel"
%token REQUIRES "requires" RETURN "return" VAR "var" WHILE "while"
%token BUFFER "buffer" GRAPH "graph" INOUT "inout" OUT "out" QUEUE "queue" STEP "step"
%token COMMA "," SEMICOLON ";" COLON ":" ASSIGN "=" DOT "." DOTS ".." ELLIPSIS "..."
%token OPEN "(" CLOSE ")" OPEN_BRACKET "[" CLOSE_BRACKET "]" OPEN_BRACE "{" CLOSE_BRACE "}"
%token AND "&&" OR "||" NOT "!" TILDE "~" AT "@"
%token <Op> PLUS "+" MINUS "-" STAR "*" SLASH "/" PERCENT "%" AMPERSAND "&" BAR "|" CARET "^"
%token <Op> SHIFT "<<" LESS "<" GREATER ">" COMPARE "==" UPDATE "+="

%left "||"
%left "&&"
%left "|"
%left "^"
%left "&"
%left "<<"
%left "+" "-"
%left "*" "/" "%" "@"

%type <Decl *> declaration routine
%type <DeclKind> routine_kind
%type <ParameterList> generics generic_list parameters parameter_list
%type <Parameter> generic parameter
%type <Role> role
%type <Stmt *> block statement if_statement else_part
%type <StmtList> statements
%type <Expr *> expr optional_expr logic comparison arithmetic unary postfix primary
%type <Expr *> annotation default_value argument index pattern simple_pattern loop_index
%type <ExprList> expr_list arguments argument_list indices index_list pattern_list loop_indices
%type <ExprList> options
%type <Name> name routine_name
%type <Op> comparator

%%

file
    : %empty
    | file declaration { $2->span = @2; PUSH(parser->tree->declarations, $2); }
    | file error ";"
    | file error block
    ;

declaration
    : "import" STRING ";" { $$ = DECL(DECL_IMPORT, .name = {token_string(parser, @2), @2}); }
    | "const" name annotation "=" expr ";" { $$ = DECL(DECL_CONST, .name = $2, .type = $3, .value = $5); }
    | "export" name "=" expr ";" { $$ = DECL(DECL_EXPORT, .name = $2, .value = $4); }
    | routine block { $$ = $1; $$->body = $2; }
    ;

routine
    : routine_kind routine_name generics "(" parameters ")"
        { $$ = DECL($1, .name = $2, .generics = $3, .parameters = $5); }
    | routine NAME { $$ = $1; PUSH($$->attributes, NAME_AT(@2)); }
    | routine "requires" expr_list
        { $$ = $1; for (int i = 0; i < $3.count; i++) PUSH($$->requirements, $3.items[i]); }
    ;

routine_kind
    : "fn" { $$ = DECL_FN; }
    | "kernel" { $$ = DECL_KERNEL; }
    | "graph" { $$ = DECL_GRAPH; }
    ;

/* `var` is also NumPy's name for the variance. */
routine_name: name | "var" { $$ = NAME_AT(@1); } ;

name: word { $$ = NAME_AT(@1); } ;
word: NAME | "buffer" | "graph" | "inout" | "out" | "queue" | "step" ;

comma: %empty | "," ;

generics
    : %empty { $$ = (ParameterList){0}; }
    | "<" generic_list comma ">" { $$ = $2; }
    ;

generic_list
    : generic { $$ = (ParameterList){0}; PUSH($$, $1); }
    | generic_list "," generic { $$ = $1; PUSH($$, $3); }
    ;

generic
    : name { $$ = (Parameter){.name = $1}; }
    | name "=" arithmetic { $$ = (Parameter){.name = $1, .default_value = $3}; }
    ;

parameters
    : %empty { $$ = (ParameterList){0}; }
    | parameter_list comma { $$ = $1; }
    ;

parameter_list
    : parameter { $$ = (ParameterList){0}; PUSH($$, $1); }
    | parameter_list "," parameter { $$ = $1; PUSH($$, $3); }
    ;

parameter
    : name annotation default_value { $$ = (Parameter){$1, ROLE_PLAIN, $2, $3}; }
    | role name annotation default_value { $$ = (Parameter){$2, $1, $3, $4}; }
    ;

role
    : "out" { $$ = ROLE_OUT; }
    | "inout" { $$ = ROLE_INOUT; }
    | "const" { $$ = ROLE_CONST; }
    ;

annotation: %empty { $$ = NULL; } | ":" postfix { $$ = $2; } ;
default_value: %empty { $$ = NULL; } | "=" expr { $$ = $2; } ;

block
    : "{" statements "}" { $$ = STMT(BLOCK, @$, .mark = @1, .statements = $2); }
    | "{" statements error "}" { $$ = STMT(BLOCK, @$, .mark = @1, .statements = $2); }
    ;

statements
    : %empty { $$ = (StmtList){0}; }
    | statements statement { $$ = $1; PUSH($$, $2); }
    | statements ";" { $$ = $1; }
    | statements error ";" { $$ = $1; yyerrok; }
    | statements error block else_part { $$ = $1; }
    ;

statement
    : block
    | if_statement
    | "let" pattern annotation "=" expr ";"
        { $$ = STMT(LET, @$, .mark = @1, .target = $2, .type = $3, .value = $5); }
    | "var" simple_pattern annotation "=" expr ";"
        { $$ = STMT(VAR, @$, .mark = @1, .target = $2, .type = $3, .value = $5); }
    | "const" simple_pattern annotation "=" expr ";"
        { $$ = STMT(CONST, @$, .mark = @1, .target = $2, .type = $3, .value = $5); }
    | expr ";" { $$ = STMT(EXPR, @$, .mark = @1, .value = $1); }
    | expr "=" expr ";" { $$ = STMT(ASSIGN, @$, .mark = @2, .target = $1, .value = $3); }
    | expr "+=" expr ";" { $$ = STMT(UPDATE, @$, .mark = @2, .op = $2, .target = $1, .value = $3); }
    | "for" loop_indices block { $$ = STMT(FOR, @$, .mark = @1, .items = $2, .body = $3); }
    | "parallel" loop_indices block { $$ = STMT(PARALLEL, @$, .mark = @1, .items = $2, .body = $3); }
    | "while" expr block { $$ = STMT(WHILE, @$, .mark = @1, .value = $2, .body = $3); }
    | "break" ";" { $$ = STMT(BREAK, @$, .mark = @1); }
    | "continue" ";" { $$ = STMT(CONTINUE, @$, .mark = @1); }
    | "return" optional_expr ";" { $$ = STMT(RETURN, @$, .mark = @1, .value = $2); }
    | "queue" simple_pattern ":" NAME simple_pattern "[" indices "]" options ";"
        {
            Expr *type = EXPR(INDEX, span_join(@5, @8), .left = $5, .items = $7);
            $$ = STMT(QUEUE, @$, .mark = @1, .target = $2, .position = NAME_AT(@4), .type = type,
                      .items = $9);
        }
    | "buffer" simple_pattern ":" postfix options ";"
        { $$ = STMT(BUFFER, @$, .mark = @1, .target = $2, .type = $4, .items = $5); }
    ;

options
    : %empty { $$ = (ExprList){0}; }
    | options "," argument { $$ = $1; PUSH($$, $3); }
    ;

if_statement
    : "if" expr block else_part
        { $$ = STMT(IF, @$, .mark = @1, .value = $2, .body = $3, .otherwise = $4); }
    ;

else_part
    : %empty { $$ = NULL; }
    | "else" block { $$ = $2; }
    | "else" if_statement { $$ = $2; }
    ;

loop_indices
    : loop_index { $$ = (ExprList){0}; PUSH($$, $1); }
    | loop_indices "," loop_index { $$ = $1; PUSH($$, $3); }
    ;

loop_index: name "in" expr { $$ = EXPR(NAMED, @$, .name = $1, .left = $3); } ;

pattern
    : simple_pattern
    | "(" pattern_list comma ")" { $$ = EXPR(TUPLE, @$, .items = $2); }
    ;

simple_pattern: name { $$ = EXPR(NAME, @$, .name = $1); } ;

pattern_list
    : pattern { $$ = (ExprList){0}; PUSH($$, $1); }
    | pattern_list "," pattern { $$ = $1; PUSH($$, $3); }
    ;

optional_expr: %empty { $$ = NULL; } | expr ;

expr_list
    : expr { $$ = (ExprList){0}; PUSH($$, $1); }
    | expr_list "," expr { $$ = $1; PUSH($$, $3); }
    ;

expr
    : logic
    | logic ".." logic { $$ = EXPR(RANGE, @$, .left = $1, .right = $3); }
    | logic ".." logic "step" logic { $$ = EXPR(RANGE, @$, .left = $1, .right = $3, .step = $5); }
    ;

logic
    : comparison
    | logic "||" logic { $$ = INFIX(OR, $1, @2, $3); }
    | logic "&&" logic { $$ = INFIX(AND, $1, @2, $3); }
    ;

comparison
    : arithmetic
    | arithmetic comparator arithmetic { $$ = BINARY($1, $2, @2, $3); }
    ;

comparator: "<" | ">" | "==" ;

arithmetic
    : unary
    | arithmetic "|" arithmetic { $$ = BINARY($1, $2, @2, $3); }
    | arithmetic "^" arithmetic { $$ = BINARY($1, $2, @2, $3); }
    | arithmetic "&" arithmetic { $$ = BINARY($1, $2, @2, $3); }
    | arithmetic "<<" arithmetic { $$ = BINARY($1, $2, @2, $3); }
    | arithmetic "+" arithmetic { $$ = BINARY($1, $2, @2, $3); }
    | arithmetic "-" arithmetic { $$ = BINARY($1, $2, @2, $3); }
    | arithmetic "*" arithmetic { $$ = BINARY($1, $2, @2, $3); }
    | arithmetic "/" arithmetic { $$ = BINARY($1, $2, @2, $3); }
    | arithmetic "%" arithmetic { $$ = BINARY($1, $2, @2, $3); }
    | arithmetic "@" arithmetic { $$ = node_infix(parser, EXPR_MATMUL, OP_MUL, $1, @2, $3); }
    ;

unary
    : postfix
    | "-" unary { $$ = EXPR(UNARY, @$, .op = OP_NEG, .name.span = @1, .left = $2); }
    | "~" unary { $$ = EXPR(UNARY, @$, .op = OP_NOT, .name.span = @1, .left = $2); }
    | "!" unary { $$ = EXPR(NOT, @$, .op = OP_NOT, .name.span = @1, .left = $2); }
    ;

postfix
    : primary
    | postfix "(" arguments ")" { $$ = EXPR(CALL, @$, .left = $1, .items = $3); }
    | "var" "(" arguments ")"
        { $$ = EXPR(CALL, @$, .left = EXPR(NAME, @1, .name = NAME_AT(@1)), .items = $3); }
    | postfix "[" indices "]" { $$ = EXPR(INDEX, @$, .left = $1, .items = $3); }
    | postfix "." name { $$ = EXPR(FIELD, @$, .left = $1, .name = $3); }
    ;

primary
    : name { $$ = EXPR(NAME, @$, .name = $1); }
    | INTEGER { $$ = EXPR(INT, @$, .integer = token_integer(parser, @1)); }
    | REAL { $$ = EXPR(REAL, @$, .real = token_real(parser, @1)); }
    | STRING { $$ = EXPR(STRING, @$, .name = {token_string(parser, @1), @1}); }
    | "(" expr ")" { $$ = $2; $$->span = @$; $$->parenthesized = true; }
    | "(" expr "," ")" { ExprList one = {0}; PUSH(one, $2); $$ = EXPR(TUPLE, @$, .items = one); }
    | "(" expr "," expr_list comma ")"
        {
            ExprList all = {0};
            PUSH(all, $2);
            for (int i = 0; i < $4.count; i++)
                PUSH(all, $4.items[i]);
            $$ = EXPR(TUPLE, @$, .items = all);
        }
    | "[" "]" { $$ = EXPR(LIST, @$); }
    | "[" expr_list comma "]" { $$ = EXPR(LIST, @$, .items = $2); }
    ;

arguments
    : %empty { $$ = (ExprList){0}; }
    | argument_list comma { $$ = $1; }
    ;

argument_list
    : argument { $$ = (ExprList){0}; PUSH($$, $1); }
    | argument_list "," argument { $$ = $1; PUSH($$, $3); }
    ;

argument
    : expr
    | name "=" expr { $$ = EXPR(NAMED, @$, .name = $1, .left = $3); }
    ;

indices
    : %empty { $$ = (ExprList){0}; }
    | index_list comma { $$ = $1; }
    ;

index_list
    : index { $$ = (ExprList){0}; PUSH($$, $1); }
    | index_list "," index { $$ = $1; PUSH($$, $3); }
    ;

index
    : expr
    | "..." { $$ = EXPR(ELLIPSIS, @$); }
    | optional_expr ":" optional_expr { $$ = EXPR(SLICE, @$, .left = $1, .right = $3); }
    | optional_expr ":" optional_expr ":" optional_expr
        { $$ = EXPR(SLICE, @$, .left = $1, .right = $3, .step = $5); }
    ;

%%

static int yyreport_syntax_error(const yypcontext_t *state, void *scanner, Parser *parser) {
    (void)scanner;
    yysymbol_kind_t symbols[YYNTOKENS];
    const char *names[YYNTOKENS];
    int count = yypcontext_expected_tokens(state, symbols, YYNTOKENS);
    for (int i = 0; i < count; i++)
        names[i] = yysymbol_name(symbols[i]);
    if (parser->context->error_count < DIAG_MAX_KEPT)
        report_unexpected(parser, yysymbol_name(yypcontext_token(state)), names, count);
    else
        parser->context->error_count++;
    return 0;
}

const char *syntax_keyword(int index) {
    return YYSYMBOL_BREAK + index <= YYSYMBOL_STEP ? yysymbol_name(YYSYMBOL_BREAK + index) : NULL;
}
