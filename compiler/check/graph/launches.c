// A graph's call of a kernel that has a queue level.
#include "compiler/check/graph_level.h"
#include "compiler/ir/signature.h"

typedef struct {
    Checker *c;
    const Module *module;
    Table *seen;
} Search;

static bool reaches_queues(Checker *c, Table *seen, const Symbol *routine);

static bool calls_queues(const Search *search, const Expr *expr) {
    for (; expr; expr = expr->left) {
        const Symbol *rival = NULL;
        const Symbol *callee = expr->kind == EXPR_CALL && expr->left->kind == EXPR_NAME
                                   ? module_symbol(search->module, expr->left->name.text, &rival)
                                   : NULL;
        bool found = (callee && reaches_queues(search->c, search->seen, callee)) ||
                     calls_queues(search, expr->right) || calls_queues(search, expr->step);
        for (int i = 0; i < expr->items.count && !found; i++)
            found = calls_queues(search, expr->items.items[i]);
        if (found)
            return true;
    }
    return false;
}

static bool holds_queues(const Search *search, const Stmt *stmt) {
    if (!stmt)
        return false;
    bool found = stmt->kind == STMT_QUEUE || stmt->kind == STMT_BUFFER ||
                 calls_queues(search, stmt->value) || holds_queues(search, stmt->body) ||
                 holds_queues(search, stmt->otherwise);
    for (int i = 0; i < stmt->statements.count && !found; i++)
        found = holds_queues(search, stmt->statements.items[i]);
    return found;
}

static bool reaches_queues(Checker *c, Table *seen, const Symbol *routine) {
    const Decl *decl = routine->decl;
    const void *key[] = {decl};
    if (decl->kind == DECL_GRAPH || table_get(seen, key, sizeof key) ||
        !descend(c, decl->name.span))
        return false;
    table_put(c->arena, seen, key, sizeof key, seen);
    bool found =
        decl->attributes.count > 0 || holds_queues(&(Search){c, routine->module, seen}, decl->body);
    c->depth--;
    return found;
}

bool routine_has_queue_level(Checker *c, const Symbol *routine) {
    return reaches_queues(c, &(Table){0}, routine);
}

static bool reads_no_tensor(const Value *scalar, int depth) {
    bool fine = scalar->op == OP_CONST || scalar->op == OP_DIM || scalar->op == OP_SCALAR ||
                (op_is_map(scalar->op) && depth < 12);
    for (int i = 0; i < scalar->arg_count && fine; i++)
        fine = reads_no_tensor(scalar->args[i], depth + 1);
    return fine;
}

static bool is_written(const Parameter *parameter) {
    return parameter->role == ROLE_OUT || parameter->role == ROLE_INOUT;
}

static Item argument(const Checker *c, const Parameter *parameter) {
    return find_binding(c, parameter->name.text)->item;
}

// The memory itself if it is whole and no other argument writes it; otherwise a copy.
static Value *whole_memory(Checker *c, const ParameterList *parameters, int index) {
    Item item = argument(c, &parameters->items[index]);
    bool is_own = item.kind == ITEM_PLACE && !item.place->access &&
                  (item.place->memory->op == OP_TENSOR || item.place->memory->of_graph);
    for (int i = 0; i < parameters->count && is_own; i++) {
        Item other = argument(c, &parameters->items[i]);
        is_own = i == index || !is_written(&parameters->items[i]) ||
                 other.place->memory != item.place->memory;
    }
    if (is_own)
        return item.place->memory;
    Value *tile = as_tile(c, item);
    Value *copy = ir_local(c->b, parameters->items[index].name.text, tile->type, &tile->shape);
    copy->of_graph = true;
    ir_store_whole(c->b, copy, tile);
    return copy;
}

bool launch_routine(Checker *c, Span call) {
    const Decl *decl = c->frame->symbol->decl;
    const Kernel *callee = check_bound_kernel(c);
    if (!callee)
        return false;
    const char *fault = NULL;
    if (c->b->block->owner)
        fault = "it cannot stand in a run-time loop or branch";
    else if (callee->params.count + callee->dims.count > MAX_ARGS)
        fault = arena_printf(c->arena, "it may have %d parameters and dimensions", MAX_ARGS);
    locate(c, call);
    Value *args[MAX_ARGS];
    int count = 0;
    for (; !fault && count < callee->params.count; count++) {
        bool is_scalar = callee->params.items[count].role == TILE_PARAM_SCALAR;
        Value *arg = args[count] = is_scalar
                                       ? as_tile(c, argument(c, &decl->parameters.items[count]))
                                       : whole_memory(c, &decl->parameters, count);
        if (is_scalar ? arg->shape.rank > 0 || !reads_no_tensor(arg, 0)
                      : !signature_takes_shape(c->context, &arg->shape))
            fault = arena_printf(c->arena, "%s '%s' must follow from the graph's %s alone",
                                 is_scalar ? "its scalar" : "the shape of",
                                 decl->parameters.items[count].name.text,
                                 is_scalar ? "scalars and dimensions" : "dimensions");
    }
    if (fault) {
        fail(c, call, "%s has a queue level, so it is launched by itself, and %s", decl->name.text,
             fault);
        return false;
    }
    for (int i = 0; i < callee->dims.count; i++)
        args[count++] = find_binding(c, callee->dims.items[i]->name)->item.tile;
    ir_statement(c->b, OP_CALL, args, count)->callee = callee;
    for (int i = 0; i < decl->parameters.count; i++) {
        Item item = argument(c, &decl->parameters.items[i]);
        if (is_written(&decl->parameters.items[i]) && item.place->memory != args[i])
            write_place(c, item.place, ir_load_whole(c->b, args[i]));
    }
    return true;
}
