#include "compiler/npu/select/survey.h"

#include "compiler/ir/intrinsic.h"
#include "compiler/ir/prove.h"
#include "compiler/ir/rewrite.h"
#include "compiler/npu/select/move.h"
#include "compiler/npu/select/trips.h"

#include <sys/param.h>

static int row_unit(const Value *tile) {
    bool transposes =
        tile->op == OP_VIEW && tile->access->rank == 2 && tile->access->at[0].steps[1];
    Type type = tile->op == OP_STORE ? tile->args[0]->type : tile->type;
    return MAX(elements_in_block(type), transposes ? TRANSPOSE_ROWS : 1);
}

// Positions in program order, by value id.
typedef struct {
    ValueList order;
    int *end;       // of the last value inside
    int *last_use;  // of its storage, which a view shares
    bool *overread; // some user may read past its end, where a declared buffer has no slack
} Positions;

static void number_block(Arena *arena, const Block *block, Positions *positions) {
    FOR_EACH_VALUE (value, block) {
        LIST_PUSH(arena, &positions->order, value);
        if (value->body)
            number_block(arena, value->body, positions);
        if (value->otherwise)
            number_block(arena, value->otherwise, positions);
        positions->end[value->id] = positions->order.count - 1;
    }
}

static void note_uses(const Positions *positions, const Value *user, int *uses) {
    bool shares = user->op == OP_VIEW || user->op == OP_BITCAST || user->op == OP_BOUND;
    Operands operands;
    ir_operands(user, &operands);
    for (int i = 0; i < operands.count; i++) {
        const Value *tile = operands.items[i];
        if (tile->shape.rank == 0)
            continue;
        uses[tile->id]++;
        positions->overread[tile->id] |= !op_is_map(user->op) || shares || user->type == TYPE_BOOL;
        const Value *holder = user;
        while (holder->block != tile->block)
            holder = holder->block->owner;
        int *last = &positions->last_use[tile->id];
        *last = MAX(*last, positions->end[holder->id]);
        if (shares)
            *last = MAX(*last, positions->last_use[user->id]);
    }
}

// An instruction may overrun into any buffer, and a flag may let another pipe write one.
static bool may_change(const Value *value, const Value *memory) {
    if (value->op != OP_STORE && value->op != OP_QUEUE)
        return value->op == OP_INTRINSIC && memory->storage;
    return value->args[0] == memory ||
           (memory->storage && value->args[0]->storage == memory->storage);
}

static bool stays_put(const Positions *positions, const Value *load) {
    for (int at = positions->end[load->id]; at <= positions->last_use[load->id]; at++) {
        const Value *value = positions->order.items[at];
        if (may_change(value, load->args[0]))
            return false;
    }
    return true;
}

static Reach reach_of(Builder *b, const Intrinsic *intrinsic) {
    Reach reach = {0};
    for (int i = 0; i < SITE_COUNT; i++) {
        Site site = intrinsic->sites[i];
        Value *elements = site.memory ? intrinsic_reach(b, intrinsic, i) : NULL;
        if (!elements)
            continue;
        int64_t end = prove_upper_bound(b->kernel, ir_add(b, site.offset, elements));
        reach.ends[i] = MIN(end, NPU_UB_BYTES) * type_bytes(site.memory->type);
    }
    return reach;
}

// These proofs add values, so they are made on a copy.
static void prove_block(Rewriter *rewriter, const Block *block) {
    Survey *survey = rewriter->state;
    Builder *b = &rewriter->builder;
    int params = rewriter->old->params.count;
    FOR_EACH_VALUE (value, block) {
        Value *copy = rewrite_copy(rewriter, value);
        if (value->op == OP_INTRINSIC)
            survey->reaches[value->id] = reach_of(b, copy->intrinsic);
        for (int i = 0; value->op == OP_FOR && i < params; i++) {
            int role = rewriter->old->params.items[i].role;
            survey->apart[value->id * params + i] =
                (value->parallel && role != PARAM_CORE_WORKSPACE) || role == TILE_PARAM_IN ||
                trips_keep_apart(b, copy, i);
        }
    }
}

Survey survey_kernel(Arena *arena, const Kernel *kernel) {
    int count = kernel->value_count;
    Survey survey = {.row_units = ARENA_ARRAY(arena, int, count),
                     .stays_put = ARENA_ARRAY(arena, bool, count),
                     .uses = ARENA_ARRAY(arena, int, count),
                     .reaches = ARENA_ARRAY(arena, Reach, count),
                     .apart = ARENA_ARRAY(arena, bool, (size_t)count * kernel->params.count)};
    Context scratch = {0};
    rewrite_kernel(&scratch, kernel, prove_block, &survey);
    arena_release(&scratch.arena);
    Positions positions = {.end = ARENA_ARRAY(arena, int, kernel->value_count),
                           .last_use = ARENA_ARRAY(arena, int, kernel->value_count),
                           .overread = ARENA_ARRAY(arena, bool, count)};
    number_block(arena, kernel->body, &positions);
    for (int at = positions.order.count - 1; at >= 0; at--) {
        const Value *value = positions.order.items[at];
        note_uses(&positions, value, survey.uses);
        if (value->op == OP_LOAD &&
            (value->args[0]->op == OP_LOCAL ||
             (value->args[0]->op == OP_BUFFER && !positions.overread[value->id])))
            survey.stays_put[value->id] = stays_put(&positions, value);
        if (value->shape.rank == 2 && value->op != OP_TENSOR) {
            int *unit = &survey.row_units[value->shape.dims[1]->id];
            *unit = MAX(*unit, row_unit(value));
        }
    }
    return survey;
}
