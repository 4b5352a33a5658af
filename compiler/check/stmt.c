// Blocks and declarations.
#include "compiler/check/graph_level.h"
#include "compiler/check/queue_level.h"

Value *as_declared(Checker *c, Item item, const Declared *declared, const char *what) {
    Value *tile = as_typed(c, item, declared->type, what);
    if (!tile || !declared->is_tensor)
        return tile;
    tile = fit_shape(c, item.span, tile, &declared->shape, what);
    return tile ? ir_broadcast(c->b, tile, &declared->shape) : NULL;
}

static Item eval_annotated(Checker *c, const Expr *type, const Expr *value) {
    Declared declared;
    bool is_typed = type && eval_declared(c, type, false, &declared);
    Item item = eval_value(c, value);
    if (item.kind == ITEM_VOID)
        return fail_expected(c, item, "a value");
    if (!type)
        return item;
    return item_at(tile_item(is_typed ? as_declared(c, item, &declared, "the value") : NULL),
                   value->span);
}

Item eval_constant_value(Checker *c, const Expr *type, const Expr *value) {
    Item item = eval_annotated(c, type, value);
    return item_is_constant(item) ? item
                                  : fail(c, value->span, "this must be known at compile time");
}

// The name shows in the IR and in messages about extents.
static void lend_name(Value *tile, const char *name) {
    if (!tile->name && tile->op != OP_CONST && !extent_is_formula(tile))
        tile->name = name;
}

static void bind_pattern(Checker *c, const Expr *pattern, Item item) {
    if (pattern->kind == EXPR_NAME) {
        // A literal that has met no neighbour takes its own type.
        if (item_is_literal(item))
            item = tile_item(as_tile(c, item));
        if (item.kind == ITEM_TILE)
            lend_name(item.tile, pattern->name.text);
        bind_name(c, pattern->name, item, "declared with 'let'");
        return;
    }
    int count = pattern->items.count;
    if (item.kind != ITEM_TUPLE || item.count != count)
        item = fail_expected(c, item, arena_printf(c->arena, "a tuple of %d", count));
    for (int i = 0; i < count; i++)
        bind_pattern(c, pattern->items.items[i], item.kind == ITEM_TUPLE ? item.items[i] : POISON);
}

static Item declare_variable(Checker *c, const Stmt *stmt) {
    Value *tile = as_tile(c, eval_annotated(c, stmt->type, stmt->value));
    if (!tile)
        return POISON;
    locate(c, stmt->target->span);
    const char *name = stmt->target->name.text;
    Place place = {.memory = ir_local(c->b, name, tile->type, &tile->shape),
                   .shape = tile->shape,
                   .variable = ARENA_NEW(c->arena, Variable),
                   .name = name,
                   .writable = true};
    place.memory->of_graph = in_graph(c);
    place.variable->parallel_depth = c->parallel_depth;
    write_place(c, &place, tile);
    return place_item(c, &place);
}

static void exec_expression(Checker *c, const Expr *expr) {
    Item item = eval(c, expr);
    bool is_own_function = expr->kind == EXPR_CALL && expr->left->kind == EXPR_NAME &&
                           module_own_symbol(c->frame->symbol->module, expr->left->name.text);
    if (item.kind == ITEM_VOID || item.kind == ITEM_POISON || is_own_function)
        return;
    bool is_comparison = expr->kind == EXPR_BINARY && expr->op == OP_EQ;
    warn_at(c, expr->span,
            is_comparison ? "this comparison is not used; an assignment is written '='"
                          : "this value is not used");
}

// What follows a jump is not checked, since it may be there for other compile-time values.
static bool exec_block(Checker *c, const Stmt *block) {
    Scope scope;
    scope_open(c, &scope);
    bool was_guarded = c->guarded;
    int jumps = c->jump_count;
    int errors = c->context->error_count;
    bool reachable = true;
    for (int i = 0; i < block->statements.count && reachable && !c->stopped; i++) {
        reachable = exec(c, block->statements.items[i]);
        c->guarded |= c->jump_count != jumps;
        // Further errors in the library would only repeat the first, in words that the user lacks.
        reachable &= c->context->error_count == errors || !frame_in_library(c, c->frame);
    }
    c->guarded = was_guarded;
    scope_close(c);
    return reachable;
}

static bool dispatch(Checker *c, const Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_BLOCK:
        return exec_block(c, stmt);
    case STMT_LET:
        bind_pattern(c, stmt->target, eval_annotated(c, stmt->type, stmt->value));
        break;
    case STMT_VAR:
        bind_name(c, stmt->target->name, declare_variable(c, stmt), "a variable");
        break;
    case STMT_CONST:
        bind_name(c, stmt->target->name, eval_constant_value(c, stmt->type, stmt->value),
                  "a constant");
        break;
    case STMT_ASSIGN:
    case STMT_UPDATE:
        exec_assign(c, stmt);
        break;
    case STMT_EXPR:
        exec_expression(c, stmt->value);
        break;
    case STMT_IF:
        return exec_if(c, stmt);
    case STMT_FOR:
    case STMT_PARALLEL:
        return exec_loop(c, stmt);
    case STMT_WHILE:
        return exec_while(c, stmt);
    case STMT_BREAK:
    case STMT_CONTINUE:
        exec_jump(c, stmt);
        return false;
    case STMT_RETURN:
        exec_return(c, stmt);
        return false;
    case STMT_QUEUE:
    case STMT_BUFFER:
        bind_name(c, stmt->target->name, declare_storage(c, stmt), "on-chip storage");
        break;
    }
    return true;
}

bool exec(Checker *c, const Stmt *stmt) {
    if (!descend(c, stmt->mark))
        return true;
    Span outer = c->b->span;
    locate(c, stmt->mark);
    bool reachable = dispatch(c, stmt);
    c->b->span = outer;
    c->depth--;
    return reachable;
}
