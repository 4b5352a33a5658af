// Builds a group's graph by asking each old value for one element, which pushes views down to the
// loads and leaves broadcasts implicit in the axes that a node lacks.
#include "compiler/ir/linear.h"
#include "compiler/ir/prove.h"
#include "compiler/tiling/tiler.h"

// Functions that hold a Position stay out of the frames of a long chain of maps.
#define LARGE_FRAME __attribute__((noinline))

static const Position *nowhere(Group *g) {
    static const Position none = {0};
    return intern_position(g, &none);
}

static int loop_axis(const Group *g, const Value *old) {
    for (int axis = 0; axis < g->statements->loops.count; axis++)
        if (g->statements->loops.items[axis] == old)
            return axis;
    return -1;
}

static Subscript loop_subscript(Group *g, int axis) {
    Subscript index = {.offset =
                           computed_value(g->tiler, g->statements->loops.items[axis]->args[0])};
    if (ir_is(index.offset, 0))
        index.offset = NULL;
    index.steps[axis] = ir_int(g->tiler->builder, 1);
    return index;
}

// Adds a multiple of an old i64 scalar, in steps where it is a loop's index or a multiple of one.
static void add_scalar_term(Group *g, Subscript *sum, Term term) {
    Builder *b = g->tiler->builder;
    Value *factor = ir_int(b, term.factor);
    Subscript addend = {.offset = computed_value(g->tiler, term.atom)};
    int axis = loop_axis(g, term.atom);
    for (int i = 0; i < 2 && term.atom->op == OP_MUL && term.factor > 0 && axis < 0; i++) {
        Value *stride = computed_value(g->tiler, term.atom->args[1 - i]);
        if (stride && prove_le(b->kernel, NULL, stride) &&
            (axis = loop_axis(g, term.atom->args[i])) >= 0)
            factor = ir_mul(b, factor, stride);
    }
    if (axis >= 0 && term.factor > 0)
        addend = loop_subscript(g, axis);
    else if (!addend.offset)
        addend.computed = element_node(g, term.atom, nowhere(g));
    subscript_add(g, sum, &addend, factor);
}

static Subscript offset_subscript(Group *g, const Value *offset, const Position *position) {
    if (offset->shape.rank)
        return (Subscript){.computed = element_node(g, offset, position)};
    Value *known = computed_value(g->tiler, offset);
    if (known)
        return (Subscript){.offset = ir_is(known, 0) ? NULL : known};
    Linear linear = linear_of(offset);
    Subscript sum = {.offset = linear.constant ? ir_int(g->tiler->builder, linear.constant) : NULL};
    for (int i = 0; i < linear.count; i++)
        add_scalar_term(g, &sum, linear.terms[i]);
    return sum;
}

// Where in its source a view, load or store finds the element at `position`.
LARGE_FRAME static const Position *source_position(Group *g, const Value *old,
                                                   const Position *position) {
    Position source = {.rank = old->access->rank};
    for (int i = 0; i < source.rank; i++) {
        const Index *index = &old->access->at[i];
        source.at[i] = offset_subscript(g, index->offset, position);
        for (int axis = 0; axis < old->shape.rank; axis++)
            if (index->steps[axis])
                subscript_add(g, &source.at[i], &position->at[axis],
                              computed_value(g->tiler, index->steps[axis]));
    }
    return intern_position(g, &source);
}

// declare_local makes one axis of all but the last.
LARGE_FRAME static const Position *position_in(Group *g, const Value *memory, const Value *old,
                                               const Position *position) {
    if (memory->shape.rank == position->rank)
        return position;
    Builder *b = g->tiler->builder;
    Position folded = {.rank = 2};
    folded.at[1] = position->at[position->rank - 1];
    Value *stride = ir_int(b, 1);
    for (int i = (int)position->rank - 2; i >= 0; i--) {
        subscript_add(g, &folded.at[0], &position->at[i], stride);
        int64_t bound = prove_upper_bound(g->tiler->rewriter->old, old->shape.dims[i]);
        stride = ir_mul(b, stride, ir_int(b, bound));
    }
    return intern_position(g, &folded);
}

