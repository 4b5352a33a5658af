// Takes apart the FUSED block of a product with 4-bit codes, and calls the routine that suits it.
#include "compiler/host/lanes/convert.h"
#include "compiler/host/loops/products/codes.h"

#include <inttypes.h>

// Runs the maps that lead from the load of the codes to `values` on every code.
static Vec value_table(Emitter *e, const Value *codes, const Value *values) {
    Vec every = emit_lane_numbers(e->i8, CODE_COUNT);
    emit_define(e, codes,
                codes->type == TYPE_I4 ? convert(e->lanes, every, TYPE_I8, TYPE_I4, ROUND_TRUNC)
                                       : every);
    for (const Value *map = codes->next; map != values->next; map = map->next) {
        Vec args[3];
        for (int i = 0; i < map->arg_count; i++)
            args[i] = map->args[i]->shape.rank
                          ? emit_value(e, map->args[i])
                          : lanes_splat(e->lanes, emit_plain(e, map->args[i]), CODE_COUNT);
        emit_define(e, map,
                    lanes_map(e->lanes, map->op, map->args[map->arg_count - 1]->type, map->type,
                              map->rounding, args));
    }
    return emit_value(e, values);
}

static Vec byte_table(Emitter *e, Vec table) {
    Vec raised = vec_add(e->lanes, table, vec_real(table, LARGEST_WHOLE_CODE));
    return vec_to_int(e->lanes, raised, 8, true);
}

// Of a gather of scales, whose axis `grouped` counts the groups.
static int64_t group_of(const Value *scales, int grouped) {
    return scales->access->at[grouped].offset->args[1]->constant.i;
}

static void pass_scales(Emitter *e, const Value *scales, LLVMValueRef base_and_stride[2]) {
    base_and_stride[0] = emit_value(e, scales->args[0]);
    base_and_stride[1] =
        vec_mul(e->lanes, memory_stride(e, scales->args[0], 0), emit_int(e, WORD_BYTES));
}

void emit_coded_product(Emitter *e, const Value *fused) {
    const Value *store = fused->body->last;
    const Value *codes = fused->body->first->next;
    const Value *product = store->args[1]->args[1];
    const Value *weights = product->args[1];
    int lanes = e->lanes->cpu.products.lanes;
    bool is_whole = fused->body->first->type == TYPE_I8;
    const Value *scales = weights->args[1];
    bool by_dots = scales->access->at[1].offset->shape.rank > 0;
    bool converts = !is_whole && lanes < CODE_COUNT && weights->args[0]->op == OP_CAST &&
                    weights->args[0]->args[0] == codes;
    Coding coding = {group_of(scales, by_dots), converts ? codes->type : TYPE_NONE,
                     fused->body->first->type, 0};
    Matrix left = matrix_of(e, fused->body->first);
    Matrix out = matrix_of(e, store);
    Address address = address_of(e, codes);
    LLVMValueRef args[CODED_PARAM_COUNT] = {
        [CODED_TABLE] = value_table(e, codes, weights->args[0]),
        [CODED_LEFT] = left.base,
        [CODED_LEFT_STRIDE] = left.strides[0],
        [CODED_CODES] = emit_offset(e, address.base, vec_shift_right(e->lanes, address.nibble, 1)),
        [CODED_CODES_STRIDE] = vec_shift_right(
            e->lanes, address.strides[by_dots] ? address.strides[by_dots] : emit_int(e, 0), 1),
        [CODED_LEFT_SCALES] = LLVMConstNull(e->pointer),
        [CODED_LEFT_SCALES_STRIDE] = emit_int(e, 0),
        [CODED_OUT] = out.base,
        [CODED_OUT_STRIDE] = out.strides[0],
        [CODED_ROWS] = emit_plain(e, fused->shape.dims[0]),
        [CODED_COLUMNS] = emit_plain(e, fused->shape.dims[1]),
        [CODED_DEPTH] = emit_plain(e, fused->shape.dims[2])};
    pass_scales(e, scales, &args[CODED_SCALES]);
    if (is_whole) {
        const Value *left_scales = product->args[0]->args[1];
        coding.left_group = group_of(left_scales, 1);
        pass_scales(e, left_scales, &args[CODED_LEFT_SCALES]);
        args[CODED_TABLE] = byte_table(e, args[CODED_TABLE]);
    }
    RoutineBody body = !by_dots ? coded_rows : is_whole ? coded_whole_dots : coded_dots;
    if (body == coded_whole_dots) {
        args[CODED_ROOM] = emit_scratch(e, coded_whole_dots_room(e, args[CODED_DEPTH]));
    } else if (body == coded_dots) {
        LLVMValueRef padded =
            emit_add(e, args[CODED_DEPTH], emit_int(e, (int64_t)lanes * CODES_PER_WORD));
        args[CODED_ROOM] =
            emit_scratch(e, vec_mul(e->lanes, vec_mul(e->lanes, padded, args[CODED_ROWS]),
                                    emit_int(e, WORD_BYTES)));
    }
    call_routine_once(e,
                      arena_printf(e->arena, "tile.coded_%s.%s.%s.%" PRId64 ".%" PRId64,
                                   by_dots ? "dots" : "rows", type_name(coding.left),
                                   converts ? type_name(codes->type) : "table", coding.group,
                                   coding.left_group),
                      body, &coding, args, by_dots ? CODED_PARAM_COUNT : CODED_ROOM);
}
