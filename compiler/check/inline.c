// Inlines a call of a function or kernel.
#include "compiler/check/graph_level.h"
#include "compiler/check/queue_level.h"

// One item for each parameter, then for each compile-time one; None where `given` is false.
typedef struct {
    Item *items;
    bool *given;
    bool returns_outputs; // as a kernel or graph does to a graph, unless they are given by name
} Arguments;

static bool is_result(const Arguments *arguments, const Decl *decl, int index) {
    return arguments->returns_outputs && decl->parameters.items[index].role == ROLE_OUT &&
           !arguments->given[index];
}

static bool writes_arguments(const Decl *decl) {
    for (int i = 0; i < decl->parameters.count; i++) {
        Role role = decl->parameters.items[i].role;
        if (role == ROLE_OUT || role == ROLE_INOUT)
            return true;
    }
    return false;
}

// Tensors go by reference. So does a `var` that the parameter asks to write; any other is a value,
// though it need not be read yet if the call cannot change it.
static Item pass(Checker *c, const Decl *decl, const Parameter *parameter, Item item) {
    bool is_written = parameter->role == ROLE_OUT || parameter->role == ROLE_INOUT;
    if (is_written && item.kind != ITEM_POISON &&
        (item.kind != ITEM_PLACE || !item.place->writable))
        return fail(c, item.span,
                    "'%s' is written by %s, so it needs a `var` or an `out` or `inout` tensor",
                    parameter->name.text, decl->name.text);
    if (item.kind != ITEM_PLACE || is_written)
        return item;
    Place place = *item.place;
    if (place.is_copy || (place.variable && writes_arguments(decl)))
        return load(c, item);
    place.writable &= !place.variable && decl->kind == DECL_FN && parameter->role == ROLE_PLAIN;
    return item_at(place_item(c, &place), item.span);
}

static bool eval_arguments(Checker *c, const Expr *call, const Decl *decl, Arguments *arguments) {
    int positional = decl->parameters.count;
    int count = positional + decl->generics.count;
    *arguments =
        (Arguments){ARENA_ARRAY(c->arena, Item, count + 1), ARENA_ARRAY(c->arena, bool, count + 1),
                    in_graph(c) && decl->kind != DECL_FN};
    // Those that can be given by position come first.
    const char **names = ARENA_ARRAY(c->arena, const char *, count + 1);
    int *order = ARENA_ARRAY(c->arena, int, count + 1);
    Formals formals = {decl->name.text, names, count, 0, false, 0};
    for (int i = 0, last = count; i < count; i++) {
        bool by_position = i < positional && !is_result(arguments, decl, i);
        int place = by_position ? formals.positional++ : --last;
        order[place] = i;
        names[place] =
            (i < positional ? decl->parameters.items[i] : decl->generics.items[i - positional])
                .name.text;
    }
    const int *slots = match_arguments(c, call, &formals);
    if (!slots && formals.positional < positional && call->items.count > formals.positional)
        diag_note(c->context, call->span, "in a graph, `out` parameters come back as results");
    bool fine = slots != NULL;
    for (int i = 0; slots && i < call->items.count; i++) {
        const Expr *expr = call->items.items[i];
        Item item = eval(c, expr->kind == EXPR_NAMED ? expr->left : expr);
        int slot = order[slots[i]];
        item =
            slot < positional ? pass(c, decl, &decl->parameters.items[slot], item) : load(c, item);
        arguments->items[slot] = item;
        arguments->given[slot] = true;
        fine &= item.kind != ITEM_POISON;
    }
    for (int i = 0; i < positional && fine; i++) {
        const Parameter *parameter = &decl->parameters.items[i];
        if (!arguments->given[i] && !parameter->default_value && !is_result(arguments, decl, i)) {
            fail(c, call->span, "%s needs the argument '%s'", decl->name.text,
                 parameter->name.text);
            fine = false;
        }
    }
    return fine;
}

static Item match_annotation(Checker *c, const Parameter *parameter, Item item) {
    Declared declared;
    if (!eval_declared(c, parameter->type, true, &declared))
        return POISON;
    const char *what = arena_printf(c->arena, "the argument '%s'", parameter->name.text);
    bool stays_place = item.kind == ITEM_PLACE && item_type(item) == declared.type;
    if (!stays_place)
        item = item_at(tile_item(as_typed(c, item, declared.type, what)), item.span);
    // A bare type says nothing of the shape, so one function serves scalars and tiles.
    if (item.kind == ITEM_POISON || !declared.is_tensor)
        return item;
    if (!match_shape(c, item.span, item_shape(item), &declared.shape, what))
        return POISON;
    return item;
}

static Item new_result(Checker *c, Span call, const Parameter *parameter) {
    Declared declared;
    if (parameter->type && !eval_declared(c, parameter->type, false, &declared))
        return POISON;
    if (!parameter->type || !declared.is_tensor)
        return fail(c, parameter->name.span, "an `out` parameter needs a tensor type");
    locate(c, call);
    Place place = {ir_local(c->b, parameter->name.text, declared.type, &declared.shape),
                   declared.shape, .name = parameter->name.text, .writable = true};
    place.memory->of_graph = true;
    write_place(c, &place, ir_number(c->b, declared.type, 0));
    return place_item(c, &place);
}

