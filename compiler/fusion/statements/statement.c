#include "compiler/fusion/statements/statement.h"

#include "compiler/ir/prove.h"

// A place outside all loops that may exceed this many elements could be as large as a tensor.
enum {
    SMALL_PLACE = 1 << 14
};

Place *place_new(Builder *b, const char *name, Type type, const Shape *shape) {
    Place *place = ARENA_NEW(&b->context->arena, Place);
    *place = (Place){.type = type, .shape = *shape, .name = name, .span = b->span};
    return place;
}

static bool is_in_loop(const Block *block) {
    while (block->owner && block->owner->op == OP_IF)
        block = block->owner->block;
    return block->owner != NULL;
}

void place_declare(Builder *b, Place *place) {
    if (place->memory)
        return;
    if (place->recomputed && !is_in_loop(b->block) &&
        prove_size_bound(b->kernel, &place->shape) > SMALL_PLACE)
        *place->recomputed = true;
    place->memory = ir_local(b, place->name, place->type, &place->shape);
    place->memory->span = place->span;
}

Ref ref_whole(Builder *b, Place *place) {
    return (Ref){.place = place, .access = ir_whole(b, &place->shape)};
}

Value *ref_stride(Builder *b, const Ref *ref, int along) {
    Value *stride = NULL;
    for (int axis = 0; axis < ref->access.rank; axis++) {
        Value *step = ref->access.at[axis].steps[along];
        if (stride)
            stride = ir_mul(b, stride, ref->place->shape.dims[axis]);
        if (step)
            stride = stride ? ir_add(b, stride, step) : step;
    }
    return stride;
}

bool ref_gathers(const Ref *ref) {
    for (int axis = 0; axis < ref->access.rank; axis++)
        if (ref->gathers[axis])
            return true;
    return false;
}

static Statement single_node(Builder *b, const Shape *domain, Node node, const Ref *refs,
                             int ref_count) {
    Arena *arena = &b->context->arena;
    return (Statement){.domain = *domain,
                       .nodes = arena_copy(arena, (Node[]){{0}, node}, 2, sizeof(Node)),
                       .node_count = 2,
                       .result = 1,
                       .refs = arena_copy(arena, refs, (size_t)ref_count, sizeof(Ref)),
                       .ref_count = ref_count,
                       .span = b->span};
}

Statement statement_fill(Builder *b, const Shape *domain, Ref destination, Value *scalar) {
    return single_node(b, domain, (Node){.kind = NODE_SCALAR, .scalar = scalar}, &destination, 1);
}

Statement statement_copy(Builder *b, const Shape *domain, Ref destination, Ref source) {
    return single_node(b, domain, (Node){.kind = NODE_REF, .ref = 1}, (Ref[]){destination, source},
                       2);
}

int statement_cost(const Statement *statement) {
    int cost = statement->ref_count;
    for (int i = 1; i < statement->node_count; i++)
        if (statement->nodes[i].kind == NODE_OPERATION)
            cost += op_table[statement->nodes[i].operation->op].cost;
    return cost;
}

Statement statement_retarget(Builder *b, const Statement *statement, Ref destination) {
    Statement copy = *statement;
    copy.refs = arena_copy(&b->context->arena, copy.refs, (size_t)copy.ref_count, sizeof(Ref));
    copy.refs[0] = destination;
    return copy;
}

// Axis n of the new domain is axis `sources[n]` of the old one. Along `moved`, the points start
// at `begin`.
static Statement rearrange(Builder *b, const Statement *statement, const int *sources, int rank,
                           int moved, Value *begin) {
    Statement result = statement_retarget(b, statement, statement->refs[0]);
    Access window = {.rank = statement->domain.rank};
    for (int axis = 0; axis < window.rank; axis++)
        window.at[axis].offset = axis == moved ? begin : ir_int(b, 0);
    result.domain = (Shape){.rank = rank};
    result.reduced = result.scanned = 0;
    for (int axis = 0; axis < rank; axis++) {
        int source = sources[axis];
        window.at[source].steps[axis] = ir_int(b, 1);
        result.domain.dims[axis] = statement->domain.dims[source];
        result.reduced |= (statement->reduced >> source & 1) << axis;
        result.scanned |= (statement->scanned >> source & 1) << axis;
    }
    for (int i = 0; i < result.ref_count; i++)
        result.refs[i].access = ir_compose(b, &statement->refs[i].access, &window);
    return result;
}

static void list_axes_without(int *sources, int omitted) {
    for (int axis = 0; axis < MAX_RANK; axis++)
        sources[axis] = axis + (axis >= omitted);
}

Statement statement_fix(Builder *b, const Statement *statement, int axis, Value *index) {
    int sources[MAX_RANK];
    list_axes_without(sources, axis);
    return rearrange(b, statement, sources, statement->domain.rank - 1, axis, index);
}

Statement statement_strip(Builder *b, const Statement *statement, int axis, Value *begin,
                          Value *size) {
    int sources[MAX_RANK];
    list_axes_without(sources, MAX_RANK);
    Statement strip = rearrange(b, statement, sources, statement->domain.rank, axis, begin);
    strip.domain.dims[axis] = size;
    return strip;
}

Statement statement_move_last(Builder *b, const Statement *statement, int axis) {
    int sources[MAX_RANK];
    list_axes_without(sources, axis);
    sources[statement->domain.rank - 1] = axis;
    return rearrange(b, statement, sources, statement->domain.rank, -1, NULL);
}

bool statement_merge_last(Builder *b, const Statement *statement, Statement *merged) {
    int inner = statement->domain.rank - 1;
    int outer = inner - 1;
    if (outer < 0 || statement->scanned >> outer ||
        (statement->reduced >> outer & 1) != (statement->reduced >> inner & 1))
        return false;
    Value *row = statement->domain.dims[inner];
    for (int i = 0; i < statement->ref_count; i++) {
        Value *step = ref_stride(b, &statement->refs[i], inner);
        Value *row_step = ref_stride(b, &statement->refs[i], outer);
        if (step && row_step ? !prove_equal(b->kernel, ir_mul(b, step, row), row_step)
                             : step != row_step)
            return false;
    }
    Statement result = statement_fix(b, statement, outer, ir_int(b, 0));
    result.domain.dims[outer] = ir_mul(b, statement->domain.dims[outer], row);
    for (int i = 0; i < statement->ref_count; i++) {
        const Access *access = &statement->refs[i].access;
        for (int axis = 0; axis < access->rank; axis++)
            if (access->at[axis].steps[inner] || access->at[axis].steps[outer])
                result.refs[i].spills |= 1U << axis;
    }
    *merged = result;
    return true;
}
