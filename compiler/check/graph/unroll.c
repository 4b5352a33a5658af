// A graph's loop over layers is written out, so that the passes see through it.
#include "compiler/check/graph_level.h"

enum {
    MOST_TRIPS = 1024
};

static bool jumps(const Stmt *stmt) {
    if (!stmt || stmt->kind == STMT_FOR || stmt->kind == STMT_PARALLEL || stmt->kind == STMT_WHILE)
        return false;
    bool found = stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE || jumps(stmt->body) ||
                 jumps(stmt->otherwise);
    for (int i = 0; i < stmt->statements.count && !found; i++)
        found = jumps(stmt->statements.items[i]);
    return found;
}

bool unroll_loop(Checker *c, const Stmt *stmt) {
    const Expr *index = stmt->items.items[0];
    if (!in_graph(c) || c->b->block->owner || stmt->kind != STMT_FOR || stmt->items.count != 1 ||
        index->left->kind != EXPR_RANGE || stmt->has_return || jumps(stmt->body))
        return false;
    Item item = eval_value(c, index->left);
    if (item.kind == ITEM_POISON)
        return true;
    const Range *range = item.range;
    int64_t trips = 0;
    if (!ir_is_int(range->begin, NULL) || !ir_is_int(range->step, NULL) ||
        !ir_is_int(range_size(c, range), &trips) || trips > MOST_TRIPS)
        return false;
    int errors = c->context->error_count;
    for (int64_t trip = 0; trip < trips && c->context->error_count == errors; trip++) {
        Scope scope;
        scope_open(c, &scope);
        Value *position = ir_add(c->b, range->begin, ir_mul(c->b, range->step, ir_int(c->b, trip)));
        bind_name(c, index->name, tile_item(position), "a loop index");
        exec(c, stmt->body);
        scope_close(c);
    }
    return true;
}
