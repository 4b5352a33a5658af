// The vector instructions. Their names, types, operands and ranges all come from isa.def.
#include "compiler/check/queue/instructions.h"
#include "compiler/ir/prove.h"

#include <string.h>

// The parameters that come before the count, and which site each address is.
typedef struct {
    const char *leading[SITE_COUNT];
    const char *sites[SITE_COUNT];
    const char *option;
} Syntax;

#define ONE_SOURCE(third, option)                                                                  \
    { {"dst", "src", third}, {"dst", "src"}, option }

static const Syntax syntaxes[] = {
    [NPU_FORM_BINARY] = {{"dst", "src0", "src1"}, {"dst", "src0", "src1"}, NULL},
    [NPU_FORM_SELECT] = {{"dst", "bits", "src0", "src1"}, {"dst", "src0", "src1", "bits"}, NULL},
    [NPU_FORM_UNARY] = ONE_SOURCE(NULL, NULL),
    [NPU_FORM_COPY] = ONE_SOURCE(NULL, NULL),
    [NPU_FORM_WITH_SCALAR] = ONE_SOURCE("scalar", NULL),
    [NPU_FORM_SHIFT_LEFT] = ONE_SOURCE("distance", NULL),
    [NPU_FORM_SHIFT_RIGHT] = ONE_SOURCE("distance", "round"),
    [NPU_FORM_DUPLICATE] = {{"dst", "scalar"}, {"dst"}, NULL},
    [NPU_FORM_REDUCE] = ONE_SOURCE(NULL, NULL),
    [NPU_FORM_REDUCE_SUM] = ONE_SOURCE(NULL, NULL),
    [NPU_FORM_REDUCE_EXTREME] = ONE_SOURCE(NULL, "order"),
    [NPU_FORM_BROADCAST] = ONE_SOURCE(NULL, NULL),
    [NPU_FORM_GATHER] = {{"dst", "src", "offsets"}, {"dst", "offsets", "src"}, NULL},
    [NPU_FORM_TRANSPOSE] = ONE_SOURCE(NULL, NULL),
};

static const struct {
    const char *name;
    NpuOp op;
} aliases[] = {
    {"duplicate", NPU_VECTOR_DUP}, {"vcast", NPU_VCONV},      {"vlog", NPU_VLN},
    {"vselect", NPU_VSEL},         {"vbroadcast", NPU_VBRCB},
};

static const Syntax *syntax_of(NpuOp op) {
    NpuForm form = npu_op_table[op].form;
    bool is_known = (int)form < COUNT_OF(syntaxes) && syntaxes[form].leading[0];
    return is_known && op != NPU_VCONV_DEQ ? &syntaxes[form] : NULL;
}

// Null if the instruction has no such stride, or ignores it.
static const char *stride_name(Arena *arena, NpuOp op, NpuRole role) {
    int site = (int)(role - NPU_ROLE_DST_BLOCK) % 3;
    if (npu_operand_index(op, role) < 0 || (site == SITE_DST && intrinsic_compares(op)))
        return NULL;
    return arena_printf(arena, "%s_%s_stride", syntax_of(op)->sites[site],
                        role < NPU_ROLE_DST_REPEAT ? "block" : "repeat");
}

static bool read_sites(Checker *c, const Call *call, Intrinsic *vector) {
    const Syntax *syntax = syntax_of(call->builtin->instruction);
    bool fine = true;
    for (int site = 0; site < SITE_COUNT && syntax->sites[site]; site++) {
        Item item = call_argument(call, syntax->sites[site]);
        bool is_scalar = !item_shape(item) || item_shape(item)->rank == 0;
        if (site == SITE_SRC1 && call->builtin->instruction == NPU_VSEL && is_scalar)
            continue;
        if (!as_site(c, call, syntax->sites[site], &vector->sites[site])) {
            fine = false;
        } else if (!vector->sites[site].memory->storage) {
            fail(c, item.span, "%s works on chip; data_copy this tensor into a buffer first",
                 call->builtin->name);
            fine = false;
        }
    }
    return fine;
}

