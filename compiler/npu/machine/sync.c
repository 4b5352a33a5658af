// Orders the steps of one core.
//
// A hazard between two pipes gets a flag. Its set and wait start side by side, where they are right
// on any path, and the set then moves up to the work that it stands for, by moves that keep the two
// alternating: over a jump, by waiting on the way out, and round a loop, by setting once before it.
// Flags that the others imply are dropped. What is left, for want of an event id or of time, gets a
// set and wait side by side, and hazards within a pipe get barriers.
#include "compiler/npu/machine/events.h"
#include "compiler/npu/machine/passes.h"

#include <sys/param.h>

enum {
    // Placing flags one by one takes about flags * flags * items.
    PLACEMENT_EFFORT = 50 * 1000 * 1000,
};

typedef struct {
    Machine *m;
    Hazard hazard;
    Flag *flag;
} Placement;

static Node *add_part(const Placement *p, NpuOp op, NodeSequence *sequence, Node *next) {
    const Node *previous = next ? next->previous : sequence->last;
    Span span = op == NPU_SET_FLAG && previous ? previous->span : p->hazard.step->span;
    Node *node = flag_node(p->m, op, p->flag, 0, span);
    node->flag = p->flag;
    LIST_PUSH(p->m->arena, &p->flag->nodes, node);
    node_insert(sequence, next, node);
    return node;
}

// Whether the set has to come after this node.
static bool holds_back(const Placement *p, Node *outer) {
    const Hazard *hazard = &p->hazard;
    FOR_EACH_NESTED (node, outer) {
        if (node->flag == p->flag)
            return true;
        if (node->kind == NODE_STEP && node->pipe == hazard->from &&
            (steps_conflict(p->m, node, hazard->step, false) ||
             (hazard->in_tensor && steps_conflict(p->m, node, hazard->step, true))))
            return true;
    }
    return false;
}

static bool is_within(const Node *node, const Node *outer) {
    while (node && node != outer)
        node = node->in->owner;
    return node != NULL;
}

static void wait_at_exits(const Placement *p, Node *outer) {
    FOR_EACH_NESTED (node, outer)
        if (node->kind == NODE_BREAK && !is_within(node->target, outer))
            add_part(p, NPU_WAIT_FLAG, node->in, node);
}

static bool is_exit_of(const Node *node, const Node *loop) {
    return node->kind == NODE_BREAK && node->target == loop;
}

// If every way out of the loop lowers the flag just to be rid of it, leaves it raised instead.
static bool keep_raised(const Placement *p, Node *loop) {
    FOR_EACH_NESTED (node, loop)
        if (is_exit_of(node, loop) && (!node->previous || node->previous->flag != p->flag))
            return false;
    FOR_EACH_NESTED (node, loop) {
        if (!is_exit_of(node, loop))
            continue;
        node->previous->flag = NULL;
        node_remove(node->previous);
    }
    int kept = 0;
    for (int i = 0; i < p->flag->nodes.count; i++)
        if (p->flag->nodes.items[i]->flag)
            p->flag->nodes.items[kept++] = p->flag->nodes.items[i];
    p->flag->nodes.count = kept;
    return true;
}

// Has the flag raised on the way to `next`, or to the end of the sequence, as early as may be.
static void raise_before(const Placement *p, NodeSequence *sequence, Node *next) {
    Node *previous = next ? next->previous : sequence->last;
    while (previous && previous->kind != NODE_BREAK && !holds_back(p, previous)) {
        wait_at_exits(p, previous);
        next = previous;
        previous = next->previous;
    }
    if (previous && previous->kind == NODE_LOOP && keep_raised(p, previous))
        return;
    Node *owner = sequence->owner;
    if (previous || !owner || owner->kind == NODE_IF) {
        add_part(p, NPU_SET_FLAG, sequence, next);
        return;
    }
    if (owner->kind == NODE_LOOP)
        raise_before(p, sequence, NULL);
    raise_before(p, owner->in, owner);
}

static Flag *add_flag(Hazards *hazards, const Hazard *hazard) {
    Machine *m = hazards->m;
    Flag *flag = ARENA_NEW(m->arena, Flag);
    *flag = (Flag){.from = hazard->from, .to = hazard->step->pipe, .index = hazards->flag_count++};
    Placement p = {m, *hazard, flag};
    Node *waiter = hazard->step;
    while (waiter->in->owner && !holds_back(&p, waiter->in->owner))
        waiter = waiter->in->owner;
    raise_before(&p, waiter->in, add_part(&p, NPU_WAIT_FLAG, waiter->in, waiter));
    return flag;
}

// Returns whether every hazard between pipes is covered.
static bool place_flags(Hazards *hazards, Flags *flags) {
    Hazard hazard;
    while (hazard_find(hazards, &hazard)) {
        if ((int64_t)flags->count * hazards->flag_count * hazards->items.count > PLACEMENT_EFFORT)
            return false;
        LIST_PUSH(hazards->m->arena, flags, add_flag(hazards, &hazard));
    }
    return true;
}

static void drop_implied(Hazards *hazards, const Flags *flags) {
    Hazard hazard;
    for (int i = flags->count - 1; i >= 0; i--) {
        flags->items[i]->ignored = true;
        flags->items[i]->ignored = !hazard_find(hazards, &hazard);
    }
}

static int place_within(Machine *m, const NodeSequence *code, Flags *kept);

// Branches outside loops are settled first and by themselves, which keeps each analysis small.
// Their flags are never raised together, so they share indices; this returns how many they take.
static int place_in_branches(Machine *m, const NodeSequence *code, Flags *kept) {
    int most = m->queue_flag_count;
    FOR_EACH_NODE (node, code) {
        const NodeSequence *parts[] = {&node->body, &node->otherwise};
        for (int i = 0; i < COUNT_OF(parts); i++) {
            int taken = 0;
            if (node->kind == NODE_BLOCK)
                taken = place_in_branches(m, parts[i], kept);
            else if (node->kind == NODE_IF)
                taken = place_within(m, parts[i], kept);
            most = MAX(most, taken);
        }
    }
    return most;
}

static int place_within(Machine *m, const NodeSequence *code, Flags *kept) {
    int taken = place_in_branches(m, code, kept);
    Hazards *hazards = hazards_new(m, code, taken);
    Flags flags = {0};
    if (place_flags(hazards, &flags))
        drop_implied(hazards, &flags);
    for (int i = 0; i < flags.count; i++) {
        Flag *flag = flags.items[i];
        if (flag->ignored) {
            remove_flag(flag);
        } else {
            flag->index = taken++;
            LIST_PUSH(m->arena, kept, flag);
        }
    }
    return taken;
}

static void add_needed(Machine *m, Node *step) {
    for (NpuPipe from = 0; from < NPU_PIPE_ALL; from++)
        if (from != step->pipe && step->needs >> from & 1)
            order_pipes(m, from, step->pipe, step);
    if (step->needs >> step->pipe & 1)
        order_pipes(m, step->pipe, step->pipe, step);
    step->needs = 0;
}

void add_synchronisation(Machine *m) {
    Flags flags = {0};
    int indices = place_within(m, &m->code, &flags);
    assign_events(m, &flags);
    hazards_mark(hazards_new(m, &m->code, indices));
    FOR_ALL_NODES (node, m)
        if (node->needs)
            add_needed(m, node);
    guard_events(m);
}