// `source` stands for the old tile or memory `holder`.
static Node *read_node(Group *g, Value *source, const Value *holder, const Position *position,
                       const Value *origin) {
    return intern_node(g, &(Node){.op = ir_is_memory(source) ? OP_LOAD : OP_VIEW,
                                  .type = source->type,
                                  .value = source,
                                  .position = position_in(g, source, holder, position),
                                  .origin = origin});
}

// A load of what the group itself stores takes the stored value.
static Node *loaded_element(Group *g, const Value *load, const Position *position) {
    const Tiler *t = g->tiler;
    for (int i = 0; i < g->statements->store_count; i++) {
        const Value *store = g->statements->stores[i];
        if (t->lifetimes[store->id].position > t->lifetimes[load->id].position ||
            !accesses_overlap(t, load, store))
            continue;
        if (load->args[0] == store->args[0] && shape_equal(&load->shape, &store->shape) &&
            access_equal(load->access, store->access) && !access_is_gather(load->access))
            return element_node(g, store->args[1], position);
        g->failed = true;
    }
    const Value *memory = load->args[0];
    position = source_position(g, load, position);
    if (ir_is_read_only(t->rewriter->old, memory))
        position = undivided_position(g, computed_value(t, memory), position);
    return read_node(g, computed_value(t, memory), memory, position, load);
}

Node *reduce_node(Group *g, Op combine, Node *operand, Axes inner, const Value *origin) {
    if (!inner)
        return operand;
    return intern_node(g, &(Node){.op = OP_REDUCE,
                                  .combine = combine,
                                  .type = operand->type,
                                  .args = {operand},
                                  .inner = inner,
                                  .origin = origin});
}

LARGE_FRAME static const Position *position_before_reduce(Group *g, const Value *reduce,
                                                          const Position *position, Axes *inner) {
    const Shape *shape = &reduce->args[0]->shape;
    Axes outer = position_axes(position);
    Axes taken = outer;
    Position source = {.rank = shape->rank};
    int split_count = g->splits.count;
    if (reduce->op == OP_ARG_REDUCE) // it counts along one axis
        g->splits.count = 0;
    for (int axis = 0, kept = 0; axis < shape->rank; axis++)
        source.at[axis] = reduce->axes >> axis & 1
                              ? run_along(g, computed_value(g->tiler, shape->dims[axis]), &taken)
                              : position->at[kept++];
    g->splits.count = split_count;
    *inner = taken & ~outer;
    return intern_position(g, &source);
}

static Node *reduced_element(Group *g, const Value *old, const Position *position) {
    Axes inner = 0;
    Node *operand = element_node(g, old->args[0], position_before_reduce(g, old, position, &inner));
    if (old->op == OP_REDUCE)
        return reduce_node(g, old->combine, operand, inner, old);
    if (!inner)
        return scalar_node(g, ir_int(g->tiler->builder, 0), old);
    return intern_node(g, &(Node){.op = OP_ARG_REDUCE,
                                  .combine = old->combine,
                                  .type = TYPE_I64,
                                  .args = {operand},
                                  .inner = inner,
                                  .origin = old});
}

LARGE_FRAME static Node *loop_index(Group *g, const Value *loop) {
    Subscript index = loop_subscript(g, loop_axis(g, loop));
    return subscript_node(g, &index, loop);
}

