// Declared storage, and the flags that pass a queue's buffers between its two pipes. Each buffer
// has one event id for "ready", from producer to consumer, and one for "reuse", the other way.
#include "compiler/base/diagnostic.h"
#include "compiler/ir/intrinsic.h"
#include "compiler/ir/prove.h"
#include "compiler/npu/machine/hazards.h"
#include "compiler/npu/select/selector.h"

#include <sys/param.h>

enum {
    EVENT_BITS = 4
};

// One flag for each buffer of a queue.
typedef struct {
    NpuPipe from;
    NpuPipe to;
    int64_t events; // EVENT_BITS for each
    bool in_a_row;
} Channel;

struct Declared {
    Buffer *buffer;
    Channel ready;
    Channel reuse;
    Flag *as_one; // the ready flags as one, if each deque gives the latest enque
};

static const NpuPipe producers[] = {
    [POSITION_VECIN] = NPU_PIPE_MTE2, [POSITION_VECOUT] = NPU_PIPE_V};
static const NpuPipe consumers[] = {
    [POSITION_VECIN] = NPU_PIPE_V, [POSITION_VECOUT] = NPU_PIPE_MTE3};

static bool is_flag(const Value *value) {
    return value->op == OP_INTRINSIC &&
           npu_op_table[value->intrinsic->opcode.op].form == NPU_FORM_FLAG;
}

static NpuPipe pipe_of(const Value *flag, NpuRole role) {
    return (NpuPipe)flag->intrinsic->numbers[role]->constant.i;
}

static int buffers_between(const Kernel *kernel, NpuPipe a, NpuPipe b) {
    int count = 0;
    for (int i = 0; i < kernel->storages.count; i++) {
        const Storage *storage = kernel->storages.items[i];
        unsigned ends = 1U << producers[storage->position] | 1U << consumers[storage->position];
        count += ends == (1U << a | 1U << b) ? storage->count : 0;
    }
    return count;
}

// The author's ids stay as written. One that is computed keeps as many as the queues can spare.
static void reserve_events(const Selector *s, bool computed) {
    FOR_ALL_VALUES (value, s->kernel) {
        const Value *id = is_flag(value) ? value->intrinsic->numbers[NPU_ROLE_MODE] : NULL;
        if (!id || ir_is_int(id, NULL) == computed)
            continue;
        NpuPipe from = pipe_of(value, NPU_ROLE_SRC0);
        NpuPipe to = pipe_of(value, NPU_ROLE_DST);
        unsigned *taken = &s->m->events_taken[from][to];
        int spare = NPU_EVENT_COUNT - buffers_between(s->kernel, from, to);
        int64_t last = MIN(prove_upper_bound(s->kernel, id), NPU_EVENT_COUNT - 1);
        for (int64_t event = computed ? 0 : last; event <= last; event++)
            if (__builtin_popcount(*taken) < spare)
                *taken |= 1U << event;
    }
}

static Channel open_channel(Selector *s, NpuPipe from, NpuPipe to, int count) {
    Channel channel = {from, to, .in_a_row = true};
    unsigned *taken = &s->m->events_taken[from][to];
    for (int slot = 0, first = __builtin_ctz(~*taken); slot < count; slot++) {
        int event = __builtin_ctz(~*taken);
        *taken |= 1U << event;
        s->queue_events[from][to] |= 1U << event;
        channel.events |= (int64_t)event << slot * EVENT_BITS;
        channel.in_a_row &= event == first + slot;
    }
    return channel;
}

static void emit_slot_flag(Machine *m, NpuOp op, const Channel *channel, Number *slot) {
    int64_t mask = (1 << EVENT_BITS) - 1;
    Number *event = plus(m, slot, constant(m, channel->events & mask));
    if (slot->is_constant) {
        event = constant(m, channel->events >> slot->constant.i * EVENT_BITS & mask);
    } else if (!channel->in_a_row) {
        event = compute2(m, NPU_SHR, TYPE_I64, constant(m, channel->events),
                         scaled(m, slot, EVENT_BITS));
        event = compute2(m, NPU_AND, TYPE_I64, event, constant(m, mask));
    }
    emit_flag(m, op, channel->from, channel->to, event);
}

static void emit_reuse_flags(const Selector *s, NpuOp op) {
    for (int i = 0; i < s->kernel->storages.count; i++) {
        const Storage *storage = s->kernel->storages.items[i];
        s->m->span = storage->span;
        for (int slot = 0; storage->position != POSITION_NONE && slot < storage->count; slot++)
            emit_slot_flag(s->m, op, &s->declared[i].reuse, constant(s->m, slot));
    }
    s->m->span = s->kernel->span;
}

static bool passes_on(const Value *value, const Storage *storage) {
    return value->op == OP_QUEUE && value->args[0]->storage == storage &&
           (value->action == QUEUE_ENQUE || value->action == QUEUE_DEQUE);
}

static bool is_dequeued_next(const Value *enque) {
    for (const Value *next = enque->next; next; next = next->next)
        FOR_EACH_INNER (value, next)
            if (passes_on(value, enque->args[0]->storage) || jumps_out_of(value, next))
                return value == next && value->op == OP_QUEUE && value->action == QUEUE_DEQUE;
    return false;
}

// Null unless the queue never has two buffers queued. Then its flags spare the compiler some.
static Flag *flag_for(const Selector *s, const Storage *storage, const Channel *ready) {
    FOR_ALL_VALUES (value, s->kernel)
        if (passes_on(value, storage) && value->action == QUEUE_ENQUE && !is_dequeued_next(value))
            return NULL;
    Flag flag = {.from = ready->from, .to = ready->to, .index = s->m->queue_flag_count++};
    return arena_copy(s->m->arena, &flag, 1, sizeof flag);
}

