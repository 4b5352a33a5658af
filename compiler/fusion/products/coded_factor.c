#include "compiler/fusion/products/coded_factor.h"

#include "compiler/fusion/products/unit.h"
#include "compiler/fusion/statements/dependence.h"
#include "compiler/ir/fold.h"
#include "compiler/ir/prove.h"

#include <math.h>

// What a node depends on.
enum {
    ON_CODES = 1,
    ON_GROUP = 2, // anything that is constant within a group
    ON_PLACE = 4, // anything else
};

typedef struct {
    Builder *b;
    const Statement *factor;
    CodedFactor *found;
    int codes; // their ref, or 0
    unsigned *depends;
    const Ref **counters; // for a node that is the number of a group: the index that it divides
} Analysis;

static bool find_codes(Analysis *a) {
    for (a->codes = 1; a->codes < a->factor->ref_count; a->codes++) {
        const Ref *ref = &a->factor->refs[a->codes];
        if (!ref->place || !ref->place->memory || !ir_is_packed(ref->place->memory) ||
            ref_gathers(ref))
            continue;
        Value *down = ref_stride(a->b, ref, 0);
        Value *across = ref_stride(a->b, ref, 1);
        if (down && across && ir_is(down, 1) != ir_is(across, 1)) {
            a->found->along = ir_is(across, 1);
            return true;
        }
    }
    return false;
}

// The k of `k / group`, if it starts with a group and all such groups are of one size.
static const Ref *group_counter(const Analysis *a, const Node *node) {
    if (node->operation->op != OP_DIV)
        return NULL;
    const Node *index = &a->factor->nodes[node->args[0]];
    const Node *divisor = &a->factor->nodes[node->args[1]];
    int64_t group;
    if (index->kind != NODE_REF || divisor->kind != NODE_SCALAR ||
        !ir_is_int(divisor->scalar, &group) || group <= 0 || group > INT32_MAX ||
        (a->found->group != ENDLESS_GROUP && a->found->group != group))
        return NULL;
    const Ref *ref = &a->factor->refs[index->ref];
    const Index *at = &ref->access.at[0];
    if (ref->place || ref_gathers(ref) || !at->steps[0] || !ir_is(at->steps[0], 1) ||
        at->steps[1] || !prove_multiple(a->b->kernel, at->offset, group) ||
        !prove_le(a->b->kernel, NULL, at->offset))
        return NULL;
    a->found->group = group;
    return ref;
}

static unsigned ref_depends(const Analysis *a, const Ref *ref) {
    if (a->codes && refs_coincide(ref, &a->factor->refs[a->codes]))
        return ON_CODES;
    unsigned depends = ON_GROUP;
    for (int axis = 0; axis < ref->access.rank; axis++)
        depends |= a->depends[ref->gathers[axis]] | (ref->access.at[axis].steps[0] ? ON_PLACE : 0);
    return depends;
}

static unsigned node_depends(const Analysis *a, int number) {
    const Node *node = &a->factor->nodes[number];
    if (node->kind == NODE_SCALAR)
        return 0;
    if (node->kind == NODE_REF)
        return ref_depends(a, &a->factor->refs[node->ref]);
    a->counters[number] = group_counter(a, node);
    if (a->counters[number])
        return ON_GROUP;
    // A bound must not be tried on codes that the tensor may never hold.
    unsigned depends = op_is_map(node->operation->op) ? 0 : ON_GROUP;
    for (int i = 0; i < node->operation->arg_count; i++)
        depends |= a->depends[node->args[i]];
    return depends;
}

typedef struct {
    const Analysis *a;
    int *copies;
    LIST(Node) nodes;
    LIST(Ref) refs;
} Copier;

static Index group_index(const Analysis *a, const Ref *counter) {
    Index index = counter->access.at[0];
    index.offset = ir_binary(a->b, OP_DIV, index.offset, ir_int(a->b, a->found->group));
    return index;
}

static int copy_node(Copier *c, int number);

// A gather by the group's number becomes a step.
static Ref copy_ref(Copier *c, Ref ref) {
    for (int axis = 0; axis < ref.access.rank; axis++) {
        const Ref *counter = c->a->counters[ref.gathers[axis]];
        ref.gathers[axis] = counter ? 0 : copy_node(c, ref.gathers[axis]);
        if (counter) {
            Index groups = group_index(c->a, counter);
            ref.access.at[axis].offset = ir_add(c->a->b, ref.access.at[axis].offset, groups.offset);
            ref.access.at[axis].steps[0] = groups.steps[0];
        }
    }
    return ref;
}

