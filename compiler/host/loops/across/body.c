// The statements of an iteration, on all lanes at once. What is the same in every lane is emitted
// as anywhere else. A row's vector loop becomes a plain one over its positions.
#include "compiler/host/loops/across/lanes.h"
#include "compiler/host/loops/vector_step.h"

static void across_block(Across *across, const Block *block);

static bool varies(const Across *across, const Value *value) {
    return across_varies(across->e, across->loop, value);
}

static void across_map(const Across *across, const Value *map) {
    Emitter *e = across->e;
    LLVMValueRef args[3] = {0};
    for (int i = 0; i < map->arg_count; i++)
        args[i] =
            varies(across, map) ? across_widen(across, map->args[i]) : emit_value(e, map->args[i]);
    emit_define(e, map,
                lanes_map(e->lanes, map->op, map->args[map->arg_count - 1]->type, map->type,
                          map->rounding, args));
}

static void across_check(const Across *across, const Value *check) {
    Emitter *e = across->e;
    LLVMValueRef args[MAX_ARGS];
    for (int i = 0; i < check->arg_count; i++)
        args[i] = across_widen(across, check->args[i]);
    emit_lane_check(e, check, args, across->step.mask);
    if (check->op == OP_BOUND)
        emit_define(e, check, varies(across, check) ? args[0] : emit_value(e, check->args[0]));
}

// A block that no lane takes is skipped, since what it reads for all lanes may not be there.
static void across_branch(Across *across, const Block *block, LLVMValueRef taken) {
    Emitter *e = across->e;
    Step outer = across->step;
    if (!block->first)
        return;
    taken = outer.mask ? LLVMBuildAnd(e->builder, taken, outer.mask, "") : taken;
    LLVMBasicBlockRef done = emit_when(e, LLVMBuildIsNotNull(e->builder, emit_bits(e, taken), ""));
    across->step = (Step){.lanes = outer.lanes, .mask = taken};
    across_block(across, block);
    across->step = outer;
    emit_jump(e, done, done);
}

static void across_if(Across *across, const Value *branch) {
    Emitter *e = across->e;
    if (varies(across, branch)) {
        LLVMValueRef condition = emit_value(e, branch->args[0]);
        across_branch(across, branch->body, condition);
        across_branch(across, branch->otherwise, LLVMBuildNot(e->builder, condition, ""));
        return;
    }
    LLVMBasicBlockRef otherwise = emit_when(e, emit_plain(e, branch->args[0]));
    LLVMBasicBlockRef done = emit_new_block(e);
    across_block(across, branch->body);
    emit_jump(e, done, otherwise);
    across_block(across, branch->otherwise);
    emit_jump(e, done, done);
}

static void across_for(Across *across, const Value *loop) {
    Emitter *e = across->e;
    Loop trips = emit_begin_loop(e, emit_variable(e, emit_int(e, 0)), emit_trip_count(e, loop));
    emit_define_index(e, loop, trips.index);
    across_block(across, loop->body);
    emit_end_loop(e, &trips, emit_int(e, 1));
}

// `totals` has a variable for each reduction and scan, in order.
static void across_position(Across *across, const Block *block, const LLVMValueRef *totals,
                            LLVMValueRef at) {
    Emitter *e = across->e;
    FOR_EACH_VALUE (value, block) {
        if (fused_part(value) != FUSED_WITHIN)
            continue;
        lines_locate(e->lanes, value->span);
        if (value->axes) {
            LLVMValueRef total =
                total_add(e, value, emit_read(e, *totals), across_widen(across, value->args[0]));
            LLVMBuildStore(e->builder, total, *totals++);
            emit_define(e, value, total_result(e, value, total));
        } else if (value->op == OP_LOAD) {
            emit_define(e, value, across_load(across, value, at));
        } else if (value->op == OP_STORE) {
            across_store(across, value, at);
        } else if (value->op == OP_IOTA) {
            emit_define(e, value, lanes_splat(e->lanes, at, 1));
        } else if (value->op == OP_VIEW) {
            emit_define(e, value, emit_value(e, value->args[0]));
        } else if (value->op == OP_BOUND) {
            across_check(across, value);
        } else {
            across_map(across, value);
        }
    }
}

