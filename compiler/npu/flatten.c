#include "compiler/npu/flatten.h"

#include "compiler/ir/ir.h"

#include <string.h>

typedef struct {
    NpuKernel *kernel;
    NpuCode *code;
    Span span;
    NpuPlace place; // of `span`
} Flattener;

static void append(Flattener *f, NpuOpcode opcode, const NpuOperand *operands, int count) {
    Arena *arena = f->kernel->arena;
    LIST_PUSH(arena, f->code, npu_instruction(arena, f->place, opcode, operands, count));
}

static void append_label(Flattener *f, NpuOp op, const NpuLabel *label) {
    append(f, npu_opcode(op, TYPE_NONE), (NpuOperand[]){npu_target(label)}, 1);
}

static NpuOperand number_operand(const Flattener *f, Number *number) {
    if (number->is_constant)
        return (NpuOperand){.constant = number->constant};
    if (!number->reg)
        number->reg =
            npu_add_register(f->kernel, number->name, number->is_float ? TYPE_F32 : TYPE_I64);
    return npu_reg(number->reg);
}

static void append_instruction(Flattener *f, const Node *node) {
    NpuOperand operands[NPU_MAX_OPERANDS];
    for (int i = 0; i < node->operand_count; i++) {
        const Operand *operand = &node->operands[i];
        operands[i] = operand->text ? npu_text(operand->text) : number_operand(f, operand->number);
        if (!operand->buffer)
            continue;
        if (npu_operand_info(node->opcode.op, i)->kind == NPU_OPERAND_VALUE)
            operands[i].constant.i += operand->buffer->address;
        else
            operands[i].base =
                (operand->buffer->queue ? operand->buffer->queue : operand->buffer)->region;
    }
    append(f, node->opcode, operands, node->operand_count);
}

static void append_branch(Flattener *f, NpuOp op, Number *condition, const NpuLabel *label) {
    NpuOperand operands[] = {number_operand(f, condition), npu_target(label)};
    append(f, npu_opcode(op, TYPE_NONE), operands, COUNT_OF(operands));
}

static void append_sequence(Flattener *f, const NodeSequence *sequence);

static void append_if(Flattener *f, const Node *node) {
    bool inverted = !node->body.first;
    const NodeSequence *taken = inverted ? &node->otherwise : &node->body;
    bool has_else = !inverted && node->otherwise.first;
    if (!has_else && taken->first && taken->first->kind == NODE_BREAK) {
        append_branch(f, inverted ? NPU_JUMP_UNLESS : NPU_JUMP_IF, node->condition,
                      taken->first->target->exit);
        return;
    }
    const NpuLabel *skip = npu_add_label(f->kernel, has_else ? "else" : "skip");
    append_branch(f, inverted ? NPU_JUMP_IF : NPU_JUMP_UNLESS, node->condition, skip);
    append_sequence(f, taken);
    if (has_else) {
        const NpuLabel *end = npu_add_label(f->kernel, "end_if");
        append_label(f, NPU_JUMP, end);
        append_label(f, NPU_LABEL, skip);
        append_sequence(f, &node->otherwise);
        skip = end;
    }
    append_label(f, NPU_LABEL, skip);
}

static void append_breakable(Flattener *f, Node *node) {
    const NpuLabel *head = node->kind == NODE_LOOP ? npu_add_label(f->kernel, "loop") : NULL;
    node->exit = npu_add_label(f->kernel, "done");
    if (head)
        append_label(f, NPU_LABEL, head);
    append_sequence(f, &node->body);
    if (head)
        append_label(f, NPU_JUMP, head);
    append_label(f, NPU_LABEL, node->exit);
}

static void append_sequence(Flattener *f, const NodeSequence *sequence) {
    FOR_EACH_NODE (node, sequence) {
        if (node->span.source != f->span.source || node->span.begin != f->span.begin) {
            f->span = node->span;
            f->place = npu_place(f->kernel->arena, node->span);
        }
        switch (node->kind) {
        case NODE_INSTRUCTION:
            append_instruction(f, node);
            break;
        case NODE_STEP:
            append_sequence(f, &node->body);
            break;
        case NODE_IF:
            append_if(f, node);
            break;
        case NODE_LOOP:
        case NODE_BLOCK:
            append_breakable(f, node);
            break;
        case NODE_BREAK:
            append_label(f, NPU_JUMP, node->target->exit);
            return;
        case NODE_NEXT_TRIP:
        case NODE_AFTER_LOOP:
            break;
        }
    }
}

// The assembly gives a workspace to each block, which has two vector cores.
static NpuRegion *add_workspace(NpuKernel *kernel, tile_param_spec spec) {
    bool per_core = spec.role == PARAM_CORE_WORKSPACE;
    if (per_core) {
        tile_axis_spec *axes = ARENA_ARRAY(kernel->arena, tile_axis_spec, spec.rank + 1);
        axes[0] = (tile_axis_spec){.dim = -1, .offset = 2, .text = "2"};
        memcpy(axes + 1, spec.axes, spec.rank++ * sizeof *axes);
        spec.axes = axes;
    }
    return npu_add_workspace(kernel, &spec, per_core);
}

static void flatten_core(Machine *m, NpuKernel *kernel, NpuCode *code) {
    for (int i = 0; i < m->signature->dim_count; i++)
        m->dims[i]->reg = kernel->dims[i];
    for (int i = 0; i < m->buffers.count; i++) {
        Buffer *buffer = m->buffers.items[i];
        NpuRegion *region =
            npu_add_buffer_in(kernel, buffer->memory, buffer->name, buffer->address, buffer->bytes);
        region->place = npu_place(kernel->arena, buffer->span);
        buffer->region = region;
    }
    append_sequence(&(Flattener){.kernel = kernel, .code = code}, &m->code);
}

void flatten_machine(Machine *m, NpuProgram *program) {
    tile_signature own = *m->signature;
    while (own.param_count > 0 && role_is_workspace(own.params[own.param_count - 1].role))
        own.param_count--;
    NpuKernel *kernel = npu_add_kernel(&m->context->arena, program, &own);
    kernel->cores = m->single_core ? 1 : 0;
    for (int i = 0; i < m->signature->param_count; i++) {
        if (m->tensors[i])
            m->tensors[i]->region =
                i < own.param_count ? kernel->tensors[i] : add_workspace(kernel, own.params[i]);
        else
            m->scalars[i]->reg = kernel->scalars[i];
    }
    flatten_core(m, kernel, &kernel->code);
    if (m->cube)
        flatten_core(m->cube, kernel, &kernel->cube_code);
}