static int copy_node(Copier *c, int number) {
    if (number == 0 || c->copies[number])
        return c->copies[number];
    Arena *arena = &c->a->b->context->arena;
    Node node = c->a->factor->nodes[number];
    const Ref *counter = c->a->counters[number];
    if (counter || node.kind == NODE_REF) {
        Ref ref = counter ? (Ref){.access = {1, {group_index(c->a, counter)}}}
                          : copy_ref(c, c->a->factor->refs[node.ref]);
        node = (Node){.kind = NODE_REF, .ref = c->refs.count};
        LIST_PUSH(arena, &c->refs, ref);
    }
    for (int i = 0; node.kind == NODE_OPERATION && i < node.operation->arg_count; i++)
        node.args[i] = copy_node(c, node.args[i]);
    c->copies[number] = c->nodes.count;
    LIST_PUSH(arena, &c->nodes, node);
    return c->copies[number];
}

// One node and what it needs, with a group's number as the index of the first axis.
static Statement part_of(const Analysis *a, int number, const Shape *domain) {
    Arena *arena = &a->b->context->arena;
    Copier c = {.a = a, .copies = ARENA_ARRAY(arena, int, (size_t)a->factor->node_count)};
    LIST_PUSH(arena, &c.nodes, (Node){0});
    LIST_PUSH(arena, &c.refs, (Ref){0});
    int result = copy_node(&c, number);
    return (Statement){.domain = *domain,
                       .nodes = c.nodes.items,
                       .node_count = c.nodes.count,
                       .result = result,
                       .refs = c.refs.items,
                       .ref_count = c.refs.count,
                       .span = a->factor->span};
}

static Type node_type(const Statement *factor, int number) {
    const Node *node = &factor->nodes[number];
    if (node->kind != NODE_REF)
        return node->kind == NODE_SCALAR ? node->scalar->type : node->operation->type;
    return factor->refs[node->ref].place ? factor->refs[node->ref].place->type : TYPE_I64;
}

// The type that a node converts from, or TYPE_NONE.
static Type converted_type(const Statement *factor, int number) {
    const Node *node = &factor->nodes[number];
    if (node->kind != NODE_OPERATION || node->operation->op != OP_CAST)
        return TYPE_NONE;
    return node_type(factor, node->args[0]);
}

static bool is_small_number(Type type) {
    return type == TYPE_I8 || type == TYPE_I4 || type == TYPE_F4E2M1;
}

// One of those times a power of two is exact as a bf16, so a way through that type can be skipped.
static int without_exact_rounding(const Statement *factor, int number) {
    int narrow = factor->nodes[number].args[0];
    if (converted_type(factor, number) != TYPE_BF16 || converted_type(factor, narrow) != TYPE_F32)
        return number;
    const Node *product = &factor->nodes[factor->nodes[narrow].args[0]];
    if (product->kind != NODE_OPERATION || product->operation->op != OP_MUL)
        return number;
    for (int side = 0; side < 2; side++) {
        if (is_small_number(converted_type(factor, product->args[side])) &&
            converted_type(factor, product->args[!side]) == TYPE_F8E8M0)
            return factor->nodes[narrow].args[0];
    }
    return number;
}

static Analysis analysis_new(Builder *b, const Statement *factor, CodedFactor *found) {
    Arena *arena = &b->context->arena;
    size_t count = (size_t)factor->node_count;
    return (Analysis){b,
                      factor,
                      found,
                      0,
                      ARENA_ARRAY(arena, unsigned, count),
                      ARENA_ARRAY(arena, const Ref *, count)};
}

