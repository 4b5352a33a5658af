// Shapes and types as messages show them.
#include "compiler/ir/print.h"

#include "compiler/base/source.h"

#include <string.h>

enum {
    DEEPEST_FORMULA = 6
};

static int precedence(const Value *value) {
    if (value->op == OP_ADD || value->op == OP_SUB)
        return 1;
    return value->op == OP_MUL || value->op == OP_DIV || value->op == OP_MOD ? 2 : 0;
}

// In parentheses if it binds less tightly than `context_precedence`.
static const char *index_text(Arena *arena, const Value *value, int context_precedence, int depth,
                              bool names_locals) {
    if (value->op == OP_CONST)
        return arena_printf(arena, "%s", scalar_text(value->type, value->constant).text);
    int level = precedence(value);
    bool is_extreme = value->op == OP_MIN || value->op == OP_MAX;
    bool is_parameter = value->op == OP_DIM || value->op == OP_SCALAR;
    if (value->name && (names_locals || is_parameter) && (!level || depth == DEEPEST_FORMULA))
        return value->name;
    if (depth == DEEPEST_FORMULA || (!level && !is_extreme && value->op != OP_CAST))
        return "?";
    if (value->op == OP_CAST)
        return index_text(arena, value->args[0], context_precedence, depth + 1, names_locals);
    bool swaps = value->op == OP_MUL && value->args[1]->op == OP_CONST;
    const char *left = index_text(arena, value->args[swaps], level, depth + 1, names_locals);
    const char *right =
        index_text(arena, value->args[!swaps], level + !is_extreme, depth + 1, names_locals);
    const char *name = op_table[value->op].name;
    if (is_extreme)
        return arena_printf(arena, "%s(%s, %s)", name, left, right);
    return arena_printf(arena, level < context_precedence ? "(%s %s %s)" : "%s %s %s", left, name,
                        right);
}

const char *ir_index_text(Context *context, const Value *value) {
    return index_text(&context->arena, value, 0, 0, true);
}

const char *ir_requirable_text(Context *context, const Value *value) {
    const char *text = index_text(&context->arena, value, 0, 0, false);
    return strchr(text, '?') ? NULL : text;
}

const char *ir_shape_text(Context *context, const Shape *shape) {
    const char *text = "";
    for (int axis = 0; axis < shape->rank; axis++)
        text = arena_printf(&context->arena, "%s%s%s", text, axis ? ", " : "",
                            ir_index_text(context, shape->dims[axis]));
    return arena_printf(&context->arena, "[%s]", text);
}

const char *ir_type_text(Context *context, Type type, const Shape *shape) {
    return arena_printf(&context->arena, "%s%s", type_name(type),
                        shape->rank ? ir_shape_text(context, shape) : "");
}

const char *ir_failure_format(Context *context, const Value *check) {
    LIST(char) place = {0};
    for (const char *at = span_text(context, check->span); *at; at++) {
        if (*at == '%')
            LIST_PUSH(&context->arena, &place, '%');
        LIST_PUSH(&context->arena, &place, *at);
    }
    return arena_printf(&context->arena, "%.*s: %s", place.count, place.items, check->text);
}
