// Makes and walks nodes.
#include "compiler/syntax/parsing.h"

#include <sys/param.h>

void node_report_depth(Parser *parser, Span span) {
    if (!parser->too_deep)
        diag_error(parser->context, span,
                   "this is nested more than the limit of %d deep, where each `else if` counts too",
                   SYNTAX_MAX_NESTING);
    parser->too_deep = true;
}

static int expr_depth(const Expr *expr) {
    return expr ? expr->depth : 0;
}

Expr *node_expr(Parser *parser, Expr expr) {
    bool chained = expr_is_infix(&expr) && expr_is_infix(expr.left);
    int below = MAX(expr_depth(expr.right), expr_depth(expr.step));
    below = MAX(below, expr_depth(expr.left) - chained);
    for (int i = 0; i < expr.items.count; i++)
        below = MAX(below, expr.items.items[i]->depth);
    expr.depth = below + 1;
    if (expr.depth > SYNTAX_MAX_NESTING)
        node_report_depth(parser, expr.span);
    return arena_copy(&parser->context->arena, &expr, 1, sizeof expr);
}

Expr *node_infix(Parser *parser, ExprKind kind, Op op, Expr *left, Span mark, Expr *right) {
    return node_expr(parser, (Expr){.kind = kind,
                                    .op = op,
                                    .span = span_join(left->span, right->span),
                                    .name.span = mark,
                                    .left = left,
                                    .right = right});
}

static void adopt(Stmt *parent, const Stmt *child) {
    if (!child)
        return;
    parent->depth = MAX(parent->depth, child->depth);
    parent->has_return |= child->has_return;
}

Stmt *node_stmt(Parser *parser, Stmt stmt) {
    stmt.has_return = stmt.kind == STMT_RETURN;
    adopt(&stmt, stmt.body);
    adopt(&stmt, stmt.otherwise);
    for (int i = 0; i < stmt.statements.count; i++)
        adopt(&stmt, stmt.statements.items[i]);
    bool else_if = stmt.otherwise && stmt.otherwise->kind == STMT_IF;
    stmt.depth += stmt.kind == STMT_BLOCK || else_if;
    if (stmt.depth > SYNTAX_MAX_NESTING)
        node_report_depth(parser, stmt.mark);
    return arena_copy(&parser->context->arena, &stmt, 1, sizeof stmt);
}

// Adds them from right to left.
static void collect_backward(Arena *arena, const Expr *expr, NameList *names) {
    for (; expr; expr = expr->left) {
        if (expr->kind == EXPR_NAME)
            LIST_PUSH(arena, names, expr->name);
        for (int i = expr->items.count - 1; i >= 0; i--)
            collect_backward(arena, expr->items.items[i], names);
        collect_backward(arena, expr->step, names);
        collect_backward(arena, expr->right, names);
        if (expr->kind == EXPR_CALL)
            return;
    }
}

void expr_collect_names(Arena *arena, const Expr *expr, NameList *names) {
    int first = names->count;
    collect_backward(arena, expr, names);
    for (int last = names->count - 1; first < last; first++, last--) {
        Name swapped = names->items[first];
        names->items[first] = names->items[last];
        names->items[last] = swapped;
    }
}
