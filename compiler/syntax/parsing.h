// What the scanner, the grammar and their helpers share.
#ifndef TILEC_SYNTAX_PARSING_H
#define TILEC_SYNTAX_PARSING_H

#include "compiler/base/diagnostic.h"
#include "compiler/syntax/ast.h"

typedef struct {
    Context *context;
    SyntaxTree *tree;
    uint32_t offset; // of the next byte to scan
    Span token;      // the latest
    Span previous;   // the token before it
    int token_count;
    bool too_deep; // and that has been reported
} Parser;

static inline Span span_join(Span first, Span last) {
    return (Span){first.source, first.begin, last.end};
}

// Each copies a node into the arena and measures its depth.
Expr *node_expr(Parser *parser, Expr expr);
Stmt *node_stmt(Parser *parser, Stmt stmt);
Expr *node_infix(Parser *parser, ExprKind kind, Op op, Expr *left, Span mark, Expr *right);
void node_report_depth(Parser *parser, Span span);

// The value of a token. A malformed one is reported.
const char *token_text(Parser *parser, Span span);
uint64_t token_integer(Parser *parser, Span span);
double token_real(Parser *parser, Span span);
const char *token_string(Parser *parser, Span span);

// `found` and the expected `names` are tokens by their names in the grammar.
void report_unexpected(Parser *parser, const char *found, const char *const *names, int count);

#endif