// Finds the group and the scales, and returns the node that they multiply.
static int take_scales(const Analysis *a) {
    Builder *b = a->b;
    const Statement *factor = a->factor;
    CodedFactor *found = a->found;
    found->group = ENDLESS_GROUP;
    for (int i = 1; i < factor->node_count; i++)
        a->depends[i] = node_depends(a, i);
    Shape groups = factor->domain;
    groups.dims[0] = ir_ceil_div(b, groups.dims[0], ir_int(b, found->group));
    found->scales = statement_fill(b, &groups, (Ref){0}, ir_number(b, TYPE_F32, 1));
    int whole = without_exact_rounding(factor, factor->result);
    int rest = whole;
    while (a->depends[rest] != ON_CODES) {
        const Node *node = &factor->nodes[rest];
        if (node->kind != NODE_OPERATION || node->operation->op != OP_MUL)
            break;
        int side = a->depends[node->args[0]] & ~ON_GROUP ? 1 : 0;
        if (a->depends[node->args[side]] & ~ON_GROUP)
            break;
        Statement scale = part_of(a, node->args[side], &groups);
        found->scales =
            rest == whole ? scale : statement_combine(b, OP_MUL, TYPE_F32, &found->scales, &scale);
        rest = node->args[!side];
    }
    return rest;
}

bool coded_factor_find(Builder *b, const Statement *factor, CodedFactor *found) {
    Analysis a = analysis_new(b, factor, found);
    if (!find_codes(&a))
        return false;
    int rest = take_scales(&a);
    if (a.depends[rest] != ON_CODES)
        return false;
    found->values = part_of(&a, rest, &factor->domain);
    return true;
}

// NaN if only a launch knows it.
static float value_of_code(Builder *b, const Statement *values, unsigned code) {
    Scalar *made = ARENA_ARRAY(&b->context->arena, Scalar, (size_t)values->node_count);
    for (int i = 1; i < values->node_count; i++) {
        const Node *node = &values->nodes[i];
        const Value *map = node->operation;
        Scalar args[] = {made[node->args[0]], made[node->args[1]], made[node->args[2]]};
        if (node->kind == NODE_REF)
            made[i] = scalar_from_bits(node_type(values, i), code);
        else if (node->kind == NODE_OPERATION)
            made[i] = fold_map(map->op, node_type(values, node->args[map->arg_count - 1]),
                               map->type, map->rounding, args);
        else if (node->scalar->op == OP_CONST)
            made[i] = node->scalar->constant;
        else
            return NAN;
    }
    return made[values->result].f;
}

// The least power of two that makes all the values whole and none too large, or 0.
static int whole_multiplier(Builder *b, const Statement *values) {
    int multiplier = 1;
    float largest = 0;
    for (unsigned code = 0; code < CODE_COUNT; code++) {
        float value = fabsf(value_of_code(b, values, code));
        while (fmodf(value * (float)multiplier, 1) != 0) {
            if (multiplier == LARGEST_WHOLE_CODE)
                return 0;
            multiplier *= 2;
        }
        largest = fmaxf(largest, value);
    }
    return largest * (float)multiplier <= LARGEST_WHOLE_CODE ? multiplier : 0;
}

static Statement multiplied(Builder *b, const Statement *statement, double number) {
    Statement constant =
        statement_fill(b, &statement->domain, (Ref){0}, ir_number(b, TYPE_F32, number));
    return number == 1 ? *statement : statement_combine(b, OP_MUL, TYPE_F32, statement, &constant);
}

bool whole_factors_find(Builder *b, const Statement *left, CodedFactor *right, WholeFactor *found) {
    Statement turned = statement_swap(b, left);
    CodedFactor parts;
    Analysis a = analysis_new(b, &turned, &parts);
    int rest = take_scales(&a);
    Type type = converted_type(&turned, rest);
    int right_multiplier = is_small_number(type) ? whole_multiplier(b, &right->values) : 0;
    if (!right_multiplier)
        return false;
    int multiplier = type == TYPE_F4E2M1 ? 2 : 1;
    // The values keep their own indices, even where those count groups.
    a = analysis_new(b, left, &parts);
    Statement values =
        part_of(&a, type == TYPE_I8 ? left->nodes[rest].args[0] : rest, &left->domain);
    if (type != TYPE_I8) {
        values = multiplied(b, &values, multiplier);
        values = statement_cast(b, &values, TYPE_F32, TYPE_I8);
    }
    Statement scales = statement_swap(b, &parts.scales);
    *found = (WholeFactor){values, multiplied(b, &scales, 1.0 / (multiplier * right_multiplier)),
                           parts.group};
    right->values = multiplied(b, &right->values, right_multiplier);
    return true;
}