static Type site_type(const Intrinsic *vector, int site) {
    assert(vector->sites[site].memory);
    return vector->sites[site].memory->type;
}

static bool read_conversion(Checker *c, const Call *call, Intrinsic *vector) {
    const char *words[NPU_ROUND_PLAIN] = {[NPU_ROUND_ODD] = "odd"};
    memcpy(words, rounding_names, sizeof rounding_names);
    Item mode = call_argument(call, "mode");
    int rounding = mode.kind == ITEM_NONE
                       ? NPU_ROUND_RINT
                       : as_word(c, mode, "rounding mode", words, COUNT_OF(words));
    if (rounding < 0)
        return false;
    Type to = site_type(vector, SITE_DST);
    Type from = site_type(vector, SITE_SRC0);
    vector->opcode = npu_conversion(NPU_VCONV, to, from, rounding);
    if (!npu_is_legal(vector->opcode))
        fail(c, call->span,
             "the A2 has no instruction that converts %s to %s with %s; assign %s(src) to the "
             "buffer, and the compiler takes several steps",
             type_name(from), type_name(to), words[rounding], type_name(to));
    return npu_is_legal(vector->opcode);
}

static bool fail_type(Checker *c, const Call *call, Type given) {
    const char *types = "";
    for (Type type = 0; type < TYPE_NONE; type++)
        if (npu_supports(call->builtin->instruction, type))
            types = arena_printf(c->arena, "%s%s%s", types, *types ? ", " : "", type_name(type));
    fail(c, call->span, "on the A2, %s takes %s, not %s", call->builtin->name, types,
         type_name(given));
    return false;
}

static bool read_types(Checker *c, const Call *call, Intrinsic *vector) {
    NpuOp op = call->builtin->instruction;
    if (op == NPU_VCONV)
        return read_conversion(c, call, vector);
    Type type = site_type(vector, intrinsic_compares(op) ? SITE_SRC0 : SITE_DST);
    if (!npu_supports(op, type))
        return fail_type(c, call, type);
    vector->opcode = npu_opcode(op, type);
    for (int site = 0; site < SITE_COUNT; site++) {
        const Value *memory = vector->sites[site].memory;
        Type wanted = site == SITE_BITS || (site == SITE_DST && intrinsic_compares(op)) ? TYPE_U8
                      : site == SITE_SRC0 && op == NPU_VGATHER                          ? TYPE_U32
                                                                                        : type;
        if (memory && memory->type != wanted) {
            const char *name = syntax_of(op)->sites[site];
            fail(c, call_argument(call, name).span, "'%s' of %s must be %s, not %s", name,
                 call->builtin->name, type_name(wanted), type_name(memory->type));
            return false;
        }
    }
    return true;
}

static bool read_bits(Checker *c, Item mask, Intrinsic *vector) {
    int lanes = intrinsic_lanes(vector);
    int64_t words[2] = {0};
    for (int i = 0; i < mask.count && i < 2; i++)
        if (!as_constant(c, mask.items[i], "a word of a bit mask", &words[i]))
            return false;
    bool is_too_wide = (lanes <= 64 && words[1]) || (lanes < 64 && (uint64_t)words[0] >> lanes);
    if (mask.count > 2 || is_too_wide) {
        fail(c, mask.span, "a repeat has %d lanes here, and this mask has bits beyond them", lanes);
        return false;
    }
    vector->lanes = LANES_BITS;
    for (int i = 0; i < 2; i++)
        vector->mask[i] = ir_int(c->b, words[i]);
    return true;
}

// An instruction that ignores the mask takes whole repeats, as many as the count fills.
static bool read_count(Checker *c, const Call *call, Intrinsic *vector) {
    NpuOp op = vector->opcode.op;
    bool in_repeats = npu_op_table[op].mask == NPU_MASK_WHOLE;
    int unit = op == NPU_VBRCB ? NPU_REPEAT_BLOCKS : intrinsic_lanes(vector);
    int64_t most = in_repeats ? npu_operand_max(op, NPU_ROLE_REPEAT) * unit : NPU_UB_BYTES;
    Value *count = as_operand(c, call, "count", 0, most, NULL);
    if (count && in_repeats) {
        warn_of_dropped(c, call, count, unit, "");
        vector->numbers[NPU_ROLE_REPEAT] = ir_binary(c->b, OP_DIV, count, ir_int(c->b, unit));
    } else {
        vector->lanes = LANES_COUNT;
        vector->mask[0] = count;
    }
    return count != NULL;
}

