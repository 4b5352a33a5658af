#include "compiler/passes/rows/plan.h"

#include "compiler/ir/walk.h"

// What the loop under study, with all that has sunk into it, does with one value.
typedef struct {
    const Value *loop; // the rest is stale if this is another
    int uses;
    bool is_sunk;
    // Of memory:
    bool is_written;
    bool is_reordered; // a sunk access to it no longer runs in its old order
    unsigned own_axes; // on which every trip keeps to its own index
} Use;

typedef struct {
    Arena *arena;
    RowFacts *facts;
    Use *uses;
    bool found;
    // The loop under study:
    const Value *loop;
    ValueList memories;
} Planner;

static void count_uses(RowFacts *facts, const Kernel *kernel) {
    FOR_ALL_VALUES (value, kernel) {
        Operands operands;
        ir_operands(value, &operands);
        if (value->op == OP_STORE) {
            const Value *memory = value->args[0];
            if (!facts[memory->id].uses && memory->block == value->block &&
                value->args[1]->shape.rank == 0 && shape_equal(&value->shape, &memory->shape) &&
                !access_is_gather(value->access))
                facts[memory->id].fill = value;
        }
        for (int i = 0; i < operands.count; i++)
            facts[operands.items[i]->id].uses++;
    }
}

static Use *use_of(Planner *p, const Value *value) {
    Use *use = &p->uses[value->id];
    if (use->loop != p->loop)
        *use = (Use){.loop = p->loop, .own_axes = ~0U};
    return use;
}

// The axis of its source that `access` walks through, whole and alone, along its axis `along`;
// NO_AXIS if none of `candidates`, a bit for each.
static int source_axis(const Value *access, int along, unsigned candidates) {
    for (int axis = 0; axis < access->access->rank; axis++) {
        const Index *index = &access->access->at[axis];
        if (candidates >> axis & 1 && ir_is(index->offset, 0) &&
            index_steps_only_along(index, along))
            return axis;
    }
    return NO_AXIS;
}

static void note_access(Planner *p, const Value *access, unsigned own_axes) {
    Use *use = use_of(p, access->args[0]);
    if (use->uses++ == 0)
        LIST_PUSH(p->arena, &p->memories, access->args[0]);
    use->is_written |= access->op == OP_STORE;
    use->own_axes &= own_axes;
}

// False if a trip may end early, or if anything but memory shows when it ran.
static bool survey_body(Planner *p, const Block *block) {
    FOR_EACH_VALUE (value, block) {
        if (value->op == OP_RETURN || value->op == OP_PRINT ||
            (value->target && !block_contains(p->loop->body, value->target->block)))
            return false;
        if (value->op == OP_LOAD || value->op == OP_STORE) {
            unsigned own_axes = 0;
            for (int axis = 0; axis < value->access->rank; axis++) {
                const Index *index = &value->access->at[axis];
                if (index->offset == p->loop && index_steps_only_along(index, NO_AXIS))
                    own_axes |= 1U << axis;
            }
            note_access(p, value, own_axes);
        }
        if ((value->body && !survey_body(p, value->body)) ||
            (value->otherwise && !survey_body(p, value->otherwise)))
            return false;
    }
    return true;
}

// Never its last axis, whose elements are better handled together.
static int row_axis(Planner *p, const Value *memory) {
    const Use *use = use_of(p, memory);
    if (memory->op != OP_LOCAL || memory->block != p->loop->block || !use->is_written)
        return NO_AXIS;
    for (int axis = 0; axis + 1 < memory->shape.rank; axis++)
        if (use->own_axes >> axis & 1 && memory->shape.dims[axis] == p->loop->args[1])
            return axis;
    return NO_AXIS;
}

static bool must_follow_loop(Planner *p, const Value *value) {
    Operands operands;
    ir_operands(value, &operands);
    for (int i = 0; i < operands.count; i++) {
        const Use *use = use_of(p, operands.items[i]);
        bool overwrites = value->op == OP_STORE && operands.items[i] == value->args[0];
        if (use->is_sunk || use->is_written || (overwrites && use->uses > 0))
            return true;
    }
    return false;
}

// Whether row i of `value`, along that axis, needs only row i of what has sunk.
static bool is_row_wise(Planner *p, const Value *value, int along) {
    if (value->shape.dims[along] != p->loop->args[1] || value->op == OP_RESHAPE ||
        value->op == OP_MATMUL)
        return false;
    Operands operands;
    ir_operands(value, &operands);
    for (int i = 0; i < operands.count; i++) {
        const Value *operand = operands.items[i];
        const Use *use = use_of(p, operand);
        int axis = p->facts[operand->id].axis;
        if (value->access && i == 0) {
            if ((use->is_sunk && source_axis(value, along, 1U << axis) == NO_AXIS) ||
                (use->is_written && source_axis(value, along, use->own_axes) == NO_AXIS))
                return false;
        } else if (use->is_sunk) {
            int dropped = value->op == OP_SCAN ? 0 : __builtin_popcount(value->axes % (1U << axis));
            if (value->axes >> axis & 1 || axis - dropped != along)
                return false;
        }
    }
    return true;
}

