// The iterations of a parallel loop are independent, so each of its statements can run for all of
// them at once, with the loop as a first axis. A nest is raised from the inside, a loop each round.
#include "compiler/graph/rewrites.h"

#include "compiler/ir/linear.h"
#include "compiler/ir/walk.h"

typedef struct {
    Pipeline *pipeline;
    const Value *loop;
    bool *moves; // by id: it differs between iterations of the loop, or of its nest
    Value *trips;
} Raising;

static bool runs_once(const Value *loop) {
    return loop->op == OP_FOR && ir_is(loop->args[0], 0) && ir_is(loop->args[1], 1);
}

static bool is_jump_target(const Value *loop) {
    FOR_EACH_INNER (value, loop)
        if (value->target == loop)
            return true;
    return false;
}

static void find_moving(const Raising *raising, const Value *value) {
    Operands operands;
    ir_operands(value, &operands);
    bool moves = value->op == OP_FOR;
    for (int i = 0; i < operands.count; i++)
        moves |= raising->moves[operands.items[i]->id];
    raising->moves[value->id] = moves;
}

// Whether a scalar offset goes up evenly with each index of the nest.
static bool is_even(const Raising *raising, const Value *offset) {
    Linear form = linear_of(offset);
    for (int i = 0; i < form.count; i++)
        if (raising->moves[form.terms[i].atom->id] &&
            (form.terms[i].atom->op != OP_FOR || form.terms[i].factor < 0))
            return false;
    return true;
}

static const char *obstacle_in(const Raising *raising, const Value *value, int depth) {
    bool has_form = op_is_map(value->op) || value->access || value->axes || value->op == OP_IOTA ||
                    value->op == OP_RESHAPE || value->op == OP_BOUND || value->op == OP_CONST ||
                    value->op == OP_CAT || value->op == OP_SPLIT || value->op == OP_PIECE;
    if (!has_form)
        return value->op == OP_LOCAL
                   ? "it keeps a `var`"
                   : arena_printf(raising->pipeline->arena, "it holds a%s `%s`",
                                  value->op == OP_IF || value->op == OP_ASSERT ? "n" : "",
                                  op_table[value->op].name);
    if (value->shape.rank + depth >= MAX_RANK)
        return "its tiles have too many axes";
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (raising->moves[value->shape.dims[axis]->id])
            return "the size of a tile differs between iterations";
    bool is_uneven =
        (value->op == OP_BOUND || value->op == OP_PIECE) && raising->moves[value->args[1]->id];
    for (int axis = 0; value->access && axis < value->access->rank; axis++) {
        const Index *index = &value->access->at[axis];
        is_uneven |= index->offset->shape.rank == 0 && !is_even(raising, index->offset);
        for (int along = 0; along < MAX_RANK; along++)
            is_uneven |= index->steps[along] && raising->moves[index->steps[along]->id];
    }
    return is_uneven ? "an index does not go up evenly with the loop's" : NULL;
}

static const char *obstacle(const Raising *raising, const Value *loop, int depth) {
    if (!loop->parallel)
        return "it holds a loop that runs in order";
    if (!ir_is(loop->args[0], 0) || !ir_is(loop->args[2], 1) || raising->moves[loop->args[1]->id])
        return "it does not count 0, 1, 2 and so on to a fixed end";
    raising->moves[loop->id] = true;
    const char *reason = NULL;
    for (const Value *value = loop->body->first; value && !reason; value = value->next) {
        find_moving(raising, value);
        reason = value->op == OP_FOR ? obstacle(raising, value, depth + 1)
                                     : obstacle_in(raising, value, depth);
    }
    return reason;
}

static Shape raised_shape(const Rewriter *rewriter, const Shape *old) {
    const Raising *raising = rewriter->state;
    Shape shape = {old->rank + 1, {raising->trips}};
    for (int axis = 0; axis < old->rank; axis++)
        shape.dims[axis + 1] = rewrite_value(rewriter, old->dims[axis]);
    return shape;
}

// An operand over the trips and `shape`, which is its own unless it is a scalar.
static Value *raised_operand(Rewriter *rewriter, const Value *old, const Shape *shape) {
    const Raising *raising = rewriter->state;
    Builder *b = &rewriter->builder;
    Value *operand = rewrite_value(rewriter, old);
    if (!raising->moves[old->id] || old->shape.rank > 0)
        return ir_broadcast(b, operand, shape);
    Access by_trip = {1, {{ir_int(b, 0), {ir_int(b, 1)}}}};
    return ir_view(b, operand, shape, &by_trip);
}

static Access raised_access(Rewriter *rewriter, const Value *old, const Shape *shape) {
    const Raising *raising = rewriter->state;
    Builder *b = &rewriter->builder;
    int skipped = old->op == OP_VIEW && raising->moves[old->args[0]->id];
    Access access = {old->access->rank + skipped, {{ir_int(b, 0), {ir_int(b, 1)}}}};
    for (int axis = 0; axis < old->access->rank; axis++) {
        const Index *from = &old->access->at[axis];
        Index *to = &access.at[axis + skipped];
        *to = (Index){0};
        for (int along = 0; along < old->shape.rank; along++)
            to->steps[along + 1] = rewrite_value(rewriter, from->steps[along]);
        if (from->offset->shape.rank > 0) {
            to->offset = raised_operand(rewriter, from->offset, shape);
            continue;
        }
        Linear form = linear_of(from->offset);
        to->offset = ir_int(b, form.constant);
        for (const Term *term = form.terms; term < form.terms + form.count; term++) {
            Value *factor = ir_int(b, term->factor);
            if (term->atom == raising->loop)
                to->steps[0] = factor;
            else
                to->offset =
                    ir_add(b, to->offset, ir_mul(b, rewrite_value(rewriter, term->atom), factor));
        }
    }
    return access;
}

