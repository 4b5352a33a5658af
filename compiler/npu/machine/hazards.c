// The state holds one set for each pipe, of the items that its next instruction is not yet ordered
// after, and one for each flag, of those that a wait for it would not cover.
//
// An item is a step's use of UB, or its use of a tensor. The second comes in several ages, since
// different trips of a loop often keep to different elements: it is known how many of the step's
// loops are still in the run that issued it, and whether the innermost of them has moved on.
#include "compiler/npu/machine/hazards.h"

#include "compiler/npu/machine/flow.h"

#include <string.h>

struct Item {
    const Node *step;
    bool in_tensor;
    int depth;
    bool earlier_trip;
    const Buffer *held; // the one buffer of a queue that it is about, or null
};

static int depth_of(const Trip *trip) {
    return trip ? trip->depth : 0;
}

static const Trip *trip_at(const Trip *trip, int depth) {
    while (trip && trip->depth > depth)
        trip = trip->outer;
    return depth_of(trip) == depth ? trip : NULL;
}

static int tensor_item(const Node *step, int depth, bool earlier_trip) {
    return step->item + 1 + 2 * depth + earlier_trip;
}

// The parameter that a step moves data to or from, if the kernel can write it; else -1.
static int tensor_of(const Machine *m, const Node *step) {
    for (int i = 0; i < step->touches.count; i++) {
        int param = step->touches.items[i].buffer->param;
        if (param >= 0 && m->signature->params[param].role != TILE_PARAM_IN)
            return param;
    }
    return -1;
}

static void number_node(Hazards *h, Node *node) {
    Machine *m = h->m;
    if (node->kind != NODE_STEP)
        return;
    node->item = h->items.count;
    LIST_PUSH(m->arena, &h->items, ((Item){.step = node}));
    if (tensor_of(m, node) >= 0) {
        LIST_PUSH(m->arena, &h->tensor_steps, node);
        for (int age = 0; age < 2 * (depth_of(node->trip) + 1); age++)
            LIST_PUSH(m->arena, &h->items, ((Item){node, true, age / 2, age % 2, NULL}));
    }
    for (int i = 0; i < node->touches.count; i++) {
        const Buffer *buffer = node->touches.items[i].buffer;
        if (buffer->queue)
            LIST_PUSH(m->arena, &h->items, ((Item){.step = node, .held = buffer}));
    }
}

Hazards *hazards_new(Machine *m, const NodeSequence *code, int flag_count) {
    Hazards *h = ARENA_NEW(m->arena, Hazards);
    h->m = m;
    h->code = code;
    h->flag_count = flag_count;
    FOR_EACH_NODE (outer, code)
        FOR_EACH_NESTED (node, outer)
            number_node(h, node);
    h->words = words_for(h->items.count);
    for (int pipe = 0; pipe < NPU_PIPE_ALL; pipe++)
        h->of_pipe[pipe] = ARENA_ARRAY(m->arena, uint64_t, h->words);
    for (int i = 0; i < h->items.count; i++)
        bit_set(h->of_pipe[h->items.items[i].step->pipe], i);
    return h;
}

static bool buffers_overlap(const Buffer *a, const Buffer *b, bool in_tensor) {
    if (in_tensor)
        return a == b && a->param >= 0;
    if (a->queue || b->queue)
        return a == b;
    return a->param < 0 && b->param < 0 && a->address < b->address + b->bytes &&
           b->address < a->address + a->bytes;
}

// With `whole`, the item stands for the step's use of the queues' buffers too.
static bool item_conflicts(const Machine *m, const Item *item, bool whole, const Node *b) {
    const Node *a = item->step;
    bool in_tensor = item->in_tensor;
    if ((a->handover || b->handover) && a->pipe == b->pipe)
        return false;
    for (int i = 0; i < a->touches.count; i++) {
        const Touch *first = &a->touches.items[i];
        const Buffer *buffer = first->buffer;
        if ((!whole && item->held != (buffer->queue ? buffer : NULL)) ||
            (m->manual_sync && (buffer->is_declared || buffer->param >= 0)))
            continue;
        for (int j = 0; j < b->touches.count; j++) {
            const Touch *second = &b->touches.items[j];
            if ((first->writes || second->writes) &&
                buffers_overlap(first->buffer, second->buffer, in_tensor))
                return true;
        }
    }
    return false;
}

bool steps_conflict(const Machine *m, const Node *a, const Node *b, bool in_tensor) {
    return item_conflicts(m, &(Item){.step = a, .in_tensor = in_tensor}, true, b);
}

static bool in_separate_trips(const Hazards *h, const Item *item, const Node *step) {
    int param = tensor_of(h->m, step);
    for (int depth = 1; depth <= item->depth; depth++) {
        const Trip *before = trip_at(item->step->trip, depth);
        const Trip *now = trip_at(step->trip, depth);
        if (!now || now->apart != before->apart)
            return false;
        if (now->apart[param] && (now != before || (depth == item->depth && item->earlier_trip)))
            return true;
    }
    return false;
}

// An item of pipe `from` in `pending` that the step has to wait for, or null.
static const Item *find_conflict(const Hazards *h, const uint64_t *pending, NpuPipe from,
                                 const Node *step) {
    for (int word = 0; word < h->words; word++) {
        for (uint64_t bits = pending[word] & h->of_pipe[from][word]; bits; bits &= bits - 1) {
            const Item *item = &h->items.items[word * 64 + __builtin_ctzll(bits)];
            if (item_conflicts(h->m, item, false, step) &&
                !(item->in_tensor && in_separate_trips(h, item, step)))
                return item;
        }
    }
    return NULL;
}

