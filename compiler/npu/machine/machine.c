#include "compiler/npu/machine/machine.h"

#include "compiler/npu/machine/number.h"

Machine *machine_new(Context *context, Arena *arena, const tile_signature *signature) {
    Machine *m = ARENA_NEW(arena, Machine);
    m->context = context;
    m->arena = arena;
    m->signature = signature;
    m->tensors = ARENA_ARRAY(arena, Buffer *, signature->param_count);
    m->scalars = ARENA_ARRAY(arena, Number *, signature->param_count);
    m->dims = ARENA_ARRAY(arena, Number *, signature->dim_count);
    m->code.open = true;
    m->at = &m->code;
    for (int i = 0; i < signature->param_count; i++) {
        const tile_param_spec *spec = &signature->params[i];
        if (spec->role == TILE_PARAM_SCALAR) {
            m->scalars[i] = variable(m, type_named(spec->type_name));
        } else {
            m->tensors[i] = ARENA_NEW(arena, Buffer);
            *m->tensors[i] = (Buffer){.name = spec->name, .param = i, .live = true};
        }
    }
    for (int i = 0; i < signature->dim_count; i++) {
        m->dims[i] = variable(m, TYPE_I64);
        m->dims[i]->low = 0;
    }
    return m;
}

Buffer *machine_buffer(Machine *m, int64_t bytes) {
    Buffer *buffer = ARENA_NEW(m->arena, Buffer);
    *buffer = (Buffer){.name = m->name,
                       .span = m->span,
                       .memory = NPU_MEMORY_UB,
                       .param = -1,
                       .bytes = bytes,
                       .loop_depth = m->loop_depth};
    LIST_PUSH(m->arena, &m->buffers, buffer);
    return buffer;
}

static Node *node_new(Machine *m, NodeKind kind, Span span) {
    Node *node = ARENA_NEW(m->arena, Node);
    node->kind = kind;
    node->span = span;
    node->body.owner = node->otherwise.owner = node;
    return node;
}

Node *node_instruction(Machine *m, Span span, NpuOpcode opcode, const Operand *operands,
                       int count) {
    Node *node = node_new(m, NODE_INSTRUCTION, span);
    node->opcode = opcode;
    node->operand_count = count;
    if (count > 0)
        node->operands = arena_copy(m->arena, operands, count, sizeof(Operand));
    return node;
}

void node_insert(NodeSequence *sequence, Node *next, Node *node) {
    node->in = sequence;
    node->next = next;
    node->previous = next ? next->previous : sequence->last;
    *(node->previous ? &node->previous->next : &sequence->first) = node;
    *(next ? &next->previous : &sequence->last) = node;
}

void node_remove(Node *node) {
    *(node->previous ? &node->previous->next : &node->in->first) = node->next;
    *(node->next ? &node->next->previous : &node->in->last) = node->previous;
}

Node *node_following(const Node *node, const Node *within) {
    if (node->body.first)
        return node->body.first;
    if (node->otherwise.first)
        return node->otherwise.first;
    while (node && node != within) {
        if (node->next)
            return node->next;
        const Node *owner = node->in->owner;
        if (owner && node->in == &owner->body && owner->otherwise.first)
            return owner->otherwise.first;
        node = owner;
    }
    return NULL;
}

Number *node_result(const Node *node) {
    bool assigns = node->kind == NODE_INSTRUCTION && npu_has_result(node->opcode.op);
    return assigns ? node->operands[0].number : NULL;
}

static int number_sequence(const NodeSequence *sequence, int position) {
    FOR_EACH_NODE (node, sequence) {
        node->position = ++position;
        position = number_sequence(&node->otherwise, number_sequence(&node->body, position));
        node->end = position;
    }
    return position;
}

void machine_number(Machine *m) {
    number_sequence(&m->code, 0);
}

void note_touch(Machine *m, Buffer *buffer, bool writes) {
    Node *step = m->step;
    for (int i = 0; i < step->touches.count; i++)
        if (step->touches.items[i].buffer == buffer && step->touches.items[i].writes == writes)
            return;
    LIST_PUSH(m->arena, &step->touches, ((Touch){.buffer = buffer, .writes = writes}));
}

