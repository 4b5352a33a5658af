#include "tools/sim/assembler/statement.h"

#include "compiler/base/diagnostic.h"
#include "tools/sim/assembler/mnemonics.h"
#include "tools/sim/instructions/placement.h"

#include <string.h>

enum {
    MAX_UNDEFINED = 20 // that are reported
};

static Arena *arena_of(const Statements *statements) {
    return statements->kernel->arena;
}

static Mention *mention(Statements *statements, Mentions *mentions, int index, const char *name,
                        Span span) {
    if (index == mentions->count)
        LIST_PUSH(arena_of(statements), mentions,
                  ((Mention){.name = name, .first_use = span, .kind = statements->kind}));
    return &mentions->items[index];
}

static const NpuRegister *use_register(Statements *statements, const char *name, Span span,
                                       Type type) {
    const NpuRegister *reg = npu_find_register(statements->kernel, name);
    if (!reg)
        reg = npu_add_register(statements->kernel, name, type);
    mention(statements, &statements->registers, reg->index, reg->name, span);
    if (reg->is_float != type_is(type, KIND_FLOAT))
        scan_error(statements->scanner, span, "%%%s holds %s, but this is %s", name,
                   reg->is_float ? "floats" : "integers", reg->is_float ? "an integer" : "a float");
    return reg;
}

// What follows a percent sign.
static const NpuRegister *read_register(Statements *statements, Type type) {
    Scanner *scanner = statements->scanner;
    uint32_t begin = scanner->last.begin;
    const char *name = scan_name(scanner, "a register's name");
    return scanner->failed ? NULL
                           : use_register(statements, name, scan_span_from(scanner, begin), type);
}

static const NpuLabel *use_label(Statements *statements, const char *name) {
    const NpuLabel *label = npu_find_label(statements->kernel, name);
    if (!label)
        label = npu_add_label(statements->kernel, name);
    Span span = statements->scanner->last;
    if (mention(statements, &statements->labels, label->index, label->name, span)->kind !=
        statements->kind)
        scan_error(statements->scanner, span, "the label '%s' belongs to the vector cores' program",
                   name);
    return label;
}

static const char *region_kind(Statements *statements, NpuMemory memory) {
    if (memory > NPU_MEMORY_UB)
        return arena_printf(arena_of(statements), "buffer in %s", npu_memories[memory].title);
    return memory == NPU_MEMORY_GM ? "tensor" : "buffer";
}

static const NpuRegion *read_base(Statements *statements, NpuMemory memory) {
    Scanner *scanner = statements->scanner;
    const NpuKernel *kernel = statements->kernel;
    const char *name = scan_name(scanner, memory == NPU_MEMORY_GM ? "a tensor" : "a buffer");
    const NpuRegion *base = npu_find_region(kernel, name);
    if (base && base->memory != memory)
        scan_error(scanner, scanner->last, "'%s' is a %s, but a %s belongs here", name,
                   region_kind(statements, base->memory), region_kind(statements, memory));
    if (base)
        return base;
    Spelling spelling = {.wanted = name};
    for (int i = 0; i < kernel->regions.count; i++)
        if (kernel->regions.items[i]->memory == memory)
            spelling_offer(&spelling, kernel->regions.items[i]->name);
    scan_error(scanner, scanner->last, "unknown %s '%s'%s", region_kind(statements, memory), name,
               spelling_hint(scanner->context, &spelling));
    return NULL;
}

static NpuOperand read_address(Statements *statements, NpuMemory memory) {
    Scanner *scanner = statements->scanner;
    NpuOperand address = {0};
    bool more = true;
    if (memory == NPU_MEMORY_GM || scan_at_name(scanner)) {
        address.base = read_base(statements, memory);
        more = scan_accept(scanner, '+');
    }
    if (more && scan_accept(scanner, '%')) {
        address.reg = read_register(statements, TYPE_I64);
        more = scan_accept(scanner, '+');
    }
    if (more)
        address.constant.i = scan_integer(scanner, "an offset", INT64_MIN, INT64_MAX);
    else if (scan_accept(scanner, '-'))
        address.constant.i = -scan_integer(scanner, "an offset", 0, INT64_MAX);
    return address;
}