static void across_instruction(Across *across, const Value *value);

static void across_fused(Across *across, const Value *fused) {
    Emitter *e = across->e;
    LIST(LLVMValueRef) totals = {0};
    FOR_EACH_VALUE (value, fused->body) {
        if (fused_part(value) == FUSED_AHEAD)
            across_instruction(across, value);
        else if (value->axes)
            LIST_PUSH(e->arena, &totals,
                      emit_variable(e, total_identity(e, value, across->step.lanes)));
        else if (across_needs_turn(e, across->loop, value))
            across_begin_row(across, value);
    }
    Loop row =
        emit_begin_loop(e, emit_variable(e, emit_int(e, 0)), emit_plain(e, fused->shape.dims[0]));
    across_position(across, fused->body, totals.items, row.index);
    emit_end_loop(e, &row, emit_int(e, 1));
    int next = 0;
    FOR_EACH_VALUE (value, fused->body) {
        if (fused_part(value) == FUSED_AFTER)
            across_instruction(across, value);
        else if (value->axes)
            emit_define(e, value, total_result(e, value, emit_read(e, totals.items[next++])));
        else if (across_needs_turn(e, across->loop, value))
            across_end_row(across, value);
    }
}

static void across_instruction(Across *across, const Value *value) {
    Emitter *e = across->e;
    if (value->op == OP_FUSED) {
        across_fused(across, value);
    } else if (value->op == OP_FOR) {
        across_for(across, value);
    } else if (value->op == OP_IF) {
        across_if(across, value);
    } else if (!varies(across, value)) {
        emit_instruction(e, value);
    } else if (value->op == OP_LOCAL) {
        emit_local(e, value, across->step.lanes);
        e->emitted[value->id].mask = across->step.mask;
    } else if (value->op == OP_LOAD) {
        emit_define(e, value, across_load(across, value, NULL));
    } else if (value->op == OP_STORE) {
        across_store(across, value, NULL);
    } else if (op_is_map(value->op)) {
        across_map(across, value);
    } else {
        across_check(across, value);
    }
}

static void across_block(Across *across, const Block *block) {
    int turned = across->turned.count;
    FOR_EACH_VALUE (value, block) {
        Span outer = lines_locate(across->e->lanes, value->span);
        across_instruction(across, value);
        lines_locate(across->e->lanes, outer);
    }
    across->turned.count = turned;
}

static void emit_group(Emitter *e, const Value *loop, LLVMValueRef trip, Step step) {
    emit_define_index(e, loop, trip);
    LLVMValueRef steps =
        LLVMBuildMul(e->builder, emit_lane_numbers(e->i64, step.lanes),
                     lanes_splat(e->lanes, emit_plain(e, loop->args[2]), step.lanes), "");
    emit_define(e, loop,
                LLVMBuildAdd(e->builder, lanes_splat(e->lanes, emit_plain(e, loop), step.lanes),
                             steps, ""));
    Across across = {.e = e, .loop = loop, .step = step};
    across_block(&across, loop->body);
}

void across_emit(Emitter *e, const AcrossPlan *plan, LLVMValueRef first, LLVMValueRef last) {
    LLVMValueRef trip = emit_variable(e, first);
    if (plan->short_extents.count == 0) {
        int lanes = plan->copies * plan->lanes;
        Loop whole = emit_begin_loop(e, trip, emit_add(e, last, emit_int(e, 1 - lanes)));
        emit_group(e, plan->loop, whole.index, (Step){.lanes = lanes});
        emit_end_loop(e, &whole, emit_int(e, lanes));
    }
    Loop rest = emit_begin_loop(e, trip, last);
    LLVMValueRef count =
        emit_min(e, LLVMBuildSub(e->builder, last, rest.index, ""), emit_int(e, plan->lanes));
    emit_group(e, plan->loop, rest.index, step_partial(e, plan->lanes, NULL, count, false));
    emit_end_loop(e, &rest, emit_int(e, plan->lanes));
}
