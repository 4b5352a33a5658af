// Statements made of other statements.
#include "compiler/fusion/statements/statement.h"

#include <string.h>

Statement statement_embed(Builder *b, const Statement *statement, const Shape *domain,
                          const int *targets) {
    Statement result = statement_retarget(b, statement, statement->refs[0]);
    Access window = {.rank = statement->domain.rank};
    for (int axis = 0; axis < window.rank; axis++) {
        window.at[axis].offset = ir_int(b, 0);
        if (targets[axis] >= 0)
            window.at[axis].steps[targets[axis]] = ir_int(b, 1);
    }
    result.domain = *domain;
    for (int i = 0; i < result.ref_count; i++)
        result.refs[i].access = ir_compose(b, &statement->refs[i].access, &window);
    return result;
}

Statement statement_swap(Builder *b, const Statement *statement) {
    return statement_move_last(b, statement, 0);
}

// A copy with room for more nodes and refs.
static Statement grown(Builder *b, const Statement *statement, int nodes, int refs, Node **room) {
    Arena *arena = &b->context->arena;
    Statement result = *statement;
    *room = ARENA_ARRAY(arena, Node, (size_t)(statement->node_count + nodes));
    result.nodes = memcpy(*room, statement->nodes, (size_t)statement->node_count * sizeof(Node));
    result.refs = memcpy(ARENA_ARRAY(arena, Ref, (size_t)(statement->ref_count + refs)),
                         statement->refs, (size_t)statement->ref_count * sizeof(Ref));
    return result;
}

static void add_map(Builder *b, Statement *statement, Node *nodes, Op op, Type type, int second) {
    Value map = {.op = op, .type = type, .arg_count = map_arity(op), .span = statement->span};
    nodes[statement->node_count] =
        (Node){.kind = NODE_OPERATION,
               .operation = arena_copy(&b->context->arena, &map, 1, sizeof map),
               .args = {statement->result, second}};
    statement->result = statement->node_count++;
}

Statement statement_cast(Builder *b, const Statement *statement, Type from, Type to) {
    Node *nodes;
    Statement result = grown(b, statement, 1, 0, &nodes);
    if (from != to)
        add_map(b, &result, nodes, OP_CAST, to, 0);
    return result;
}

static void shift_nodes(int *nodes, int count, int distance) {
    for (int i = 0; i < count; i++)
        nodes[i] += nodes[i] ? distance : 0;
}

Statement statement_combine(Builder *b, Op op, Type type, const Statement *x, const Statement *y) {
    Node *nodes;
    Statement result = grown(b, x, y->node_count, y->ref_count, &nodes);
    int distance = x->node_count - 1;
    for (int i = 1; i < y->node_count; i++) {
        Node node = y->nodes[i];
        shift_nodes(node.args, COUNT_OF(node.args), distance);
        node.ref += x->ref_count - 1;
        nodes[result.node_count++] = node;
    }
    for (int i = 1; i < y->ref_count; i++) {
        Ref ref = y->refs[i];
        shift_nodes(ref.gathers, MAX_RANK, distance);
        result.refs[result.ref_count++] = ref;
    }
    add_map(b, &result, nodes, op, type, y->result + distance);
    return result;
}