static Node *new_element(Group *g, const Value *old, const Position *position) {
    Value *known = computed_value(g->tiler, old);
    if (known && !ir_is_memory(known) && !known->shape.rank)
        return scalar_node(g, known, old);
    if (known)
        return read_node(g, known, old, position, old);
    Node node = {.op = old->op, .type = old->type, .rounding = old->rounding, .origin = old};
    switch (old->op) {
    case OP_FOR:
        return loop_index(g, old);
    case OP_IOTA:
        return subscript_node(g, &position->at[0], old);
    case OP_VIEW:
        return element_node(g, old->args[0], source_position(g, old, position));
    case OP_RESHAPE:
        return element_node(g, old->args[0], position_before_reshape(g, old, position));
    case OP_LOAD:
        return loaded_element(g, old, position);
    case OP_REDUCE:
    case OP_ARG_REDUCE:
        return reduced_element(g, old, position);
    case OP_SCAN:
        return scanned_element(g, old, position);
    case OP_BOUND:
        node.args[0] = element_node(g, old->args[0], position);
        node.value = computed_value(g->tiler, old->args[1]);
        return intern_node(g, &node);
    default:
        for (int i = 0; i < op_table[old->op].arity; i++)
            node.args[i] = element_node(g, old->args[i], position);
        return intern_node(g, &node);
    }
}

Node *element_node(Group *g, const Value *old, const Position *position) {
    const void *key[] = {old, old->shape.rank ? position : nowhere(g)};
    Node *node = table_get(&g->known_elements, key, sizeof key);
    if (!node) {
        node = new_element(g, old, key[1]);
        table_put(&g->tiler->context->arena, &g->known_elements, key, sizeof key, node);
    }
    return node;
}

static void follow_tile_shape(Group *g, const Position *position) {
    const Value *sizes = g->tiler->tile_shape;
    for (int i = 1; sizes && i <= sizes->arg_count && i <= position->rank; i++) {
        int axis = sole_axis(&position->at[position->rank - i]);
        if (axis >= 0)
            ir_is_int(sizes->args[sizes->arg_count - i], &g->wanted_sizes[axis]);
    }
}

// `old` is a store, or the value to keep.
static void add_root(Group *g, const Value *old) {
    Node root = {.op = OP_STORE, .axes = g->independent, .origin = old};
    Position each = {.rank = old->shape.rank};
    for (int i = 0; i < each.rank; i++)
        each.at[i] = run_along(g, computed_value(g->tiler, old->shape.dims[i]), &root.axes);
    root.position = intern_position(g, &each);
    root.args[0] = element_node(g, old->op == OP_STORE ? old->args[1] : old, root.position);
    if (old->op == OP_STORE) {
        follow_tile_shape(g, &each);
        root.value = computed_value(g->tiler, old->args[0]);
        root.position =
            position_in(g, root.value, old->args[0], source_position(g, old, root.position));
    } else if (g->statements->local) {
        root.value = g->statements->local;
        root.position = position_in(g, root.value, old, root.position);
    }
    Node *node = intern_node(g, &root);
    LIST_PUSH(&g->tiler->context->arena, &g->roots, node);
}

static void add_roots(Group *g) {
    const Statements *statements = g->statements;
    Builder *b = g->tiler->builder;
    for (int i = 0; i < statements->loops.count; i++) {
        Value *const *range = statements->loops.items[i]->args;
        Value *count =
            ir_sub(b, computed_value(g->tiler, range[1]), computed_value(g->tiler, range[0]));
        g->independent |= axis_bit(g->axis_count);
        g->extents[g->axis_count++] = ir_max(b, count, ir_int(b, 0));
    }
    if (statements->kept)
        add_root(g, statements->kept);
    for (int i = 0; i < statements->store_count; i++) {
        for (int earlier = 0; earlier < i; earlier++)
            g->failed |=
                accesses_overlap(g->tiler, statements->stores[earlier], statements->stores[i]);
        add_root(g, statements->stores[i]);
    }
}

bool build_group(Group *g) {
    int split_count = 0;
    do {
        split_count = g->splits.count;
        *g = (Group){
            .tiler = g->tiler, .statements = g->statements, .splits = g->splits, .scans = g->scans};
        add_roots(g);
    } while (g->splits.count > split_count);
    drop_unused_nodes(g);
    if (!g->failed)
        merge_contiguous_axes(g);
    return !g->failed && scans_have_one_axis(g);
}
