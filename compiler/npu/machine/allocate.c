// Places buffers in UB. Each is in use over one stretch of the program. A result takes over an
// operand that ends where it begins, if the step works lane by lane. The chains that this makes are
// placed largest first, each at the lowest address that is free for its whole stretch and above
// the declared buffers.
#include "compiler/npu/machine/passes.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    STRETCH = 256 // positions
};

// Buffers that share one address.
typedef struct {
    Buffer *head;
    int first;
    int last;
    int64_t bytes;
} Chain;

typedef LIST(const Chain *) Chains;
typedef LIST(const Node *) Loops;

static void extend(Buffer *buffer, const Node *node) {
    buffer->first = buffer->first ? MIN(buffer->first, node->position) : node->position;
    buffer->last = MAX(buffer->last, node->end);
}

static void find_lifetimes(Machine *m, const NodeSequence *sequence, Loops *loops) {
    FOR_EACH_NODE (node, sequence) {
        for (int i = 0; i < node->touches.count; i++) {
            Buffer *buffer = node->touches.items[i].buffer;
            bool outlasts = loops->items && buffer->loop_depth < loops->count;
            extend(buffer, outlasts ? loops->items[buffer->loop_depth] : node);
        }
        if (node->kind == NODE_LOOP)
            LIST_PUSH(m->arena, loops, node);
        find_lifetimes(m, &node->body, loops);
        find_lifetimes(m, &node->otherwise, loops);
        if (node->kind == NODE_LOOP)
            loops->count--;
    }
}

static void work_in_place(const Node *step) {
    Buffer *result = NULL;
    Buffer *operand = NULL;
    for (int i = 0; i < step->touches.count; i++) {
        const Touch *touch = &step->touches.items[i];
        if (touch->buffer->is_declared)
            continue;
        if (touch->writes && touch->buffer->first == step->position)
            result = touch->buffer;
        else if (touch->lane_by_lane && touch->buffer->last == step->end)
            operand = touch->buffer;
    }
    if (result && operand && result != operand)
        result->replaces = operand->replaces ? operand->replaces : operand;
}

static int64_t footprint(const Buffer *buffer) {
    return roundup(MAX(buffer->bytes, 1) + buffer->slack, NPU_BLOCK_BYTES);
}

static int larger_first(const void *left, const void *right) {
    const Chain *a = left;
    const Chain *b = right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    if (a->first != b->first)
        return a->first - b->first;
    return (a->head->address > b->head->address) - (a->head->address < b->head->address);
}

// Until it is placed, the address of a chain's head is the chain's number.
static int find_chains(const Machine *m, Chain *chains) {
    int count = 0;
    for (int i = 0; i < m->buffers.count; i++) {
        Buffer *buffer = m->buffers.items[i];
        if (buffer->replaces || buffer->is_declared)
            continue;
        buffer->address = count;
        chains[count++] = (Chain){buffer, buffer->first, buffer->last, footprint(buffer)};
    }
    for (int i = 0; i < m->buffers.count; i++) {
        const Buffer *buffer = m->buffers.items[i];
        if (!buffer->replaces)
            continue;
        Chain *chain = &chains[buffer->replaces->address];
        chain->last = MAX(chain->last, buffer->last);
        chain->bytes = MAX(chain->bytes, footprint(buffer));
    }
    return count;
}

// `placed` runs from the lowest address to the highest.
static int64_t first_free(const Chain *chain, const Chains *placed, int64_t address) {
    for (int i = 0; i < placed->count; i++) {
        const Chain *other = placed->items[i];
        if (other->head->address >= address + chain->bytes)
            break;
        if (other->first <= chain->last && chain->first <= other->last)
            address = MAX(address, other->head->address + other->bytes);
    }
    return address;
}

// Each stretch of the program lists the chains that are placed in it, so that a long kernel does
// not take quadratic time.
static void place(Arena *arena, const Chain *chain, Chains *stretches, int64_t address) {
    for (int64_t tried = -1; tried != address;) {
        tried = address;
        for (int i = chain->first / STRETCH; i <= chain->last / STRETCH; i++)
            address = first_free(chain, &stretches[i], address);
    }
    chain->head->address = address;
    for (int i = chain->first / STRETCH; i <= chain->last / STRETCH; i++) {
        Chains *placed = &stretches[i];
        int at = placed->count;
        LIST_PUSH(arena, placed, chain);
        for (; at > 0 && placed->items[at - 1]->head->address > address; at--)
            placed->items[at] = placed->items[at - 1];
        placed->items[at] = chain;
    }
}

int64_t allocate_buffers(Machine *m) {
    machine_number(m);
    find_lifetimes(m, &m->code, &(Loops){0});
    FOR_ALL_NODES (node, m)
        work_in_place(node);

    Chain *chains = ARENA_ARRAY(m->arena, Chain, m->buffers.count);
    Chains *stretches =
        ARENA_ARRAY(m->arena, Chains, (m->code.last ? m->code.last->end : 0) / STRETCH + 1);
    int count = find_chains(m, chains);
    qsort(chains, count, sizeof *chains, larger_first);
    int64_t top = 0;
    for (int i = 0; i < m->buffers.count && m->buffers.items[i]->is_declared; i++) {
        Buffer *declared = m->buffers.items[i];
        declared->first = 0;
        declared->last = m->code.last->end;
        top = declared->address + declared->bytes;
    }
    for (int i = 0; i < count; i++)
        place(m->arena, &chains[i], stretches, top);

    for (int i = 0; i < m->buffers.count; i++) {
        Buffer *buffer = m->buffers.items[i];
        if (buffer->replaces)
            buffer->address = buffer->replaces->address;
        if (!buffer->is_declared)
            buffer->bytes = footprint(buffer);
        top = MAX(top, buffer->address + buffer->bytes);
    }
    return top;
}