static bool read_lanes(Checker *c, const Call *call, Intrinsic *vector) {
    Item mask = call_argument(call, "mask");
    bool has_repeats = mask.kind != ITEM_NONE || call_argument(call, "repeat").kind != ITEM_NONE;
    bool has_strides = false;
    for (NpuRole role = NPU_ROLE_DST_BLOCK; role < NPU_ROLE_REPEAT; role++) {
        const char *name = stride_name(c->arena, vector->opcode.op, role);
        has_strides |= name && call_argument(call, name).kind != ITEM_NONE;
    }
    bool has_count = call_argument(call, "count").kind != ITEM_NONE;
    if (has_count ? has_repeats || has_strides : !has_repeats) {
        fail(c, call->span, "%s takes either a count, or `%s` and strides", call->builtin->name,
             npu_op_table[vector->opcode.op].mask == NPU_MASK_WHOLE ? "repeat" : "mask`, `repeat");
        return false;
    }
    if (has_count)
        return read_count(c, call, vector);
    if (mask.kind == ITEM_TUPLE)
        return read_bits(c, mask, vector);
    if (mask.kind == ITEM_NONE)
        return true;
    // The hardware takes a mask that is too large for a full one.
    Value *count = as_operand(c, call, "mask", 0, NPU_REPEAT_BYTES / 2, NULL);
    if (count && prove_gap(c->b->kernel, NULL, intrinsic_lanes(vector) + 1, count))
        warn_at(c, mask.span,
                arena_printf(c->arena, "a repeat has only %d lanes here, so this mask means all",
                             intrinsic_lanes(vector)));
    vector->lanes = LANES_FIRST;
    vector->mask[0] = count ? ir_min(c->b, count, ir_int(c->b, intrinsic_lanes(vector))) : NULL;
    return count != NULL;
}

static int64_t dense_stride(const Intrinsic *vector, NpuRole role) {
    int site = (int)(role - NPU_ROLE_DST_REPEAT);
    if (site < 0 || (site == SITE_DST && intrinsic_reduces(vector->opcode.op)))
        return 1;
    Type type = site == SITE_DST ? vector->opcode.type : vector->opcode.source;
    return intrinsic_lanes(vector) / elements_in_block(type);
}

static Value *read_mode(Checker *c, const Call *call, const NpuOperandInfo *operand,
                        const Intrinsic *vector) {
    if (vector->opcode.op == NPU_VSEL)
        return ir_int(c->b,
                      vector->sites[SITE_SRC1].memory ? NPU_SELECT_TENSORS : NPU_SELECT_SCALAR);
    Item item = call_argument(call, operand->name);
    if (item.kind == ITEM_NONE)
        return ir_int(c->b, 0);
    if (!operand->words) {
        Value *truth = as_scalar(c, item, TYPE_BOOL, operand->name);
        return truth ? ir_cast(c->b, truth, TYPE_I64, ROUND_TRUNC) : NULL;
    }
    int word = as_word(c, item, operand->name, operand->words, (int)operand->max + 1);
    return word < 0 ? NULL : ir_int(c->b, word);
}

static Value *read_number(Checker *c, const Call *call, const NpuOperandInfo *operand,
                          const Intrinsic *vector) {
    NpuRole role = operand->role;
    if (operand->kind == NPU_OPERAND_VALUE)
        return as_scalar(c, call_argument(call, "scalar"), vector->opcode.type, "the scalar");
    if (role == NPU_ROLE_MODE)
        return read_mode(c, call, operand, vector);
    if (role == NPU_ROLE_SCALAR)
        return as_operand(c, call, "distance", 0, type_table[vector->opcode.type].bits,
                          ir_int(c->b, 0));
    if (role == NPU_ROLE_REPEAT)
        return as_operand(c, call, "repeat", 0, operand->max, ir_int(c->b, 1));
    const char *name = stride_name(c->arena, vector->opcode.op, role);
    Value *dense = ir_int(c->b, dense_stride(vector, role));
    // What a destination's block stride of 0 does is not defined.
    return name ? as_operand(c, call, name, role == NPU_ROLE_DST_BLOCK, operand->max, dense)
                : dense;
}

