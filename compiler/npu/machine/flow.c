#include "compiler/npu/machine/flow.h"

#include <string.h>

typedef struct {
    const Flow *flow;
    Arena arena;
    LIST(uint64_t *) spare; // states, by the depth of branches
    int depth;
    LIST(Node *) noted; // hold states of this walk
} Walk;

static uint64_t *new_state(Walk *walk) {
    return ARENA_ARRAY(&walk->arena, uint64_t, walk->flow->words);
}

// Returns whether `into` grew.
static bool merge(const Walk *walk, uint64_t *into, const uint64_t *from) {
    uint64_t added = 0;
    for (int i = 0; i < walk->flow->words; i++) {
        added |= from[i] & ~into[i];
        into[i] |= from[i];
    }
    return added != 0;
}

static void walk_sequence(Walk *walk, const NodeSequence *sequence, uint64_t *state);

static void walk_branches(Walk *walk, const Node *node, uint64_t *state) {
    if (walk->depth == walk->spare.count)
        LIST_PUSH(&walk->arena, &walk->spare, new_state(walk));
    uint64_t *other = walk->spare.items[walk->depth++];
    memcpy(other, state, walk->flow->words * sizeof *state);
    walk_sequence(walk, &node->body, state);
    walk_sequence(walk, &node->otherwise, other);
    merge(walk, state, other);
    walk->depth--;
}

// The states stay on the node, so that an inner loop does not start afresh in each outer round.
static void walk_breakable(Walk *walk, Node *node, uint64_t *state) {
    size_t bytes = walk->flow->words * sizeof *state;
    if (!node->exit_state) {
        node->exit_state = new_state(walk);
        node->head_state = new_state(walk);
        LIST_PUSH(&walk->arena, &walk->noted, node);
    }
    if (node->kind == NODE_BLOCK) {
        walk_sequence(walk, &node->body, state);
        merge(walk, state, node->exit_state);
        return;
    }
    merge(walk, node->head_state, state);
    do {
        memcpy(state, node->head_state, bytes);
        walk_sequence(walk, &node->body, state);
    } while (merge(walk, node->head_state, state));
    memcpy(state, node->exit_state, bytes);
}

static void walk_sequence(Walk *walk, const NodeSequence *sequence, uint64_t *state) {
    const Flow *flow = walk->flow;
    FOR_EACH_NODE (node, sequence) {
        if (flow->done && *flow->done)
            return;
        if (flow->visit(flow->analysis, node, state))
            continue;
        if (node->kind == NODE_BREAK) {
            if (node->target->exit_state) // else it leaves what is being walked
                merge(walk, node->target->exit_state, state);
            memset(state, 0, flow->words * sizeof *state);
            return;
        }
        if (node->kind == NODE_IF)
            walk_branches(walk, node, state);
        else if (node->kind == NODE_LOOP || node->kind == NODE_BLOCK)
            walk_breakable(walk, node, state);
        else
            walk_sequence(walk, &node->body, state);
    }
}

void flow_run(const NodeSequence *code, const Flow *flow, const uint64_t *entry) {
    Walk walk = {.flow = flow};
    uint64_t *state = new_state(&walk);
    if (entry)
        merge(&walk, state, entry);
    walk_sequence(&walk, code, state);
    for (int i = 0; i < walk.noted.count; i++)
        walk.noted.items[i]->exit_state = walk.noted.items[i]->head_state = NULL;
    arena_release(&walk.arena);
}