static NpuOperand read_word(Statements *statements, const NpuOperandInfo *info) {
    for (int i = 0; info->words[i]; i++)
        if (scan_accept_word(statements->scanner, info->words[i]))
            return npu_int(i);
    const char *choices = "one of";
    for (int i = 0; info->words[i]; i++)
        choices = arena_printf(arena_of(statements), "%s %s", choices, info->words[i]);
    scan_expected(statements->scanner, choices);
    return npu_int(0);
}

static NpuOperand read_operand(Statements *statements, NpuOpcode opcode,
                               const NpuOperandInfo *info) {
    Scanner *scanner = statements->scanner;
    const char *name = scan_name_before(scanner, '=');
    if (name && strcmp(name, info->name) != 0)
        scan_error(scanner, scanner->last, "this operand is '%s', not '%s'", info->name, name);
    Type type = npu_operand_type(opcode, info);
    if (npu_is_address(info))
        return read_address(statements, npu_operand_memory(info));
    switch (info->kind) {
    case NPU_OPERAND_WORD:
        return read_word(statements, info);
    case NPU_OPERAND_TEXT:
        return npu_text(scan_text(scanner));
    case NPU_OPERAND_LABEL:
        name = scan_name(scanner, "a label");
        return npu_target(scanner->failed ? NULL : use_label(statements, name));
    default:
        if (scan_accept(scanner, '%'))
            return npu_reg(read_register(statements, type));
        if (type != TYPE_I64 || scan_at_name(scanner))
            return (NpuOperand){.constant = scan_constant(scanner, type)};
        return npu_int(scan_integer(scanner, info->name, info->min, info->max));
    }
}

static void report_operand_count(Statements *statements, NpuOp op, int first, uint32_t begin) {
    const char *names = "";
    const NpuOperandInfo *info = &npu_op_table[op].operands[first];
    for (; info->kind != NPU_OPERAND_END; info++)
        names = arena_printf(arena_of(statements), "%s%s%s", names, *names ? ", " : "", info->name);
    scan_error(statements->scanner, scan_span_from(statements->scanner, begin), "%s takes %s",
               npu_op_table[op].name, *names ? names : "no operands");
}

// Returns how many there are, `first` of them being read already.
static int read_operands(Statements *statements, NpuOpcode opcode, NpuOperand *operands,
                         int first) {
    Scanner *scanner = statements->scanner;
    uint32_t begin = scanner->last.begin;
    int count = first;
    while (scan_peek(scanner)) {
        if (count > first)
            scan_expect(scanner, ',');
        const NpuOperandInfo *info = npu_operand_info(opcode.op, count);
        if (info)
            operands[count++] = read_operand(statements, opcode, info);
        else
            report_operand_count(statements, opcode.op, first, begin);
    }
    if (count < npu_operand_count(opcode.op))
        report_operand_count(statements, opcode.op, first, begin);
    return count;
}

// The values that a trap's message takes, or -1 if it has a stray percent sign.
static int placeholder_count(const char *format) {
    int count = 0;
    for (const char *c = strchr(format, '%'); c; c = strchr(c + 2, '%')) {
        if (c[1] != 'd' && c[1] != '%')
            return -1;
        count += c[1] == 'd';
    }
    return count;
}

// What is wrong with operands that are each in order by themselves, or null.
static const char *combination_error(NpuCoreKind kind, const NpuInstruction *instruction) {
    NpuOp op = instruction->opcode.op;
    const NpuOperand *operands = instruction->operands;
    int fixed = npu_operand_count(op);
    int further = instruction->operand_count - fixed;
    if ((op == NPU_TRAP || op == NPU_TRAP_UNLESS) &&
        placeholder_count(operands[fixed - 1].text) != further)
        return "a message needs one %d for each value, and %% for a percent sign";
    if (op == NPU_PRINT_TILE && further > TILE_MAX_RANK)
        return "this tile has more axes than a tensor can";
    return sim_placement_error(kind, op, fixed > 0 ? operands[0].constant.i : 0,
                               fixed > 1 ? operands[1].constant.i : 0);
}