static Item apply_instruction(Checker *c, const Call *call) {
    NpuOp op = call->builtin->instruction;
    Intrinsic vector = {0};
    if (!read_sites(c, call, &vector) || !read_types(c, call, &vector))
        return POISON;
    for (const NpuOperandInfo *operand = npu_op_table[op].operands;
         operand->kind != NPU_OPERAND_END; operand++) {
        if (operand->kind == NPU_OPERAND_UB || operand->role == NPU_ROLE_NONE)
            continue;
        vector.numbers[operand->role] = read_number(c, call, operand, &vector);
        if (!vector.numbers[operand->role])
            return POISON;
    }
    if (op == NPU_VSEL && !vector.sites[SITE_SRC1].memory) {
        vector.numbers[NPU_ROLE_SCALAR] =
            as_scalar(c, call_argument(call, "src1"), vector.opcode.type, "the scalar");
        if (!vector.numbers[NPU_ROLE_SCALAR])
            return POISON;
    }
    if (op != NPU_VTRANSPOSE && !read_lanes(c, call, &vector))
        return POISON;
    return issue(c, call, &vector, syntax_of(op)->sites);
}

static const Builtin *describe_instruction(Arena *arena, const char *name, NpuOp op) {
    const Syntax *syntax = syntax_of(op);
    Builtin *builtin = ARENA_NEW(arena, Builtin);
    *builtin = (Builtin){.name = name,
                         .apply = apply_instruction,
                         .instruction = op,
                         .summary = npu_op_table[op].summary};
    const char **next = builtin->parameters;
    while (builtin->required < SITE_COUNT && syntax->leading[builtin->required])
        *next++ = syntax->leading[builtin->required++];
    builtin->addresses = builtin->required;
    if (op == NPU_VTRANSPOSE)
        return builtin;
    *next++ = "count";
    if (syntax->option || op == NPU_VCONV)
        *next++ = op == NPU_VCONV ? "mode" : syntax->option;
    builtin->positional = (int)(next - builtin->parameters);
    if (npu_op_table[op].mask != NPU_MASK_WHOLE)
        *next++ = "mask";
    *next++ = "repeat";
    for (NpuRole role = NPU_ROLE_DST_BLOCK; role < NPU_ROLE_REPEAT; role++)
        if (stride_name(arena, op, role))
            *next++ = stride_name(arena, op, role);
    return builtin;
}

// The names are numbered: the instructions' own, then the aliases. Null for one with no function.
static const char *numbered_name(int number, NpuOp *op) {
    bool is_alias = number >= NPU_OP_COUNT;
    *op = is_alias ? aliases[number - NPU_OP_COUNT].op : (NpuOp)number;
    return !syntax_of(*op) ? NULL
           : is_alias      ? aliases[number - NPU_OP_COUNT].name
                           : npu_op_table[*op].name;
}

bool instruction_named(Checker *c, const char *name, Item *item) {
    for (int i = 0; i < NPU_OP_COUNT + COUNT_OF(aliases); i++) {
        NpuOp op;
        const char *known = numbered_name(i, &op);
        if (known && strcmp(name, known) == 0) {
            *item =
                (Item){.kind = ITEM_BUILTIN, .builtin = describe_instruction(c->arena, name, op)};
            return true;
        }
    }
    return false;
}

void instructions_list(Arena *arena, WordList *words) {
    for (int i = 0; i < NPU_OP_COUNT + COUNT_OF(aliases); i++) {
        NpuOp op;
        const char *name = numbered_name(i, &op);
        if (name)
            LIST_PUSH(arena, words,
                      builtin_word(arena, WORD_INSTRUCTION, describe_instruction(arena, name, op)));
    }
}
