// isa.def, laid out for reading.
#include "tools/manual/manual.h"

#include "compiler/isa/isa.h"

#include <inttypes.h>

static void print_operand(FILE *out, const NpuOperandInfo *info) {
    fprintf(out, "`%s`", info->name);
    if (npu_is_address(info))
        fprintf(out, " in %s", npu_memories[npu_operand_memory(info)].title);
    else if (info->kind == NPU_OPERAND_INTEGERS)
        fputs("...", out);
    else if (info->words)
        for (int i = 0; info->words[i]; i++)
            fprintf(out, "%s%s", i ? "/" : " ", info->words[i]);
    else if (info->min == info->max)
        fprintf(out, " = %" PRId64, info->max);
    else if (info->max < INT64_MAX)
        fprintf(out, " %s %" PRId64 "%s%s", info->min == 1 ? "from 1 to" : "≤", info->max,
                *info->unit ? " " : "", info->unit);
}

static void print_form(FILE *out, NpuOp first) {
    const NpuOpInfo *form = &npu_op_table[first];
    fputs("\nOperands: ", out);
    for (int i = 0; form->operands[i].kind != NPU_OPERAND_END; i++) {
        fputs(i ? ", " : "", out);
        print_operand(out, &form->operands[i]);
    }
    fputs(form->operands[0].kind == NPU_OPERAND_END ? "none." : ".", out);
    fputs("\n\n| Instruction | Pipe | Types | Meaning |\n|---|---|---|---|\n", out);
    for (NpuOp op = first; op < (NpuOp)NPU_OP_COUNT; op++) {
        const NpuOpInfo *info = &npu_op_table[op];
        if (info->form != form->form)
            continue;
        fprintf(out, "| `%s` | %s |", info->name, npu_pipe_names[info->pipe]);
        for (Type type = 0; type < TYPE_NONE && op != NPU_VCONV; type++)
            if (npu_supports(op, type) && __builtin_popcount(info->types) > 1)
                fprintf(out, " %s", type_name(type));
        fprintf(out, " | %s |\n", info->summary);
    }
}

static void print_conversions(FILE *out) {
    fputs(
        "\n## Conversions\n\nThe last letter rounds: `r` or none to nearest with ties to even, `a` "
        "with ties away from zero, `f` down,\n`c` up, `z` toward zero, `o` to odd. Integers "
        "saturate, and NaN gives 0. From f32 to f32 makes a\nnumber whole.\n\n",
        out);
    for (Type from = 0; from < TYPE_NONE; from++) {
        for (Type to = 0; to < TYPE_NONE; to++) {
            int count = 0;
            for (NpuRounding rounding = 0; rounding < NPU_ROUNDING_COUNT; rounding++) {
                NpuOpcode opcode = {NPU_VCONV, to, from, rounding};
                if (npu_is_legal(opcode))
                    fprintf(out, "%s`%s`", count++ ? ", " : "- ", npu_mnemonic(opcode).text);
            }
            fputs(count ? "\n" : "", out);
        }
    }
}

void print_instructions_page(Context *context, FILE *out) {
    (void)context;
    fputs(
        "# A2 instructions\n\n`tilec help instructions` prints this page, and "
        "[assembly.md](assembly.md) explains the notation. An\ninstruction that lists types takes "
        "one as a suffix, and a `result` is written `%name =` before it.\n",
        out);
    static const char *const headings[NPU_OP_COUNT] = {[0] = "Moves",
                                                       [NPU_VADD] = "The vector unit",
                                                       [NPU_ND2NZ_B8] = "The cube",
                                                       [NPU_SET_MASK_NORM] = "The scalar unit"};
    bool seen[NPU_OP_COUNT] = {0};
    for (NpuOp op = 0; op < (NpuOp)NPU_OP_COUNT; op++) {
        if (headings[op])
            fprintf(out, "\n## %s\n", headings[op]);
        if (!seen[npu_op_table[op].form])
            print_form(out, op);
        seen[npu_op_table[op].form] = true;
    }
    print_conversions(out);
}