static Item read_outputs(Checker *c, const Decl *decl, const Arguments *arguments) {
    Item *results = ARENA_ARRAY(c->arena, Item, decl->parameters.count + 1);
    int count = 0;
    for (int i = 0; i < decl->parameters.count; i++)
        if (is_result(arguments, decl, i))
            results[count++] = load(c, find_binding(c, decl->parameters.items[i].name.text)->item);
    return count == 0 ? VOID_ITEM : count == 1 ? results[0] : tuple_item(c, results, count);
}

static bool bind_arguments(Checker *c, Span span, const Decl *decl, const Arguments *arguments) {
    int positional = decl->parameters.count;
    Actual *actuals = ARENA_ARRAY(c->arena, Actual, positional + 1);
    for (int i = 0; i < positional; i++) {
        Item item = arguments->items[i];
        actuals[i] = (Actual){item_type(item), item_is_literal(item), item_shape(item)};
    }
    for (int i = 0; i < decl->generics.count; i++)
        if (arguments->given[positional + i])
            bind_generic(c, decl->generics.items[i].name, arguments->items[positional + i]);
    if (!infer_parameters(c, span, actuals))
        return false;
    bool fine = true;
    for (int i = 0; i < positional; i++) {
        const Parameter *parameter = &decl->parameters.items[i];
        Item item = arguments->given[i]             ? arguments->items[i]
                    : is_result(arguments, decl, i) ? new_result(c, span, parameter)
                                                    : eval_value(c, parameter->default_value);
        if (parameter->type && item.kind != ITEM_NONE && item.kind != ITEM_POISON)
            item = match_annotation(c, parameter, item);
        bind_name(c, parameter->name, item, "a parameter");
        fine &= item.kind != ITEM_POISON;
    }
    return fine;
}

void prepare_for_returns(Checker *c, const Stmt *stmt) {
    if (stmt->has_return && c->frame->caller && !c->frame->exit)
        c->frame->exit = ir_begin_loop(c->b);
}

// A queue's buffer goes back to the caller as memory, and anything else as a value.
static Item eval_result(Checker *c, const Expr *expr) {
    Item item = eval(c, expr);
    if (item.kind != ITEM_PLACE || !item.place->handle || item.place->access || c->frame->exit)
        return load(c, item);
    Place place = *item.place;
    place.is_fresh = true;
    return item_at(place_item(c, &place), item.span);
}

void exec_return(Checker *c, const Stmt *stmt) {
    Item result = stmt->value ? eval_result(c, stmt->value) : item_at(VOID_ITEM, stmt->span);
    c->jump_count++;
    if (in_graph(c)) {
        fail(c, stmt->mark, "a graph runs to its end, and gives its results in `out` parameters");
        result = POISON;
    } else if (in_parallel_loop(c)) {
        fail(c, stmt->mark, "'return' cannot leave a parallel loop; 'continue' ends one iteration");
        result = POISON;
    } else if (!c->frame->caller) {
        if (stmt->value)
            fail(c, stmt->span, "a kernel returns no value; write it to an `out` parameter");
        close_queues(c);
        ir_jump(c->b, OP_RETURN, NULL);
    }
    if (c->frame->exit && result.kind == ITEM_CHOICE)
        result = item_at(tile_item(as_tile(c, result)), result.span);
    LIST_PUSH(c->arena, &c->frame->returns, ((Return){result, c->b->block}));
}

// The tile among several results that sets the type and shape of all.
static Item leading_result(const Item *results, int count) {
    Item leader = results[0];
    for (int i = 1; i < count; i++) {
        Item item = results[i];
        bool is_wider = item.kind == ITEM_TILE && (leader.kind != ITEM_TILE ||
                                                   item.tile->shape.rank > leader.tile->shape.rank);
        if (is_wider || (item.kind == ITEM_REAL && leader.kind == ITEM_INT))
            leader = item;
    }
    return leader;
}

static Item fail_differing(Checker *c, Item result, Item other) {
    return fail(c, result.span, "this returns %s, but another 'return' gives %s",
                result.kind == ITEM_VOID ? "nothing" : describe(c, result),
                other.kind == ITEM_VOID ? "nothing" : describe(c, other));
}

