// Selection computes a scalar as far out as it can. This moves it back into the one branch that
// reads it, though never into a loop, so that a core pays only for the path it takes.
#include "compiler/npu/machine/passes.h"

static NodeSequence *outer_of(const NodeSequence *sequence) {
    return sequence->owner ? sequence->owner->in : NULL;
}

static NodeSequence *common_sequence(NodeSequence *a, const NodeSequence *b) {
    for (; a; a = outer_of(a))
        for (const NodeSequence *around = b; around; around = outer_of(around))
            if (around == a)
                return a;
    return NULL;
}

static void note_read(Number *number, NodeSequence *in) {
    if (number && number->is_computed)
        number->readers = number->readers ? common_sequence(number->readers, in) : in;
}

static NodeSequence *best_place(const Node *node, NodeSequence *readers) {
    NodeSequence *place = readers;
    for (const NodeSequence *at = readers; at != node->in; at = outer_of(at))
        if (at->owner->kind == NODE_LOOP || at->owner->kind == NODE_STEP)
            place = outer_of(at);
    return place;
}

// Backward, so that a scalar's readers have found their places first.
static void sink_sequence(NodeSequence *sequence) {
    for (Node *node = sequence->last, *previous; node; node = previous) {
        previous = node->previous;
        sink_sequence(&node->otherwise);
        sink_sequence(&node->body);
        const Number *result = node_result(node);
        NodeSequence *place =
            result && result->readers ? best_place(node, result->readers) : sequence;
        if (place != sequence) {
            node_remove(node);
            node_insert(place, place->first, node);
        }
        note_read(node->condition, place);
        for (int i = result != NULL; i < node->operand_count; i++)
            note_read(node->operands[i].number, place);
    }
}

void sink_scalars(Machine *m) {
    sink_sequence(&m->code);
}
