// Finds what differs from lane to lane, and whether the loop can and should run that way.
#include "compiler/host/loops/across/lanes.h"
#include "compiler/ir/linear.h"
#include "compiler/ir/prove.h"

enum {
    UNROLLED_COST = 100
};

typedef struct {
    Emitter *e;
    AcrossPlan plan;
    int cost;
    bool reduces;
    bool walks_columns;
    ValueList row_stores; // so far in the present row's loop
} Planner;

bool across_varies(const Emitter *e, const Value *loop, const Value *value) {
    return value == loop || (value && e->emitted[value->id].varies_with == loop);
}

bool across_is_affine(const Emitter *e, const Value *loop, const Value *index, int64_t *factor) {
    Linear form = linear_of(index);
    *factor = 0;
    for (int i = 0; i < form.count; i++) {
        if (form.terms[i].atom == loop)
            *factor = form.terms[i].factor;
        else if (across_varies(e, loop, form.terms[i].atom))
            return false;
    }
    return index->shape.rank == 0;
}

bool across_needs_turn(const Emitter *e, const Value *loop, const Value *access) {
    return access->access && access->shape.rank == 1 && access_is_contiguous(access->access) &&
           !across_varies(e, loop, access->args[0]) && across_varies(e, loop, access);
}

// Whether neighbouring lanes touch neighbouring elements.
static bool runs_with_lanes(const Planner *planner, const Value *access) {
    const Value *loop = planner->plan.loop;
    for (int axis = 0; axis < access->access->rank; axis++) {
        int64_t factor;
        if (!across_is_affine(planner->e, loop, access->access->at[axis].offset, &factor) ||
            factor != (axis + 1 == access->access->rank))
            return false;
    }
    return ir_is(loop->args[2], 1);
}

static bool is_outside(const Planner *planner, const Value *value) {
    return value->block->depth < planner->plan.loop->body->depth && value != planner->plan.loop;
}

// A turned row is loaded ahead of its loop and stored after it, so an access might miss a store.
static bool overtakes_store(const Planner *planner, const Value *access) {
    const Value *loop = planner->plan.loop;
    bool is_turned = across_needs_turn(planner->e, loop, access);
    for (int i = 0; i < planner->row_stores.count; i++) {
        const Value *store = planner->row_stores.items[i];
        bool is_late = across_needs_turn(planner->e, loop, store);
        if (store->args[0] == access->args[0] &&
            (access->op == OP_LOAD ? is_turned || is_late : is_late && !is_turned))
            return true;
    }
    return false;
}

static bool plan_row_access(Planner *planner, const Value *access) {
    if (overtakes_store(planner, access))
        return false;
    if (access->op == OP_STORE)
        LIST_PUSH(planner->e->arena, &planner->row_stores, (Value *)access);
    planner->walks_columns |= runs_with_lanes(planner, access);
    if (!across_needs_turn(planner->e, planner->plan.loop, access))
        return true;
    Value *extent = access->shape.dims[0];
    LIST_PUSH(planner->e->arena, &planner->plan.short_extents, extent);
    return !ir_is_packed(access->args[0]) && is_outside(planner, extent) &&
           !prove_gap(planner->e->kernel, NULL, SHORT_ROW + 1, extent);
}

// Extents, steps and the bounds of inner loops must be the same in every lane.
static bool has_one_shape(const Planner *planner, const Value *value) {
    bool varies = false;
    for (int along = 0; along < value->shape.rank; along++) {
        varies |= across_varies(planner->e, planner->plan.loop, value->shape.dims[along]);
        for (int axis = 0; value->access && axis < value->access->rank; axis++)
            varies |=
                across_varies(planner->e, planner->plan.loop, value->access->at[axis].steps[along]);
    }
    return !varies;
}

static bool plan_block(Planner *planner, const Block *block);

static bool plan_value(Planner *planner, const Value *value) {
    const Value *loop = planner->plan.loop;
    Operands operands;
    ir_operands(value, &operands);
    bool varies = value->op == OP_LOCAL || value->op == OP_STORE || value->axes;
    for (int i = 0; i < operands.count; i++)
        varies |= across_varies(planner->e, loop, operands.items[i]);
    planner->e->emitted[value->id].varies_with = varies ? loop : NULL;
    planner->cost += value->access ? 1 : op_table[value->op].cost;
    planner->reduces |= value->axes != 0;
    if (!has_one_shape(planner, value))
        return false;
    if (value->access && ir_is_memory(value->args[0]))
        return value->shape.rank == 0 || plan_row_access(planner, value);
    switch (value->op) {
    case OP_FUSED:
        planner->plan.has_tiles = true;
        planner->row_stores.count = 0;
        return value->shape.rank == 1 && plan_block(planner, value->body);
    case OP_FOR:
        return !varies && !value->parallel && plan_block(planner, value->body);
    case OP_IF:
        return plan_block(planner, value->body) && plan_block(planner, value->otherwise);
    default:
        return op_table[value->op].effect == EFFECT_PURE || value->op == OP_ASSERT;
    }
}

static bool plan_block(Planner *planner, const Block *block) {
    FOR_EACH_VALUE (value, block) {
        if (!plan_value(planner, value))
            return false;
    }
    return true;
}

AcrossPlan across_plan(Emitter *e, const Value *loop) {
    Planner planner = {
        .e = e, .plan = {.loop = loop, .lanes = e->lanes->cpu.vector_bytes / 4, .copies = 1}};
    AcrossPlan *plan = &planner.plan;
    plan->possible = plan_block(&planner, loop->body);
    // Turning rows costs as much as maps gain from it; only reductions gain more.
    bool turns = plan->short_extents.count > 0;
    if (plan->has_tiles)
        plan->possible &= turns ? planner.reduces : planner.walks_columns;
    while (!turns && 2 * plan->copies * plan->lanes <= MOST_LANES && plan->copies < 4 &&
           2 * plan->copies * planner.cost <= UNROLLED_COST)
        plan->copies *= 2;
    return *plan;
}

LLVMValueRef across_pays(Emitter *e, const AcrossPlan *plan, LLVMValueRef trips) {
    if (!plan->possible || !plan->has_tiles)
        return LLVMConstInt(LLVMInt1TypeInContext(e->lanes->llvm), plan->possible, false);
    LLVMValueRef pays = emit_less(e, emit_int(e, plan->lanes / 2 - 1), trips);
    for (int i = 0; i < plan->short_extents.count; i++) {
        LLVMValueRef extent = emit_plain(e, plan->short_extents.items[i]);
        pays = LLVMBuildAnd(e->builder, pays, emit_less(e, extent, emit_int(e, SHORT_ROW + 1)), "");
    }
    return pays;
}
