// A queue's bookkeeping, with a check for each misuse that would hang a card or corrupt its data.
#include "compiler/check/queue/instructions.h"

#include <string.h>

enum {
    SLOT_BITS = 4
};

// It is set at the top of the kernel, wherever the queue is declared.
static Place new_state(Checker *c, const Storage *storage, const char *part, int64_t initial) {
    Block *block = c->b->block;
    c->b->block = c->b->kernel->body;
    Place place = {.name = arena_printf(c->arena, "%s.%s", storage->name, part),
                   .variable = ARENA_NEW(c->arena, Variable)};
    place.memory = ir_local(c->b, place.name, TYPE_I64, &place.shape);
    write_place(c, &place, ir_int(c->b, initial));
    c->b->block = block;
    return place;
}

const Queue *queue_open(Checker *c, const Storage *storage, const Shape *shape, int depth) {
    Queue *queue = ARENA_NEW(c->arena, Queue);
    *queue = (Queue){.storage = storage, .shape = *shape, .depth = depth};
    queue->idle = new_state(c, storage, "idle", (1 << storage->count) - 1);
    queue->held = new_state(c, storage, "held", 0);
    queue->next = new_state(c, storage, "next", 0);
    queue->queued = new_state(c, storage, "queued", 0);
    queue->length = new_state(c, storage, "length", 0);
    LIST_PUSH(c->arena, &c->queues, queue);
    return queue;
}

static Value *get(Checker *c, const Place *state) {
    return load(c, place_item(c, state)).tile;
}

static Value *with(Checker *c, Value *x, Op op, int64_t number) {
    return ir_binary(c->b, op, x, ir_int(c->b, number));
}

static Value *bit_of(Checker *c, Value *slot) {
    return ir_binary(c->b, OP_SHL, ir_int(c->b, 1), slot);
}

static void flip(Checker *c, const Place *state, Value *slot) {
    write_place(c, state, ir_binary(c->b, OP_XOR, get(c, state), bit_of(c, slot)));
}

static Value *is_held(Checker *c, const Queue *queue, Value *slot) {
    return with(c, ir_binary(c->b, OP_AND, get(c, &queue->held), bit_of(c, slot)), OP_NE, 0);
}

static bool expect(Checker *c, Span span, const Queue *queue, Value *condition, const char *what) {
    Message message = {
        .text = arena_printf(c->arena, "queue misuse: '%s' %s", queue->storage->name, what)};
    return demand(c, span, condition, &message);
}

// The first free buffer from `next` on, going round.
static Value *take_idle(Checker *c, Span span, const Queue *queue) {
    int count = queue->storage->count;
    Value *idle = get(c, &queue->idle);
    if (!expect(c, span, queue, with(c, idle, OP_NE, 0),
                "has no free buffer, so alloc would hang a card; free one first, or give it more "
                "`buffers`"))
        return NULL;
    Value *slot = ir_int(c->b, 0);
    if (count > 1) {
        Value *next = get(c, &queue->next);
        Value *ahead = ir_binary(c->b, OP_SHR, with(c, idle, OP_MUL, (1 << count) + 1), next);
        Value *skipped = ir_int(c->b, count - 1);
        for (int i = count - 2; i >= 0; i--)
            skipped = ir_select(c->b, with(c, with(c, ahead, OP_AND, 1 << i), OP_NE, 0),
                                ir_int(c->b, i), skipped);
        slot = with(c, ir_add(c->b, next, skipped), OP_MOD, count);
        write_place(c, &queue->next, with(c, with(c, slot, OP_ADD, 1), OP_MOD, count));
    }
    flip(c, &queue->idle, slot);
    return slot;
}

static Value *take_queued(Checker *c, Span span, const Queue *queue) {
    Value *length = get(c, &queue->length);
    if (!expect(c, span, queue, with(c, length, OP_GT, 0), "is empty, so deque would hang a card"))
        return NULL;
    write_place(c, &queue->length, with(c, length, OP_SUB, 1));
    if (queue->storage->count == 1)
        return ir_int(c->b, 0);
    Value *queued = get(c, &queue->queued);
    write_place(c, &queue->queued, with(c, queued, OP_SHR, SLOT_BITS));
    return with(c, queued, OP_AND, (1 << SLOT_BITS) - 1);
}