static int set_count(const Hazards *h) {
    return NPU_PIPE_ALL + h->flag_count;
}

static uint64_t *set_at(const Hazards *h, uint64_t *state, int index) {
    return state + (size_t)index * h->words;
}

// Whatever the scalar unit issues after a wait of its own comes after that flag too.
static void wait_for(const Hazards *h, uint64_t *state, NpuPipe to, int word, uint64_t uncovered) {
    if (to != NPU_PIPE_S) {
        set_at(h, state, to)[word] &= uncovered;
        return;
    }
    for (int pipe = 0; pipe < NPU_PIPE_ALL; pipe++)
        set_at(h, state, pipe)[word] &= uncovered | h->of_pipe[NPU_PIPE_S][word];
}

static uint64_t left_by(const Hazards *h, uint64_t *state, NpuPipe from, int word) {
    return set_at(h, state, from)[word] & ~h->of_pipe[from][word];
}

static void visit_flag(const Hazards *h, const Node *node, uint64_t *state) {
    const Flag *flag = node->flag;
    uint64_t *uncovered = set_at(h, state, NPU_PIPE_ALL + flag->index);
    for (int word = 0; word < h->words; word++) {
        if (node->kind == NODE_STEP ? node->handover == HANDOVER_RELEASE
                                    : node->opcode.op == NPU_SET_FLAG)
            uncovered[word] = left_by(h, state, flag->from, word);
        else
            wait_for(h, state, flag->to, word, uncovered[word]);
    }
}

static void check_pipe(Hazards *h, Node *step, NpuPipe from, uint64_t *state) {
    const Item *item = find_conflict(h, set_at(h, state, step->pipe), from, step);
    if (item && h->repairing) {
        step->needs |= 1U << from;
    } else if (item && !h->found) {
        h->found = true;
        h->hazard = (Hazard){step, from, item->in_tensor};
    }
    if (step->needs >> from & 1)
        for (int word = 0; word < h->words; word++)
            wait_for(h, state, step->pipe, word, left_by(h, state, from, word));
}

// The item of a release is never pending, as it goes with the others of its buffer.
static void note_held(const Hazards *h, const Node *step, uint64_t *set) {
    for (int i = step->item; i < h->items.count && h->items.items[i].step == step; i++)
        if (h->items.items[i].held)
            bit_set(set, i);
    for (int i = 0; step->handover == HANDOVER_RELEASE && i < h->items.count; i++)
        if (h->items.items[i].held == step->touches.items[0].buffer)
            bit_take(set, i);
}

static void visit_step(Hazards *h, Node *step, uint64_t *state) {
    for (NpuPipe from = 0; from < NPU_PIPE_ALL; from++)
        if (from != step->pipe)
            check_pipe(h, step, from, state);
    if (h->repairing && step->pipe != NPU_PIPE_S)
        check_pipe(h, step, step->pipe, state);
    if (step->flag)
        visit_flag(h, step, state);
    bool in_tensor = tensor_of(h->m, step) >= 0;
    for (int i = 0; i < set_count(h); i++) {
        bit_set(set_at(h, state, i), step->item);
        note_held(h, step, set_at(h, state, i));
        if (in_tensor)
            bit_set(set_at(h, state, i), tensor_item(step, depth_of(step->trip), false));
    }
}

static void visit_marker(const Hazards *h, const Node *marker, uint64_t *state) {
    int depth = marker->trip->depth;
    bool ended = marker->kind == NODE_AFTER_LOOP;
    for (int i = 0; i < h->tensor_steps.count; i++) {
        const Node *step = h->tensor_steps.items[i];
        const Trip *trip = trip_at(step->trip, depth);
        if (!trip || (ended ? trip->apart != marker->trip->apart : trip != marker->trip))
            continue;
        int last = tensor_item(step, step->trip->depth, true);
        for (int index = 0; index < set_count(h); index++) {
            uint64_t *set = set_at(h, state, index);
            bool pending = false;
            for (int item = tensor_item(step, depth, false); item <= last; item++)
                pending |= bit_take(set, item);
            if (pending)
                bit_set(set, tensor_item(step, depth - ended, !ended));
        }
    }
}

bool drains_pipes(const Node *node) {
    return node->kind == NODE_INSTRUCTION &&
           (node->opcode.op == NPU_SYNC_ALL ||
            (node->opcode.op == NPU_PIPE_BARRIER &&
             node->operands[0].number->constant.i == NPU_PIPE_ALL));
}

static bool visit(void *analysis, Node *node, uint64_t *state) {
    Hazards *h = analysis;
    if (node->kind == NODE_STEP)
        visit_step(h, node, state);
    else if (node->kind == NODE_NEXT_TRIP || node->kind == NODE_AFTER_LOOP)
        visit_marker(h, node, state);
    else if (node->flag && !node->flag->ignored)
        visit_flag(h, node, state);
    else if (drains_pipes(node))
        memset(state, 0, sizeof *state * set_count(h) * h->words);
    else
        return false;
    return true;
}

static void analyse(Hazards *h, bool repairing) {
    h->repairing = repairing;
    h->found = false;
    Flow flow = {
        .words = set_count(h) * h->words, .visit = visit, .analysis = h, .done = &h->found};
    flow_run(h->code, &flow, NULL);
}

bool hazard_find(Hazards *hazards, Hazard *hazard) {
    analyse(hazards, false);
    *hazard = hazards->hazard;
    return hazards->found;
}

void hazards_mark(Hazards *hazards) {
    analyse(hazards, true);
}