void open_storages(Selector *s) {
    Machine *m = s->m;
    reserve_events(s, false);
    reserve_events(s, true);
    s->declared = ARENA_ARRAY(m->arena, Declared, s->kernel->storages.count);
    for (int i = 0; i < s->kernel->storages.count; i++) {
        const Storage *storage = s->kernel->storages.items[i];
        Declared *declared = &s->declared[i];
        m->name = storage->name;
        m->span = storage->span;
        declared->buffer = machine_buffer(m, storage->count * storage->bytes);
        declared->buffer->address = storage->address;
        declared->buffer->is_declared = declared->buffer->live = true;
        if (storage->position == POSITION_NONE)
            continue;
        NpuPipe producer = producers[storage->position];
        NpuPipe consumer = consumers[storage->position];
        declared->ready = open_channel(s, producer, consumer, storage->count);
        declared->reuse = open_channel(s, consumer, producer, storage->count);
        declared->as_one = flag_for(s, storage, &declared->ready);
    }
    emit_reuse_flags(s, NPU_SET_FLAG);
}

void close_storages(const Selector *s) {
    emit_reuse_flags(s, NPU_WAIT_FLAG);
}

void select_buffer(const Selector *s, const Value *value) {
    Machine *m = s->m;
    const Storage *storage = value->storage;
    Buffer *buffer = s->declared[storage->index].buffer;
    if (storage->position != POSITION_NONE) {
        Buffer *queue = buffer;
        buffer = arena_copy(m->arena, queue, 1, sizeof *queue);
        buffer->queue = queue;
    }
    Number *size = constant(m, storage->bytes / type_bytes(value->type));
    Tile *tile = &form_of(s, value)->dense;
    *tile = tile_layout(m, value->type, constant(m, 1), size, 1);
    tile->buffer = buffer;
    tile->offset = times(m, number_of(s, value->args[0]), size);
}

void select_queue_call(const Selector *s, const Value *call) {
    Machine *m = s->m;
    const Value *held = call->args[0];
    const Declared *declared = &s->declared[held->storage->index];
    Buffer *buffer = form_of(s, held)->dense.buffer;
    bool releases = call->action == QUEUE_ENQUE || call->action == QUEUE_FREE;
    const Channel *channel = call->action == QUEUE_ENQUE || call->action == QUEUE_DEQUE
                                 ? &declared->ready
                                 : &declared->reuse;
    // The end of the kernel frees what is still held, by a name that none of its work went by.
    bool reclaims = releases && !buffer->was_acquired;
    if (reclaims)
        emit_barrier(m, NPU_PIPE_ALL);
    buffer->was_acquired = true;
    begin_step(m);
    Operand mark[] = {tile_start(m, &form_of(s, held)->dense),
                      {.number = constant(m, held->storage->bytes)},
                      {.number = constant(m, reclaims ? NPU_QUEUE_RECLAIM : (int)call->action)}};
    emit_npu(m, npu_opcode(NPU_MARK_QUEUE, TYPE_NONE), mark, COUNT_OF(mark));
    m->step->pipe = releases ? channel->from : channel->to;
    m->step->handover = releases ? HANDOVER_RELEASE : HANDOVER_ACQUIRE;
    m->step->flag = channel == &declared->ready ? declared->as_one : NULL;
    note_touch(m, buffer, true);
    emit_slot_flag(m, releases ? NPU_SET_FLAG : NPU_WAIT_FLAG, channel,
                   number_of(s, held->args[0]));
    end_step(m);
}

void check_event(const Selector *s, const Value *flag) {
    Machine *m = s->m;
    NpuPipe from = pipe_of(flag, NPU_ROLE_SRC0);
    NpuPipe to = pipe_of(flag, NPU_ROLE_DST);
    const Value *id = flag->intrinsic->numbers[NPU_ROLE_MODE];
    unsigned events = s->queue_events[from][to];
    if (!events || prove_upper_bound(s->kernel, id) < __builtin_ctz(events))
        return;
    int count = __builtin_popcount(events);
    const char *reason = arena_printf(
        &m->context->arena,
        "the queues' buffers take %d of the %d flags from %s to %s, which leaves %d", count,
        NPU_EVENT_COUNT, npu_pipe_names[from], npu_pipe_names[to], NPU_EVENT_COUNT - count);
    Number *event = number_of(s, id);
    if (event->is_constant) {
        if (events >> event->constant.i & 1 && !m->is_refused)
            diag_error(m->context, flag->span, "no flag is free for this id: %s", reason);
        m->is_refused |= events >> event->constant.i & 1;
        return;
    }
    Number *allowed = compute2(m, NPU_SHR, TYPE_I64, constant(m, ~(int64_t)events), event);
    Value check = {.op = OP_ASSERT,
                   .span = flag->span,
                   .text =
                       arena_printf(&m->context->arena, "no flag is free for id %%d: %s", reason)};
    trap_unless(s, &check, compute2(m, NPU_AND, TYPE_I64, allowed, constant(m, 1)), &event, 1);
}

void note_overrun(const Selector *s, const Storage *storage, int64_t bytes, bool writes) {
    for (int i = storage->index + 1; i < s->kernel->storages.count; i++) {
        const Storage *next = s->kernel->storages.items[i];
        if (next->position == POSITION_NONE && next->address - storage->address < bytes)
            note_touch(s->m, s->declared[i].buffer, writes);
    }
}