void emit_npu(Machine *m, NpuOpcode opcode, const Operand *operands, int count) {
    bool in_step = false;
    for (int i = 0; i < count; i++) {
        const NpuOperandInfo *info = npu_operand_info(opcode.op, i);
        if (!npu_is_address(info))
            continue;
        if (!in_step)
            begin_step(m);
        in_step = true;
        m->step->pipe = npu_op_table[opcode.op].pipe;
        note_touch(m, operands[i].buffer, info->role == NPU_ROLE_DST);
    }
    node_insert(m->at, NULL, node_instruction(m, m->span, opcode, operands, count));
    if (in_step)
        end_step(m);
}

void emit_roles(Machine *m, NpuOpcode opcode, const Roles *roles) {
    Operand operands[NPU_MAX_OPERANDS];
    int count = npu_operand_count(opcode.op);
    for (int i = 0; i < count; i++) {
        const NpuOperandInfo *info = npu_operand_info(opcode.op, i);
        operands[i] = roles->of[info->role];
        if (!operands[i].number)
            operands[i].number = constant(m, info->min);
    }
    emit_npu(m, opcode, operands, count);
}

void emit_barrier(Machine *m, NpuPipe pipe) {
    emit_npu(m, npu_opcode(NPU_PIPE_BARRIER, TYPE_NONE), &(Operand){.number = constant(m, pipe)},
             1);
}

void emit_flag(Machine *m, NpuOp op, NpuPipe from, NpuPipe to, Number *id) {
    Operand operands[] = {
        {.number = constant(m, from)}, {.number = constant(m, to)}, {.number = id}};
    emit_npu(m, npu_opcode(op, TYPE_NONE), operands, COUNT_OF(operands));
}

void emit_marker(Machine *m, NodeKind kind, const Trip *trip) {
    Node *node = node_new(m, kind, m->span);
    node->trip = trip;
    node_insert(m->at, NULL, node);
}

static void enter(Machine *m, NodeSequence *sequence) {
    sequence->outer = m->at;
    sequence->depth = m->at->depth + 1;
    sequence->open = true;
    m->at = sequence;
}

static Node *leave(Machine *m) {
    Node *node = m->at->owner;
    m->at->open = false;
    m->at = m->at->outer;
    return node;
}

// A construct joins its sequence only when it ends, so scalars hoisted meanwhile come before it.
static Node *begin_construct(Machine *m, NodeKind kind) {
    Node *node = node_new(m, kind, m->span);
    enter(m, &node->body);
    return node;
}

void begin_step(Machine *m) {
    if (m->step_depth++ > 0)
        return;
    m->step = begin_construct(m, NODE_STEP);
    m->step->trip = m->trip;
}

void end_step(Machine *m) {
    if (--m->step_depth > 0)
        return;
    m->step = NULL;
    end_construct(m);
}

Node *begin_if(Machine *m, Number *condition) {
    Node *node = begin_construct(m, NODE_IF);
    node->condition = condition;
    return node;
}

Node *begin_repeating(Machine *m) {
    m->loop_depth++;
    return begin_construct(m, NODE_LOOP);
}

Node *begin_block(Machine *m) {
    return begin_construct(m, NODE_BLOCK);
}

void begin_else(Machine *m) {
    enter(m, &leave(m)->otherwise);
}

static void splice(Machine *m, const NodeSequence *sequence) {
    for (Node *node = sequence->first, *next; node; node = next) {
        next = node->next;
        node_insert(m->at, NULL, node);
    }
}

void end_construct(Machine *m) {
    Node *node = leave(m);
    if (node->kind == NODE_LOOP)
        m->loop_depth--;
    if (node->kind == NODE_IF && node->condition->is_constant)
        splice(m, node->condition->constant.i ? &node->body : &node->otherwise);
    else if (node->kind == NODE_BLOCK && !node->is_target)
        splice(m, &node->body);
    else
        node_insert(m->at, NULL, node);
}

void emit_break(Machine *m, Node *target) {
    Node *node = node_new(m, NODE_BREAK, m->span);
    node->target = target;
    target->is_target = true;
    node_insert(m->at, NULL, node);
}

void break_unless(Machine *m, Number *condition, Node *target) {
    begin_if(m, condition);
    begin_else(m);
    emit_break(m, target);
    end_construct(m);
}
