// Where every piece of a split meets the same operation, that runs on the whole, and its result is
// split. The other operands must be identical, or weights, which are joined once.
#include "compiler/graph/rewrites/alike.h"
#include "compiler/graph/rewrites/each_value.h"

// Values that are the pieces of one whole.
typedef struct {
    ValueList members;
    int axis;
    const Value *split; // that they all come from
} Family;

static const Family **families(const Pass *pass) {
    return pass->state;
}

// Whether `other` does to member `index` what `first` does to member 0.
static bool matches(const Pass *pass, const Family *family, const Value *first, const Value *other,
                    int index) {
    if (families(pass)[other->id] || !are_alike(first, other, family->axis))
        return false;
    int axis = operand_axis(first, family->axis);
    for (int slot = 0; slot < first->arg_count; slot++) {
        const Value *x = first->args[slot];
        const Value *y = other->args[slot];
        const Family *own = families(pass)[x->id];
        bool fits =
            own && own->split == family->split
                ? own->axis == axis && own->members.items[0] == x && own->members.items[index] == y
                : (x == y && x->shape.rank == 0) || repeat_alike(x, y, axis) ||
                      (is_weight(pass, x) && is_weight(pass, y) && pass->usages[x->id].is_movable &&
                       pass->usages[y->id].is_movable);
        if (!fits)
            return false;
    }
    return true;
}

static void found_family(const Pass *pass, const Family *family) {
    family = arena_copy(pass->pipeline->arena, family, 1, sizeof *family);
    for (int i = 0; i < family->members.count; i++)
        families(pass)[family->members.items[i]->id] = family;
}

static bool gather_family(const Pass *pass, const Family *parent, Value *first) {
    Family family = {.axis = first->shape.rank - 1, .split = parent->split};
    while (family.axis >= 0 && operand_axis(first, family.axis) != parent->axis)
        family.axis--;
    LIST_PUSH(pass->pipeline->arena, &family.members, first);
    for (int index = 1; index < parent->members.count && family.axis >= 0; index++) {
        const ValueList *users = &pass->usages[parent->members.items[index]->id].users;
        int i = 0;
        while (i < users->count && !matches(pass, &family, first, users->items[i], index))
            i++;
        if (i == users->count)
            return false;
        LIST_PUSH(pass->pipeline->arena, &family.members, users->items[i]);
    }
    if (family.axis >= 0)
        found_family(pass, &family);
    return family.axis >= 0;
}

static void find_family(const Pass *pass, Value *value) {
    ValueList pieces = value->op == OP_SPLIT ? all_pieces(pass, value) : (ValueList){0};
    if (pieces.count > 1)
        found_family(pass, &(Family){pieces, value->slot, value});
    if (!is_tile(value) || families(pass)[value->id])
        return;
    for (int slot = 0; slot < value->arg_count; slot++) {
        const Family *parent = families(pass)[value->args[slot]->id];
        if (!parent || parent->members.items[0] != value->args[slot])
            continue;
        if (!gather_family(pass, parent, value) && (op_is_map(value->op) || value->axes))
            note_declined(pass->pipeline, value->span, "this `%s` %s",
                          op_table[value->axes ? value->combine : value->op].name,
                          value->axes >> parent->axis & 1
                              ? "reduces along the axis that is split"
                              : "is not done to every piece, with equal or `const` operands");
        return;
    }
}

// The member that comes first does the work for all.
static bool visit(Pass *pass, const Value *value) {
    const Family *family = families(pass)[value->id];
    if (!family || value->op == OP_PIECE)
        return false;
    Builder *b = pass->b;
    const ValueList *members = &family->members;
    Value **parts = ARENA_ARRAY(pass->pipeline->arena, Value *, (size_t)members->count);
    for (int i = 0; i < members->count; i++)
        parts[i] = copy_early(pass, members->items[i]);
    Value *split = ir_split(b, join_alike(b, parts, members->count, family->axis), family->axis);
    Value *begin = ir_int(b, 0);
    for (int i = 0; i < members->count; i++) {
        Value *size = parts[i]->shape.dims[family->axis];
        replace_value(pass, members->items[i], ir_piece(b, split, begin, size));
        begin = ir_add(b, begin, size);
    }
    note_fired(pass->pipeline, value->span, "`%s` runs once, ahead of the split into %d",
               op_table[value->op].name, members->count);
    return true;
}

const Kernel *sink_splits(Pipeline *pipeline, const Kernel *graph) {
    Pass pass = {pipeline, visit,
                 ARENA_ARRAY(pipeline->arena, const Family *, (size_t)graph->value_count),
                 .usages = survey_graph(pipeline->context, graph)};
    FOR_EACH_VALUE (value, graph->body)
        find_family(&pass, value);
    return rewrite_each_value(&pass, graph);
}
