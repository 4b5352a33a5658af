// Matches a call's arguments to parameters, and applies what is built in.
#include "compiler/check/queue_level.h"

#include <string.h>

static int named_slot(Checker *c, Name name, const Formals *formals) {
    Spelling spelling = {.wanted = name.text};
    for (int slot = 0; slot < formals->count; slot++) {
        if (strcmp(formals->names[slot], name.text) == 0)
            return slot;
        spelling_offer(&spelling, formals->names[slot]);
    }
    const char *hint = spelling_hint(c->context, &spelling);
    // PyTorch's word for it.
    if (strcmp(name.text, "dim") == 0 && formals->count > 1)
        for (int slot = 0; slot < formals->count; slot++)
            hint = strcmp(formals->names[slot], "axis") == 0 ? "; did you mean 'axis'?" : hint;
    fail(c, name.span, "%s has no parameter '%s'%s", formals->routine, name.text, hint);
    return -1;
}

const int *match_arguments(Checker *c, const Expr *call, const Formals *formals) {
    int count = call->items.count;
    int *slots = ARENA_ARRAY(c->arena, int, count + 1);
    bool *taken = ARENA_ARRAY(c->arena, bool, count + formals->count + 1);
    bool past_positions = false;
    for (int i = 0; i < count; i++) {
        const Expr *argument = call->items.items[i];
        bool is_named = argument->kind == EXPR_NAMED;
        slots[i] = is_named ? named_slot(c, argument->name, formals) : i;
        if (slots[i] < 0)
            return NULL;
        if (!is_named && past_positions)
            fail(c, argument->span, "an argument by position cannot follow one by name");
        else if (!is_named && i >= formals->positional && !formals->variadic)
            fail(c, argument->span, "%s takes at most %d argument%s, not %d", formals->routine,
                 formals->positional, formals->positional == 1 ? "" : "s", count);
        else if (taken[slots[i]])
            fail(c, argument->span, "'%s' is given twice", formals->names[slots[i]]);
        else {
            taken[slots[i]] = true;
            past_positions |= is_named;
            continue;
        }
        return NULL;
    }
    return slots;
}

// A word of a bit mask may use all 64 bits.
static Item eval_mask(Checker *c, const Expr *list) {
    Item *words = ARENA_ARRAY(c->arena, Item, list->items.count);
    for (int i = 0; i < list->items.count; i++) {
        const Expr *word = list->items.items[i];
        words[i] = word->kind == EXPR_INT ? item_at(int_item((int64_t)word->integer), word->span)
                                          : eval_value(c, word);
    }
    return item_at(tuple_item(c, words, list->items.count), list->span);
}

static Item eval_argument(Checker *c, const Expr *expr, const char *parameter, bool is_address) {
    expr = expr->kind == EXPR_NAMED ? expr->left : expr;
    if (expr->kind == EXPR_LIST && strcmp(parameter, "mask") == 0)
        return eval_mask(c, expr);
    bool takes_word =
        strstr(" mode order from to pipe ", arena_printf(c->arena, " %s ", parameter));
    if (expr->kind != EXPR_NAME || !takes_word)
        return is_address ? eval(c, expr) : eval_value(c, expr);
    const Binding *binding = find_binding(c, expr->name.text);
    if (binding && binding->item.kind == ITEM_TEXT)
        return item_at(binding->item, expr->span);
    return (Item){.kind = ITEM_TEXT, .span = expr->span, .text = expr->name.text};
}

// Fills in the call's arguments, of which the first `required` must be there.
static bool eval_arguments(Checker *c, const Expr *expr, const Formals *formals, int required,
                           Call *call) {
    const int *slots = match_arguments(c, expr, formals);
    if (!slots)
        return false;
    int room = expr->items.count + formals->count;
    Item *args = ARENA_ARRAY(c->arena, Item, room);
    for (int slot = 0; slot < room; slot++)
        args[slot].kind = ITEM_NONE;
    bool fine = true;
    *call = (Call){.span = expr->span, .args = args};
    for (int i = 0; i < expr->items.count; i++) {
        int slot = slots[i];
        args[slot] = eval_argument(c, expr->items.items[i],
                                   slot < formals->count ? formals->names[slot] : "",
                                   slot < formals->addresses);
        fine &= args[slot].kind != ITEM_POISON;
        call->by_position += expr->items.items[i]->kind != EXPR_NAMED;
        call->count = slot >= call->count ? slot + 1 : call->count;
    }
    for (int slot = 0; slot < required && fine; slot++) {
        if (!args[slot].span.source) {
            fail(c, expr->span, "%s needs the argument '%s'", formals->routine,
                 formals->names[slot]);
            fine = false;
        }
    }
    locate(c, expr->span);
    return fine;
}

Item call_argument(const Call *call, const char *parameter) {
    const char *const *names = call->builtin->parameters;
    for (int slot = 0; slot < MAX_BUILTIN_PARAMETERS && names[slot]; slot++)
        if (strcmp(names[slot], parameter) == 0)
            return call->args[slot];
    return (Item){.kind = ITEM_NONE};
}

static Item call_builtin(Checker *c, const Expr *expr, const Builtin *builtin) {
    Formals formals = {builtin->name, builtin->parameters, .variadic = builtin->variadic,
                       .addresses = builtin->addresses};
    while (formals.count < MAX_BUILTIN_PARAMETERS && builtin->parameters[formals.count])
        formals.count++;
    formals.positional = builtin->positional ? builtin->positional : formals.count;
    Call call;
    if (!eval_arguments(c, expr, &formals, builtin->required, &call))
        return POISON;
    call.builtin = builtin;
    return builtin->apply(c, &call);
}

const char *const *map_parameters(Op op) {
    static const char *const names[2][3] = {{"x", "y", "z"}, {"condition", "x", "y"}};
    return names[op == OP_SELECT];
}

static Item call_map(Checker *c, const Expr *expr, Op op) {
    int arity = map_arity(op);
    Formals formals = {op_table[op].name, map_parameters(op), arity, arity, false, 0};
    Call call;
    return eval_arguments(c, expr, &formals, arity, &call) ? apply_map(c, expr->span, op, call.args)
                                                           : POISON;
}

static Item call_type(Checker *c, const Expr *expr, Type type) {
    static const char *const names[] = {"x"};
    Formals formals = {type_name(type), names, 1, 1, false, 0};
    Call call;
    return eval_arguments(c, expr, &formals, 1, &call)
               ? convert_item(c, call.args[0], type, ROUND_TRUNC)
               : POISON;
}

Item eval_call(Checker *c, const Expr *call) {
    Item callee = eval(c, call->left);
    switch (callee.kind) {
    case ITEM_POISON:
        return POISON;
    case ITEM_ROUTINE:
        return call_routine(c, call, callee.routine);
    case ITEM_BUILTIN:
        return call_builtin(c, call, callee.builtin);
    case ITEM_MAP:
        return call_map(c, call, callee.op);
    case ITEM_METHOD:
        return call_queue_method(c, call, callee);
    case ITEM_TYPE:
        return call_type(c, call, callee.type);
    default:
        break;
    }
    Item hidden;
    bool hides = call->left->kind == EXPR_NAME && builtin_named(call->left->name.text, &hidden);
    return fail(c, callee.span, "'%s' is %s, not a function%s", quote(c, callee.span),
                describe(c, callee), hides ? "; it hides the built-in one, so rename it" : "");
}