static void append(Statements *statements, NpuInstruction *instruction, uint32_t begin) {
    instruction->span = scan_span_from(statements->scanner, begin);
    const char *error = combination_error(statements->kind, instruction);
    if (error)
        scan_error(statements->scanner, instruction->span, "%s", error);
    NpuKernel *kernel = statements->kernel;
    NpuCode *code = statements->kind == NPU_CUBE_CORE ? &kernel->cube_code : &kernel->code;
    LIST_PUSH(arena_of(statements), code, instruction);
}

static void read_instruction(Statements *statements, NpuPlace place) {
    Scanner *scanner = statements->scanner;
    uint32_t begin = scanner->at;
    const char *result = NULL;
    Span result_span = {0};
    if (scan_accept(scanner, '%')) {
        result = scan_name(scanner, "a register's name");
        result_span = scan_span_from(scanner, begin);
        scan_expect(scanner, '=');
    }
    const NpuOpcode *opcode = mnemonics_read(statements->mnemonics, scanner);
    if (!opcode)
        return;
    NpuOperand operands[NPU_MAX_OPERANDS] = {0};
    const NpuOperandInfo *first = npu_op_table[opcode->op].operands;
    if (npu_has_result(opcode->op) != (result != NULL))
        scan_error(scanner, scanner->last,
                   result ? "%s gives no result" : "write '%%name = %s' to take its result",
                   npu_mnemonic(*opcode).text);
    if (result) {
        const NpuRegister *reg =
            use_register(statements, result, result_span, npu_operand_type(*opcode, first));
        statements->registers.items[reg->index].defined = true;
        operands[0] = npu_reg(reg);
    }
    int count = read_operands(statements, *opcode, operands, result != NULL);
    if (!scanner->failed)
        append(statements, npu_instruction(arena_of(statements), place, *opcode, operands, count),
               begin);
}

void statements_read(Statements *statements, NpuPlace place) {
    Scanner *scanner = statements->scanner;
    const char *name = scan_name_before(scanner, ':');
    if (name) {
        NpuOperand target = npu_target(use_label(statements, name));
        Mention *label = &statements->labels.items[target.label->index];
        if (label->defined)
            scan_error(scanner, scanner->last, "the label '%s' is defined twice", name);
        label->defined = true;
        NpuOpcode opcode = npu_opcode(NPU_LABEL, TYPE_NONE);
        append(statements, npu_instruction(arena_of(statements), place, opcode, &target, 1),
               scanner->last.begin);
    }
    if (scan_peek(scanner))
        read_instruction(statements, place);
}

Statements statements_begin(Scanner *scanner, const Table *mnemonics, NpuKernel *kernel) {
    Statements statements = {.scanner = scanner, .mnemonics = mnemonics, .kernel = kernel};
    for (int i = 0; i < kernel->registers.count; i++)
        LIST_PUSH(kernel->arena, &statements.registers,
                  ((Mention){.name = kernel->registers.items[i]->name, .defined = true}));
    return statements;
}

static void report_undefined(Context *context, const Mentions *mentions, const char *complaint) {
    int reported = 0;
    for (int i = 0; i < mentions->count && reported < MAX_UNDEFINED; i++) {
        const Mention *missing = &mentions->items[i];
        if (missing->defined)
            continue;
        Spelling spelling = {.wanted = missing->name};
        for (int other = 0; other < mentions->count; other++)
            if (mentions->items[other].defined)
                spelling_offer(&spelling, mentions->items[other].name);
        diag_error(context, missing->first_use, "%s '%s'%s", complaint, missing->name,
                   spelling_hint(context, &spelling));
        reported++;
    }
}

void statements_end(const Statements *statements) {
    Context *context = statements->scanner->context;
    report_undefined(context, &statements->registers, "nothing sets the register");
    report_undefined(context, &statements->labels, "there is no label");
}
