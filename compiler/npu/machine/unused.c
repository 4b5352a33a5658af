// Selection makes each form of a tile that a later operation might want; this drops the others.
#include "compiler/npu/machine/passes.h"

static void keep(bool *live, bool *changed) {
    *changed |= !*live;
    *live = true;
}

static bool writes_live_buffer(const Node *step) {
    for (int i = 0; i < step->touches.count; i++)
        if (step->touches.items[i].writes && step->touches.items[i].buffer->live)
            return true;
    return false;
}

static bool is_output(NpuOp op) {
    return op == NPU_TRAP || op == NPU_TRAP_UNLESS ||
           (op >= NPU_PRINT_TEXT && op <= NPU_PRINT_LINE);
}

static bool is_wanted(const Node *node, const Node *step) {
    if (node->kind == NODE_STEP)
        return writes_live_buffer(node);
    if (node->kind == NODE_BREAK)
        return node->target->live;
    if (node->kind != NODE_INSTRUCTION)
        return false;
    if (node_result(node))
        return node_result(node)->live;
    return !step || step->live || is_output(node->opcode.op);
}

static void keep_inputs(const Node *node, bool *changed) {
    if (node->condition)
        keep(&node->condition->live, changed);
    for (int i = 0; i < node->operand_count; i++)
        if (node->operands[i].number)
            keep(&node->operands[i].number->live, changed);
    for (int i = 0; i < node->touches.count; i++)
        keep(&node->touches.items[i].buffer->live, changed);
}

// Returns whether anything in the sequence is live.
static bool mark(const NodeSequence *sequence, const Node *step, bool *changed) {
    bool any = false;
    for (Node *node = sequence->last; node; node = node->previous) {
        if (is_wanted(node, step))
            keep(&node->live, changed);
        bool body = mark(&node->body, node->kind == NODE_STEP ? node : step, changed);
        if (mark(&node->otherwise, step, changed) || body)
            keep(&node->live, changed);
        if (node->live)
            keep_inputs(node, changed);
        any |= node->live;
    }
    return any;
}

static void sweep(const NodeSequence *sequence) {
    FOR_EACH_NODE (node, sequence) {
        sweep(&node->body);
        sweep(&node->otherwise);
        if (!node->live && node->kind != NODE_NEXT_TRIP && node->kind != NODE_AFTER_LOOP)
            node_remove(node);
    }
}

void remove_unused(Machine *m) {
    for (bool changed = true; changed;) {
        changed = false;
        mark(&m->code, NULL, &changed);
    }
    sweep(&m->code);
    int kept = 0;
    for (int i = 0; i < m->buffers.count; i++)
        if (m->buffers.items[i]->live)
            m->buffers.items[kept++] = m->buffers.items[i];
    m->buffers.count = kept;
}
