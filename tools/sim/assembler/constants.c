#include "tools/sim/assembler/constants.h"

#include "compiler/base/diagnostic.h"
#include "tools/sim/instructions/cube.h"
#include "tools/sim/instructions/execute.h"

#include <inttypes.h>

enum {
    MAX_ERRORS = 20
};

// What an address in a core must be a multiple of, whatever the other operands are.
static int least_alignment(NpuOpcode opcode, const NpuOperandInfo *info) {
    NpuForm form = npu_op_table[opcode.op].form;
    if (form == NPU_FORM_QUEUE_CALL)
        return 1;
    if (form == NPU_FORM_STORE_MATRIX)
        return CUBE_RESULT_ROW_BYTES;
    bool by_element = form == NPU_FORM_LOAD_UB || form == NPU_FORM_STORE_UB ||
                      form == NPU_FORM_PRINT_TILE ||
                      (form == NPU_FORM_GATHER && info->role == NPU_ROLE_SRC1) ||
                      (is_reduction(opcode.op) && info->role == NPU_ROLE_DST);
    return by_element ? type_bytes(opcode.type) : npu_memories[npu_operand_memory(info)].alignment;
}

static bool is_constant_zero(const NpuInstruction *instruction, NpuRole role) {
    int index = npu_operand_index(instruction->opcode.op, role);
    return index >= 0 && !instruction->operands[index].reg &&
           instruction->operands[index].constant.i == 0;
}

static bool is_unused(const NpuInstruction *instruction, const NpuOperandInfo *info) {
    NpuOp op = instruction->opcode.op;
    if (op == NPU_VREDUCEV2 && info->role == NPU_ROLE_SRC1 &&
        !is_constant_zero(instruction, NPU_ROLE_MODE))
        return true;
    // In count mode, a repeat of 0 does not make a vector instruction idle.
    return is_constant_zero(instruction, NPU_ROLE_LENGTH) ||
           (npu_op_table[op].mask != NPU_MASK_LANES &&
            is_constant_zero(instruction, NPU_ROLE_REPEAT));
}

static void check_address(Context *context, const NpuInstruction *instruction, int index) {
    const NpuOperandInfo *info = npu_operand_info(instruction->opcode.op, index);
    const NpuOperand *operand = &instruction->operands[index];
    if (!npu_is_address(info) || info->kind == NPU_OPERAND_GM || operand->reg ||
        is_unused(instruction, info))
        return;
    const NpuMemoryInfo *memory = &npu_memories[npu_operand_memory(info)];
    int64_t address = (int64_t)((uint64_t)operand->constant.i +
                                (uint64_t)(operand->base ? operand->base->address : 0));
    int alignment = least_alignment(instruction->opcode, info);
    if (address < 0 || address >= memory->bytes)
        diag_error(context, instruction->span,
                   "%s is at byte %" PRId64 ", outside %s, which has %d", info->name, address,
                   memory->title, memory->bytes);
    else if (address % alignment)
        diag_error(context, instruction->span,
                   "%s is at byte %" PRId64 " of %s, which is not a multiple of %d", info->name,
                   address, memory->title, alignment);
}

static void check_kernel(Context *context, const NpuKernel *kernel, int most_errors) {
    for (int i = 0; i < kernel->regions.count && context->error_count < most_errors; i++) {
        const NpuRegion *region = kernel->regions.items[i];
        const NpuMemoryInfo *memory = &npu_memories[region->memory];
        if (region->address % memory->alignment)
            diag_error(context, region->span,
                       "'%s' is at byte %" PRId64 ", but a buffer in %s starts at a multiple of %d",
                       region->name, region->address, memory->title, memory->alignment);
    }
    for (NpuCoreKind kind = 0; kind < NPU_CORE_KINDS; kind++) {
        const NpuCode *code = npu_code_of(kernel, kind);
        for (int i = 0; i < code->count && context->error_count < most_errors; i++)
            for (int index = 0; index < code->items[i]->operand_count; index++)
                check_address(context, code->items[i], index);
    }
}

bool constants_check(Context *context, const NpuProgram *program) {
    int before = context->error_count;
    for (int i = 0; i < program->kernels.count; i++)
        check_kernel(context, program->kernels.items[i], before + MAX_ERRORS);
    return context->error_count == before;
}