static Item acquire(Checker *c, Span span, const Queue *queue, QueueAction action) {
    Value *slot = (action == QUEUE_ALLOC ? take_idle : take_queued)(c, span, queue);
    if (!slot)
        return POISON;
    flip(c, &queue->held, slot);
    Place place = {.memory = ir_buffer(c->b, queue->storage, &queue->shape, slot),
                   .shape = queue->shape,
                   .handle = ARENA_NEW(c->arena, Handle),
                   .name = queue->storage->name,
                   .writable = true,
                   .is_fresh = true};
    place.handle->queue = queue;
    ir_queue(c->b, action, place.memory);
    return place_item(c, &place);
}

bool check_held(Checker *c, Span span, const Place *place) {
    const Handle *handle = place->handle;
    if (!handle || !handle->released_in || !block_contains(handle->released_in, c->b->block))
        return true;
    fail(c, span, "queue misuse: this buffer has been given to %s.%s; use the one that %s returns",
         handle->queue->storage->name, queue_action_names[handle->released_by],
         handle->released_by == QUEUE_ENQUE ? "deque" : "alloc");
    return false;
}

static bool append_queued(Checker *c, Span span, const Queue *queue, Value *slot) {
    Value *length = get(c, &queue->length);
    if (queue->depth < queue->storage->count &&
        !expect(c, span, queue, with(c, length, OP_LT, queue->depth),
                "is full, so enque would lose a buffer; deque first, or give it more `depth`"))
        return false;
    Value *entry = ir_binary(c->b, OP_SHL, slot, with(c, length, OP_MUL, SLOT_BITS));
    if (queue->storage->count > 1)
        write_place(c, &queue->queued, ir_binary(c->b, OP_OR, get(c, &queue->queued), entry));
    write_place(c, &queue->length, with(c, length, OP_ADD, 1));
    return true;
}

static Item release(Checker *c, Span span, const Queue *queue, QueueAction action, Item buffer) {
    const Place *place = buffer.kind == ITEM_PLACE ? buffer.place : NULL;
    if (!place || !place->handle || place->access)
        return fail_expected(c, buffer, "a buffer from alloc or deque");
    if (place->handle->queue != queue)
        return fail(c, buffer.span, "queue misuse: this buffer belongs to '%s', not to '%s'",
                    place->handle->queue->storage->name, queue->storage->name);
    Value *slot = place->memory->args[0];
    if (!check_held(c, buffer.span, place) ||
        !expect(c, span, queue, is_held(c, queue, slot), "has been given this buffer already") ||
        (action == QUEUE_ENQUE && !append_queued(c, span, queue, slot)))
        return POISON;
    flip(c, &queue->held, slot);
    if (action == QUEUE_FREE)
        flip(c, &queue->idle, slot);
    place->handle->released_in = c->b->block;
    place->handle->released_by = action;
    ir_queue(c->b, action, place->memory);
    return VOID_ITEM;
}

Item queue_method(Checker *c, Item queue, Name name) {
    Spelling spelling = {.wanted = name.text};
    for (QueueAction action = 0; action <= QUEUE_FREE; action++) {
        if (strcmp(name.text, queue_action_names[action]) == 0)
            return (Item){.kind = ITEM_METHOD, .queue = queue.queue, .action = action};
        spelling_offer(&spelling, queue_action_names[action]);
    }
    return fail(c, name.span, "a queue has alloc, enque, deque and free, not '%s'%s", name.text,
                spelling_hint(c->context, &spelling));
}

Item call_queue_method(Checker *c, const Expr *call, Item method) {
    bool releases = method.action == QUEUE_ENQUE || method.action == QUEUE_FREE;
    if (call->items.count != releases)
        return fail(c, call->span, "%s takes %s", queue_action_names[method.action],
                    releases ? "one buffer" : "no arguments");
    if (!releases)
        return acquire(c, call->span, method.queue, method.action);
    return release(c, call->span, method.queue, method.action, eval(c, call->items.items[0]));
}

// A buffer that was never freed harms nothing, so it is freed here.
void close_queues(Checker *c) {
    for (int i = 0; i < c->queues.count; i++) {
        const Queue *queue = c->queues.items[i];
        locate(c, queue->storage->span);
        expect(c, queue->storage->span, queue, with(c, get(c, &queue->length), OP_EQ, 0),
               "still holds a buffer when the kernel ends, which leaves a flag raised; deque each "
               "one that is enqueued");
        for (int slot = 0; slot < queue->storage->count; slot++) {
            Value *held = is_held(c, queue, ir_int(c->b, slot));
            if (ir_is(held, 0))
                continue;
            ir_begin_if(c->b, held);
            ir_queue(c->b, QUEUE_FREE,
                     ir_buffer(c->b, queue->storage, &queue->shape, ir_int(c->b, slot)));
            ir_end(c->b);
        }
    }
}
