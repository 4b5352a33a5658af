// Assignment, and what may be assigned.
#include "compiler/check/queue_level.h"

void write_place(Checker *c, const Place *place, Value *value) {
    if (place->access)
        ir_store(c->b, place->memory, &place->shape, place->access, value);
    else
        ir_store_whole(c->b, place->memory, value);
    if (place->variable && place->memory->shape.rank == 0) {
        place->variable->known = value;
        place->variable->known_in = place->access ? NULL : c->b->block;
    }
}

static Item fail_not_a_place(Checker *c, const Expr *target) {
    const Expr *root = target;
    while (root->kind == EXPR_INDEX)
        root = root->left;
    if (root->kind != EXPR_NAME)
        return fail(c, target->span, "'%s' cannot be assigned", quote(c, target->span));
    const Binding *binding = find_binding(c, root->name.text);
    if (binding && binding->item.kind == ITEM_PLACE)
        return fail(c, target->span, "a gather is a copy; give all the indices in one [...]");
    return fail(c, target->span, "'%s' is %s, so it cannot be assigned; declare a `var` for that",
                root->name.text, binding ? binding->noun : "declared outside the routine");
}

static Item eval_target(Checker *c, const Expr *target) {
    if (target->kind == EXPR_NAME && !is_declared(c, target->name.text))
        return fail_unknown(c, target->name, "; a new name is declared with 'let' or 'var'");
    Item item = eval(c, target);
    if (item.kind != ITEM_PLACE)
        return item.kind == ITEM_POISON ? POISON : fail_not_a_place(c, target);
    const Place *place = item.place;
    if (!place->writable)
        return fail(c, target->span, "'%s' is read-only%s; declare the parameter `out` or `inout`",
                    place->name, place->variable ? " in this function" : "");
    if (place->variable && place->variable->parallel_depth < c->parallel_depth)
        return fail(c, target->span,
                    "'%s' is declared outside this parallel loop, whose iterations may not assign "
                    "it; use 'for', or a reduction such as sum",
                    place->name);
    return check_held(c, target->span, place) ? item : POISON;
}

// Whether every iteration of the outermost parallel loop is sure to store to the same elements.
static bool always_races(const Checker *c, const Place *place) {
    const Value *loop = NULL;
    for (const Value *owner = c->b->block->owner; owner; owner = owner->block->owner)
        loop = owner->parallel ? owner : loop;
    if (!loop || c->guarded || place->memory->op != OP_TENSOR)
        return false;
    for (int axis = 0; place->access && axis < place->access->rank; axis++)
        if (block_contains(loop->body, ir_scope(place->access->at[axis].offset)))
            return false;
    return true;
}

static void store(Checker *c, Item target, Item item) {
    if (target.kind == ITEM_POISON || item.kind == ITEM_POISON)
        return;
    const Place *place = target.place;
    const char *what = arena_printf(c->arena, "'%s'", quote(c, target.span));
    Value *value =
        as_typed(c, item, place->memory->type, arena_printf(c->arena, "a value for %s", what));
    value = value ? fit_shape(c, item.span, value, &place->shape, what) : NULL;
    if (value && always_races(c, place))
        warn_at(c, target.span,
                "every iteration of the parallel loop writes these elements, which is a race; use "
                "'for', or a reduction such as sum");
    locate(c, target.span);
    if (value)
        write_place(c, place, value);
}

// `(a, b) = (b, a)`: all targets and values are found before any is stored.
static void assign_tuple(Checker *c, const Stmt *stmt) {
    const ExprList *exprs = &stmt->target->items;
    Item *targets = ARENA_ARRAY(c->arena, Item, exprs->count);
    for (int i = 0; i < exprs->count; i++)
        targets[i] = eval_target(c, exprs->items[i]);
    Item values = eval_value(c, stmt->value);
    if (values.kind != ITEM_TUPLE || values.count != exprs->count) {
        fail_expected(c, values, arena_printf(c->arena, "a tuple of %d", exprs->count));
        return;
    }
    for (int i = 0; i < exprs->count; i++)
        store(c, targets[i], values.items[i]);
}

void exec_assign(Checker *c, const Stmt *stmt) {
    if (stmt->kind == STMT_ASSIGN && stmt->target->kind == EXPR_TUPLE) {
        assign_tuple(c, stmt);
        return;
    }
    Item target = eval_target(c, stmt->target);
    Item item = eval_value(c, stmt->value);
    if (target.kind == ITEM_PLACE && target.place->variable && item_type(target) == TYPE_I64 &&
        type_is(item_type(item), KIND_FLOAT)) {
        fail(c, stmt->value->span, "'%s' is i64, and this is %s; start a float with 0.0, not 0",
             target.place->name, type_name(item_type(item)));
        return;
    }
    if (stmt->kind == STMT_UPDATE)
        item = item_at(apply_map(c, stmt->mark, stmt->op, (Item[]){load(c, target), item}),
                       stmt->value->span);
    store(c, target, item);
}