static bool sink(Planner *p, const Value *value) {
    int along = 0;
    while (along < value->shape.rank && !is_row_wise(p, value, along))
        along++;
    if (along == value->shape.rank)
        return false;
    Operands operands;
    ir_operands(value, &operands);
    for (int i = 0; i < operands.count; i++)
        use_of(p, operands.items[i])->uses += use_of(p, operands.items[i])->is_sunk;
    if (value->op == OP_LOAD || value->op == OP_STORE) {
        Use *memory = use_of(p, value->args[0]);
        int axis = source_axis(value, along, memory->own_axes);
        memory->is_reordered |= memory->uses > 0 || along > 0;
        note_access(p, value, axis == NO_AXIS ? 0 : 1U << axis);
    }
    use_of(p, value)->is_sunk = true;
    p->facts[value->id].axis = along;
    return true;
}

// Takes instructions up to the first that can go neither way. Those after the last to sink stay.
static void sort_followers(Planner *p, RowPlan *plan) {
    int hoisted = 0;
    for (Value *value = p->loop->next; value; value = value->next) {
        if (op_table[value->op].effect != EFFECT_PURE && value->op != OP_STORE &&
            value->op != OP_ASSERT)
            break;
        if (!must_follow_loop(p, value)) {
            LIST_PUSH(p->arena, &plan->hoisted, value);
        } else if (sink(p, value)) {
            LIST_PUSH(p->arena, &plan->sunk, value);
            hoisted = plan->hoisted.count;
        } else {
            break;
        }
    }
    plan->hoisted.count = hoisted;
}

static bool is_used_only_within(Planner *p, const Value *value) {
    const RowFacts *facts = &p->facts[value->id];
    bool is_filled_before = facts->fill && !use_of(p, facts->fill)->is_sunk;
    return facts->uses == use_of(p, value)->uses + is_filled_before;
}

static bool is_sound(Planner *p, const RowPlan *plan) {
    for (int i = 0; i < plan->sunk.count; i++)
        if (!is_used_only_within(p, plan->sunk.items[i]))
            return false;
    for (int i = 0; i < p->memories.count; i++) {
        const Use *use = use_of(p, p->memories.items[i]);
        if (use->is_written && use->is_reordered && !use->own_axes)
            return false;
    }
    return true;
}

static void adopt(Planner *p, const RowPlan *plan) {
    for (int i = 0; i < plan->hoisted.count; i++)
        p->facts[plan->hoisted.items[i]->id].is_moved = true;
    for (int i = 0; i < plan->sunk.count; i++)
        p->facts[plan->sunk.items[i]->id].is_moved = true;
    for (int i = 0; i < plan->shrunk.count; i++) {
        RowFacts *facts = &p->facts[plan->shrunk.items[i]->id];
        facts->axis = row_axis(p, plan->shrunk.items[i]);
        facts->is_shrunk = true;
    }
    p->facts[p->loop->id].plan = arena_copy(p->arena, plan, 1, sizeof *plan);
    p->found = true;
}

static void plan_loop(Planner *p, const Value *loop) {
    p->loop = loop;
    p->memories.count = 0;
    if (loop->parallel || !ir_is(loop->args[0], 0) || !ir_is(loop->args[2], 1) ||
        !survey_body(p, loop->body))
        return;
    bool fills_rows = false;
    for (int i = 0; i < p->memories.count; i++)
        fills_rows |= row_axis(p, p->memories.items[i]) != NO_AXIS;
    if (!fills_rows)
        return;
    RowPlan plan = {0};
    if (!ir_is(loop->args[1], 1)) {
        sort_followers(p, &plan);
        for (int i = 0; i < p->memories.count; i++) {
            Value *memory = p->memories.items[i];
            if (row_axis(p, memory) != NO_AXIS && is_used_only_within(p, memory))
                LIST_PUSH(p->arena, &plan.shrunk, memory);
        }
        if (plan.shrunk.count == 0 || !is_sound(p, &plan))
            return;
    }
    adopt(p, &plan);
}

const RowFacts *plan_rows(Arena *arena, const Kernel *kernel) {
    Planner planner = {.arena = arena,
                       .facts = ARENA_ARRAY(arena, RowFacts, (size_t)kernel->value_count),
                       .uses = ARENA_ARRAY(arena, Use, (size_t)kernel->value_count)};
    count_uses(planner.facts, kernel);
    FOR_ALL_VALUES (value, kernel)
        if (value->op == OP_FOR)
            plan_loop(&planner, value);
    return planner.found ? planner.facts : NULL;
}