static Value *raise_value(Rewriter *rewriter, const Value *old) {
    Builder *b = &rewriter->builder;
    Shape shape = raised_shape(rewriter, &old->shape);
    Value *source = rewrite_value(rewriter, old->args[0]);
    Access access = old->access ? raised_access(rewriter, old, &shape) : (Access){0};
    Value *args[MAX_ARGS] = {0};
    switch (old->op) {
    case OP_LOAD:
        return ir_load(b, source, &shape, &access);
    case OP_STORE:
        return ir_store(b, source, &shape, &access, raised_operand(rewriter, old->args[1], &shape));
    case OP_VIEW:
        return ir_view(b, source, &shape, &access);
    case OP_RESHAPE:
        return ir_reshape(b, source, &shape);
    case OP_REDUCE:
        return ir_reduce(b, old->combine, source, old->axes << 1);
    case OP_ARG_REDUCE:
        return ir_arg_reduce(b, old->combine, source, __builtin_ctz(old->axes) + 1);
    case OP_SCAN:
        return ir_scan(b, source, __builtin_ctz(old->axes) + 1);
    case OP_BOUND:
        return ir_bound(b, source, rewrite_value(rewriter, old->args[1]), old->text);
    case OP_SPLIT:
        return ir_split(b, source, old->slot + 1);
    case OP_PIECE:
        return ir_piece(b, source, rewrite_value(rewriter, old->args[1]),
                        shape.dims[old->slot + 1]);
    case OP_CAT:
        for (int i = 0; i < old->arg_count; i++) {
            Shape part = raised_shape(rewriter, &old->args[i]->shape);
            args[i] = raised_operand(rewriter, old->args[i], &part);
        }
        return ir_cat(b, args, old->arg_count, old->slot + 1);
    default:
        for (int i = 0; i < old->arg_count; i++)
            args[i] = raised_operand(rewriter, old->args[i], &shape);
        return ir_map(b, old->op, old->type, old->rounding, args);
    }
}

static void set_moving(const Raising *raising, const Value *loop, bool moves) {
    raising->moves[loop->id] = moves;
    FOR_EACH_VALUE (value, loop->body) {
        raising->moves[value->id] = moves;
        if (value->op == OP_FOR)
            set_moving(raising, value, moves);
    }
}

static void raise_loop(Rewriter *rewriter, const Value *loop) {
    Raising *raising = rewriter->state;
    Builder *b = &rewriter->builder;
    b->span = loop->span;
    raising->loop = loop;
    raising->trips = ir_max(b, rewrite_value(rewriter, loop->args[1]), ir_int(b, 0));
    raising->moves[loop->id] = true;
    rewriter->replacements[loop->id] = ir_iota(b, raising->trips);
    FOR_EACH_VALUE (value, loop->body) {
        find_moving(raising, value);
        // A store that does not move still happens only if there is a trip.
        if (!raising->moves[value->id] && value->op != OP_STORE) {
            rewrite_copy(rewriter, value);
            continue;
        }
        b->span = value->span;
        Value *raised = rewriter->replacements[value->id] = raise_value(rewriter, value);
        raised->name = raised->name ? raised->name : value->name;
    }
    set_moving(raising, loop, false);
}

static bool holds_loop(const Value *loop) {
    FOR_EACH_VALUE (value, loop->body) {
        if (value->op == OP_FOR)
            return true;
    }
    return false;
}

static bool can_raise(Raising *raising, const Value *loop) {
    const char *reason = obstacle(raising, loop, 1);
    set_moving(raising, loop, false);
    if (reason)
        note_declined(raising->pipeline, loop->span, "the loop stays as written, since %s", reason);
    else
        note_fired(raising->pipeline, loop->span, "the loop becomes whole-tensor operations");
    return !reason;
}

static void raise_nest(Rewriter *rewriter, const Block *block) {
    FOR_EACH_VALUE (value, block) {
        if (value->op == OP_FOR && !holds_loop(value))
            raise_loop(rewriter, value);
        else
            rewrite_copy(rewriter, value);
    }
}

static void raise_block(Rewriter *rewriter, const Block *block) {
    Raising *raising = rewriter->state;
    FOR_EACH_VALUE (value, block) {
        if (runs_once(value) && !is_jump_target(value)) {
            note_fired(raising->pipeline, value->span, "a loop of one trip becomes its body");
            rewriter->replacements[value->id] = ir_int(&rewriter->builder, 0);
            rewriter->rewrite_block = rewrite_all;
            rewrite_all(rewriter, value->body);
            continue;
        }
        bool raises = value->parallel && can_raise(raising, value);
        rewriter->rewrite_block = raises ? raise_nest : rewrite_all;
        if (raises && !holds_loop(value))
            raise_loop(rewriter, value);
        else
            rewrite_copy(rewriter, value);
    }
}

const Kernel *raise_loops(Pipeline *pipeline, const Kernel *graph) {
    Raising raising = {.pipeline = pipeline,
                       .moves = ARENA_ARRAY(pipeline->arena, bool, (size_t)graph->value_count)};
    return rewrite_kernel(pipeline->context, graph, raise_block, &raising);
}