// Stores each of `results` in one local, at the end of the block that returns it.
static Item merge_tiles(Checker *c, const Item *results) {
    Builder *b = c->b;
    Frame *frame = c->frame;
    Item leader = leading_result(results, frame->returns.count);
    if (item_type(leader) == TYPE_NONE)
        return fail(c, leader.span, "%s cannot be chosen at run time", describe(c, leader));
    Place place = {.shape = item_shape(leader) ? *item_shape(leader) : (Shape){0}};
    for (int axis = 0; axis < place.shape.rank; axis++)
        if (!block_contains(ir_scope(place.shape.dims[axis]), frame->exit->block))
            return fail(c, leader.span,
                        "with several returns, the result's shape must be known before the first");
    b->block = frame->exit->block;
    place.memory = ir_local(b, NULL, item_type(leader), &place.shape);
    for (int i = 0; i < frame->returns.count; i++) {
        const Shape *shape = item_shape(results[i]);
        if (!item_is_number(results[i]) && (item_type(results[i]) != item_type(leader) ||
                                            (shape->rank > 0 && !shape_equal(shape, &place.shape))))
            return fail_differing(c, results[i], leader);
        b->block = frame->returns.items[i].block;
        Value *value = as_typed(c, results[i], item_type(leader), "the result");
        if (!value)
            return POISON;
        ir_store_whole(b, place.memory, value);
    }
    return place_item(c, &place);
}

static Item merge_results(Checker *c, const Item *results) {
    int count = c->frame->returns.count;
    Item first = results[0];
    for (int i = 0; i < count; i++)
        if (results[i].kind == ITEM_POISON)
            return POISON;
    for (int i = 1; i < count; i++) {
        bool is_special = first.kind == ITEM_VOID || first.kind == ITEM_TUPLE ||
                          results[i].kind == ITEM_VOID || results[i].kind == ITEM_TUPLE;
        if (is_special && (results[i].kind != first.kind || results[i].count != first.count))
            return fail_differing(c, results[i], first);
    }
    if (first.kind != ITEM_TUPLE)
        return first.kind == ITEM_VOID ? VOID_ITEM : merge_tiles(c, results);
    Item *merged = ARENA_ARRAY(c->arena, Item, first.count + 1);
    Item *column = ARENA_ARRAY(c->arena, Item, count);
    for (int part = 0; part < first.count; part++) {
        for (int i = 0; i < count; i++)
            column[i] = results[i].items[part];
        merged[part] = merge_results(c, column);
    }
    return tuple_item(c, merged, first.count);
}

static Item read_results(Checker *c, Item item) {
    if (item.kind != ITEM_TUPLE)
        return load(c, item);
    Item *items = ARENA_ARRAY(c->arena, Item, item.count + 1);
    for (int i = 0; i < item.count; i++)
        items[i] = read_results(c, item.items[i]);
    return tuple_item(c, items, item.count);
}

// Returns that depend on run-time conditions break out of a loop around the rest of the body.
static Item close_exit(Checker *c) {
    Frame *frame = c->frame;
    Item *results = ARENA_ARRAY(c->arena, Item, frame->returns.count + 1);
    for (int i = 0; i < frame->returns.count; i++)
        results[i] = frame->returns.items[i].result;
    Item merged = frame->returns.count ? merge_results(c, results) : VOID_ITEM;
    for (int i = 0; i < frame->returns.count; i++) {
        c->b->block = frame->returns.items[i].block;
        ir_jump(c->b, OP_BREAK, frame->exit);
    }
    c->b->block = frame->exit->body;
    ir_end(c->b);
    return read_results(c, merged);
}

static Item exec_body(Checker *c, const Decl *decl) {
    Frame *frame = c->frame;
    int jumps = c->jump_count;
    check_requirements(c, OP_ASSERT);
    if (exec(c, decl->body)) {
        Span end = {decl->span.source, decl->span.end - 1, decl->span.end};
        LIST_PUSH(c->arena, &frame->returns, ((Return){item_at(VOID_ITEM, end), c->b->block}));
    }
    c->jump_count = jumps;
    if (frame->exit)
        return close_exit(c);
    return frame->returns.count ? frame->returns.items[0].result : VOID_ITEM;
}

Item call_routine(Checker *c, const Expr *call, const Symbol *routine) {
    const Decl *decl = routine->decl;
    if (decl->kind == DECL_GRAPH && !in_graph(c))
        return fail(c, call->span, "'%s' is a graph, which only a graph can call", decl->name.text);
    if (c->frame->depth >= MAX_CALL_DEPTH) {
        fail(c, call->span,
             "calls are nested more than the limit of %d deep; a function is inlined, so "
             "recursion must end at compile time",
             MAX_CALL_DEPTH);
        c->stopped = true;
        return POISON;
    }
    Arguments arguments;
    if (!eval_arguments(c, call, decl, &arguments))
        return POISON;
    Frame frame;
    Scope scope;
    frame_open(c, &frame, &scope, routine, call->span);
    int errors = c->context->error_count;
    Item result = POISON;
    bool is_launched = arguments.returns_outputs && routine_has_queue_level(c, routine);
    if ((is_launched || check_attributes(c, decl)) &&
        bind_arguments(c, call->span, decl, &arguments)) {
        if (is_launched)
            launch_routine(c, call->span);
        else
            result = exec_body(c, decl);
        if (arguments.returns_outputs) {
            locate(c, call->span);
            result = read_outputs(c, decl, &arguments);
        }
    }
    frame_close(c);
    return c->context->error_count == errors ? result : POISON;
}
