// Conditionals, loops and the jumps out of them.
#include "compiler/check/graph_level.h"
#include "compiler/ir/prove.h"

// A branch that a constant rules out is not checked, so it may be wrong for these types.
bool exec_if(Checker *c, const Stmt *stmt) {
    Value *condition = as_condition(c, eval(c, stmt->value));
    if (condition && ir_is_int(condition, NULL)) {
        const Stmt *taken = ir_is(condition, 1) ? stmt->body : stmt->otherwise;
        return !taken || exec(c, taken);
    }
    prepare_for_returns(c, stmt);
    bool was_guarded = c->guarded;
    c->guarded = true;
    ir_begin_if(c->b, condition ? condition : ir_bool(c->b, true));
    bool reachable = exec(c, stmt->body);
    ir_else(c->b);
    reachable |= !stmt->otherwise || exec(c, stmt->otherwise);
    ir_end(c->b);
    c->guarded = was_guarded;
    return reachable;
}

// Opens the FOR for `name in values`, and binds the name.
static Value *open_index(Checker *c, const Expr *index, bool parallel) {
    Builder *b = c->b;
    Item item = eval_value(c, index->left);
    if (item.kind != ITEM_RANGE && item.kind != ITEM_TILING)
        item = fail_expected(c, item, "a range such as 0..N, or tiles(N, size)");
    Range range = {ir_int(b, 0), ir_int(b, 1), ir_int(b, 1), NULL};
    if (item.kind != ITEM_POISON)
        range = *item.range;
    c->guarded |= prove_le(b->kernel, range.end, range.begin);
    locate(c, index->span);
    Value *loop = ir_begin_for(b, range.begin, range.end, range.step, parallel);
    loop->name = index->name.text;
    if (item.kind == ITEM_RANGE) {
        item = tile_item(loop);
    } else if (item.kind == ITEM_TILING) {
        Value *size = ir_min(b, range.step, ir_sub(b, range.end, loop));
        loop->name = arena_printf(c->arena, "%s.begin", index->name.text);
        if (!size->name && size != range.step)
            size->name = arena_printf(c->arena, "%s.size", index->name.text);
        item = range_item(c, ITEM_RANGE, (Range){loop, ir_add(b, loop, size), ir_int(b, 1), size});
    }
    bind_name(c, index->name, item, "a loop index");
    return loop;
}

static void exec_loop_body(Checker *c, Loop *loop, const Stmt *stmt) {
    int jumps = c->jump_count;
    loop->outer = c->frame->loop;
    c->frame->loop = loop;
    c->parallel_depth += loop->parallel;
    exec(c, stmt->body);
    c->parallel_depth -= loop->parallel;
    c->frame->loop = loop->outer;
    if (!stmt->has_return)
        c->jump_count = jumps;
}

bool exec_loop(Checker *c, const Stmt *stmt) {
    if (stmt->items.count > MAX_RANK) {
        fail(c, stmt->mark, "a loop may have at most %d indices", MAX_RANK);
        return true;
    }
    if (unroll_loop(c, stmt))
        return true;
    prepare_for_returns(c, stmt);
    bool was_guarded = c->guarded;
    Scope scope;
    scope_open(c, &scope);
    Loop loop = {.parallel = stmt->kind == STMT_PARALLEL};
    for (int i = 0; i < stmt->items.count; i++) {
        loop.innermost = open_index(c, stmt->items.items[i], loop.parallel);
        loop.outermost = i == 0 ? loop.innermost : loop.outermost;
    }
    exec_loop_body(c, &loop, stmt);
    for (int i = 0; i < stmt->items.count; i++)
        ir_end(c->b);
    scope_close(c);
    c->guarded = was_guarded;
    return true;
}

bool exec_while(Checker *c, const Stmt *stmt) {
    Builder *b = c->b;
    prepare_for_returns(c, stmt);
    Loop loop = {.outermost = ir_begin_loop(b)};
    loop.innermost = loop.outermost;
    Value *condition = as_condition(c, eval(c, stmt->value));
    bool is_endless = condition && ir_is(condition, 1);
    if (condition && !is_endless) {
        ir_begin_if(b, ir_unary(b, OP_NOT, condition));
        ir_jump(b, OP_BREAK, loop.outermost);
        ir_end(b);
    }
    bool was_guarded = c->guarded;
    c->guarded |= condition && ir_is(condition, 0);
    exec_loop_body(c, &loop, stmt);
    c->guarded = was_guarded;
    ir_end(b);
    return !is_endless || loop.has_break;
}

void exec_jump(Checker *c, const Stmt *stmt) {
    Loop *loop = c->frame->loop;
    bool is_break = stmt->kind == STMT_BREAK;
    c->jump_count++;
    if (!loop) {
        fail(c, stmt->mark, "'%s' must stand inside a loop", is_break ? "break" : "continue");
    } else if (is_break && loop->parallel) {
        fail(c, stmt->mark, "'break' cannot leave a parallel loop; 'continue' ends one iteration");
    } else {
        loop->has_break |= is_break;
        ir_jump(c->b, is_break ? OP_BREAK : OP_CONTINUE,
                is_break ? loop->outermost : loop->innermost);
    }
}

bool in_parallel_loop(const Checker *c) {
    for (const Loop *loop = c->frame->loop; loop; loop = loop->outer)
        if (loop->parallel)
            return true;
    return false;
}
