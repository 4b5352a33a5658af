// Evaluates an expression; operators, indices and calls have files of their own.
#include "compiler/check/queue_level.h"

#include <string.h>

static Item eval_integer(Checker *c, const Expr *expr) {
    if (expr->integer > INT64_MAX)
        return fail(c, expr->span, "this number does not fit i64");
    return int_item((int64_t)expr->integer);
}

static Item eval_prefix(Checker *c, const Expr *expr) {
    const Expr *operand = expr->left;
    if (expr->op == OP_NEG && operand->kind == EXPR_INT && operand->integer == UINT64_C(1) << 63)
        return int_item(INT64_MIN);
    Item item = eval_value(c, operand);
    if (expr->kind == EXPR_NOT)
        item = tile_item(as_typed(c, item, TYPE_BOOL, "the operand of '!'"));
    return apply_map(c, expr->span, expr->op, &item);
}

static Item eval_range(Checker *c, const Expr *expr) {
    Range range = {.begin = as_index(c, eval(c, expr->left), "the start of a range")};
    range.end = as_index(c, eval(c, expr->right), "the end of a range");
    Item step = expr->step ? eval(c, expr->step) : POISON;
    range.step = as_step(c, expr->step ? &step : NULL, "a step");
    return range_item(c, ITEM_RANGE, range);
}

static Item eval_tuple(Checker *c, const Expr *expr) {
    Item *items = ARENA_ARRAY(c->arena, Item, expr->items.count);
    for (int i = 0; i < expr->items.count; i++)
        items[i] = eval_value(c, expr->items.items[i]);
    return tuple_item(c, items, expr->items.count);
}

static Item fail_field(Checker *c, Item item, Name field, const char *fields) {
    Item function;
    if (builtin_named(field.text, &function) || module_own_symbol(c->program->library, field.text))
        return fail(c, field.span, "there are no methods; write %s(x, ...)", field.text);
    if (strcmp(field.text, "astype") == 0 || strcmp(field.text, "to") == 0)
        return fail(c, field.span, "there are no methods; convert with a call, such as f32(x)");
    return fail(c, field.span, "%s has no field '%s'%s", describe(c, item), field.text, fields);
}

static Item range_field(Checker *c, Item item, Name field) {
    const Range *range = item.range;
    if (strcmp(field.text, "begin") == 0)
        return tile_item(range->begin);
    if (strcmp(field.text, "end") == 0)
        return tile_item(range->end);
    if (strcmp(field.text, "size") == 0)
        return tile_item(range_size(c, range));
    return fail_field(c, item, field, "; it has begin, end and size");
}

// Only `.T` reads a place.
static Item tile_field(Checker *c, Item item, Name field) {
    const Shape *shape = item_shape(item);
    if (strcmp(field.text, "dtype") == 0)
        return (Item){.kind = ITEM_TYPE, .type = item_type(item)};
    if (strcmp(field.text, "ndim") == 0)
        return int_item(shape->rank);
    if (strcmp(field.text, "size") == 0)
        return tile_item(ir_element_count(c->b, shape));
    if (strcmp(field.text, "T") == 0)
        return tile_item(reverse_axes(c, as_tile(c, item)));
    if (strcmp(field.text, "mT") == 0 && shape->rank >= 2)
        return tile_item(swap_axes(c, as_tile(c, item), shape->rank - 2, shape->rank - 1));
    if (strcmp(field.text, "shape") != 0)
        return fail_field(c, item, field,
                          "; it has shape, size, ndim, dtype, T and, with two axes, mT");
    Item extents[MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        extents[axis] = item_at(tile_item(shape->dims[axis]), field.span);
    return tuple_item(c, extents, shape->rank);
}

static Item eval_field(Checker *c, const Expr *expr) {
    Item item = eval(c, expr->left);
    locate(c, expr->span);
    if (item_is_literal(item))
        item = tile_item(as_tile(c, item));
    if (item.kind == ITEM_POISON)
        return POISON;
    if (item.kind == ITEM_QUEUE)
        return queue_method(c, item, expr->name);
    if (item.kind == ITEM_RANGE)
        return range_field(c, item, expr->name);
    return item_shape(item) ? tile_field(c, item, expr->name) : fail_field(c, item, expr->name, "");
}

static Item dispatch(Checker *c, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_INT:
        return eval_integer(c, expr);
    case EXPR_REAL:
        return real_item(expr->real);
    case EXPR_STRING:
        return (Item){.kind = ITEM_TEXT, .text = expr->name.text};
    case EXPR_NAME:
        return look_up(c, expr->name);
    case EXPR_UNARY:
    case EXPR_NOT:
        return eval_prefix(c, expr);
    case EXPR_BINARY:
    case EXPR_MATMUL:
    case EXPR_AND:
    case EXPR_OR:
        return eval_infix(c, expr);
    case EXPR_RANGE:
        return eval_range(c, expr);
    case EXPR_CALL:
        return eval_call(c, expr);
    case EXPR_INDEX:
        return eval_index(c, expr);
    case EXPR_FIELD:
        return eval_field(c, expr);
    case EXPR_TUPLE:
    case EXPR_LIST:
        return eval_tuple(c, expr);
    case EXPR_SLICE:
    case EXPR_ELLIPSIS:
    case EXPR_NAMED:
        break;
    }
    return fail(c, expr->span, "expected a value, not '%s'", quote(c, expr->span));
}

Item eval(Checker *c, const Expr *expr) {
    if (!descend(c, expr->span))
        return POISON;
    Span outer = c->b->span;
    locate(c, expr->span);
    Item item = dispatch(c, expr);
    c->b->span = outer;
    c->depth--;
    note_meaning(c, expr->span, item);
    return item_at(item, expr->span);
}

Item eval_value(Checker *c, const Expr *expr) {
    Item item = eval(c, expr);
    return item.kind == ITEM_PLACE && item.place->is_fresh ? item : load(c, item);
}
