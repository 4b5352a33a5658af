// A piece is a view. A cat that goes to a store, through maps or not, is one store for each part;
// any other has its parts written to a local.
#include "compiler/ir/rewrite.h"
#include "compiler/ir/walk.h"
#include "compiler/passes/passes.h"

typedef struct {
    int count;
    const Value *last;
} Users;

typedef struct {
    int axis;
    ValueList items; // none if the value is whole
} Parts;

typedef struct {
    Users *users; // by id
    Parts *parts; // by id
    bool found;
} Lowering;

static void count_users(Lowering *lowering, const Kernel *kernel) {
    FOR_ALL_VALUES (value, kernel) {
        Operands operands;
        ir_operands(value, &operands);
        for (int i = 0; i < operands.count; i++) {
            Users *users = &lowering->users[operands.items[i]->id];
            *users = (Users){users->count + (users->last != value), value};
        }
        lowering->found |= value->op == OP_CAT || value->op == OP_SPLIT;
    }
}

static bool goes_to_store(const Lowering *lowering, const Value *value) {
    enum {
        LONGEST_CHAIN = 32 // of maps, which are repeated for each part
    };
    for (int maps = 0; maps < LONGEST_CHAIN; maps++) {
        const Users *users = &lowering->users[value->id];
        if (users->count != 1 || users->last->block != value->block)
            return false;
        value = users->last;
        if (!op_is_map(value->op))
            return value->op == OP_STORE && !access_is_gather(value->access) &&
                   !value->args[0]->in_panels;
    }
    return false;
}

static void store_parts(Builder *b, Value *memory, const Access *access, const Parts *parts) {
    Value *begin = ir_int(b, 0);
    for (int i = 0; i < parts->items.count; i++) {
        Value *part = parts->items.items[i];
        Access window = ir_shifted(b, &part->shape, parts->axis, begin);
        window = ir_compose(b, access, &window);
        ir_store(b, memory, &part->shape, &window, part);
        begin = ir_add(b, begin, part->shape.dims[parts->axis]);
    }
}

static void make_whole(Rewriter *rewriter, const Value *value) {
    const Lowering *lowering = rewriter->state;
    Builder *b = &rewriter->builder;
    Shape shape = rewrite_shape(rewriter, &value->shape);
    Value *local = ir_local(b, value->name, value->type, &shape);
    local->of_graph = b->kernel->is_graph;
    Access whole = ir_whole(b, &shape);
    store_parts(b, local, &whole, &lowering->parts[value->id]);
    lowering->parts[value->id] = (Parts){0};
    rewriter->replacements[value->id] = ir_load_whole(b, local);
}

static bool have_same_seams(const Parts *x, const Parts *y) {
    bool same = x->axis == y->axis && x->items.count == y->items.count;
    for (int i = 0; i < x->items.count && same; i++)
        same = shape_equal(&x->items.items[i]->shape, &y->items.items[i]->shape);
    return same;
}

static bool map_parts(Rewriter *rewriter, const Value *map) {
    const Lowering *lowering = rewriter->state;
    Builder *b = &rewriter->builder;
    const Parts *leader = NULL;
    for (int slot = 0; slot < map->arg_count; slot++) {
        const Parts *parts = &lowering->parts[map->args[slot]->id];
        if (parts->items.count && leader && !have_same_seams(leader, parts))
            make_whole(rewriter, map->args[slot]);
        leader = !leader && parts->items.count ? parts : leader;
    }
    Parts *result = &lowering->parts[map->id];
    Value *begin = ir_int(b, 0);
    for (int i = 0; leader && i < leader->items.count; i++) {
        Value *size = leader->items.items[i]->shape.dims[leader->axis];
        Value *args[3] = {0};
        for (int slot = 0; slot < map->arg_count; slot++) {
            const Parts *parts = &lowering->parts[map->args[slot]->id];
            args[slot] = parts->items.count ? parts->items.items[i]
                                            : rewrite_value(rewriter, map->args[slot]);
            if (!parts->items.count && args[slot]->shape.rank > 0)
                args[slot] = ir_slice(b, args[slot], leader->axis, begin, size);
        }
        result->axis = leader->axis;
        LIST_PUSH(&b->context->arena, &result->items,
                  ir_map(b, map->op, map->type, map->rounding, args));
        begin = ir_add(b, begin, size);
    }
    return leader != NULL;
}

static void lower_value(Rewriter *rewriter, const Value *value) {
    const Lowering *lowering = rewriter->state;
    Builder *b = &rewriter->builder;
    Value **replacement = &rewriter->replacements[value->id];
    b->span = value->span;
    if (value->op == OP_CAT) {
        Parts *parts = &lowering->parts[value->id];
        parts->axis = value->slot;
        for (int i = 0; i < value->arg_count; i++)
            LIST_PUSH(&b->context->arena, &parts->items, rewrite_value(rewriter, value->args[i]));
        if (!goes_to_store(lowering, value))
            make_whole(rewriter, value);
    } else if (value->op == OP_SPLIT) {
        *replacement = rewrite_value(rewriter, value->args[0]);
    } else if (value->op == OP_PIECE) {
        *replacement = ir_slice(b, rewrite_value(rewriter, value->args[0]), value->slot,
                                rewrite_value(rewriter, value->args[1]),
                                rewrite_value(rewriter, value->shape.dims[value->slot]));
    } else if (value->op == OP_STORE && lowering->parts[value->args[1]->id].items.count) {
        Access access = rewrite_access(rewriter, value->access);
        store_parts(b, rewrite_value(rewriter, value->args[0]), &access,
                    &lowering->parts[value->args[1]->id]);
    } else if (!op_is_map(value->op) || !map_parts(rewriter, value)) {
        rewrite_copy(rewriter, value);
    }
}

static void lower_block(Rewriter *rewriter, const Block *block) {
    FOR_EACH_VALUE (value, block)
        lower_value(rewriter, value);
}

const Kernel *lower_joins(Context *context, const Kernel *kernel) {
    size_t count = (size_t)kernel->value_count;
    Lowering lowering = {.users = ARENA_ARRAY(&context->arena, Users, count),
                         .parts = ARENA_ARRAY(&context->arena, Parts, count)};
    count_users(&lowering, kernel);
    return lowering.found ? rewrite_kernel(context, kernel, lower_block, &lowering) : kernel;
}
