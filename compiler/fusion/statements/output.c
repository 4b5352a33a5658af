// Writes statements that share their innermost loop back as IR. What does not vary along the loop
// is computed ahead of it, equal work is done once, and a load of what the loop has just stored
// takes the stored value, so a place that only this loop uses needs no memory.
#include "compiler/fusion/statements/dependence.h"
#include "compiler/fusion/statements/schedule.h"
#include "compiler/ir/linear.h"
#include "compiler/ir/prove.h"

typedef struct {
    const Ref *ref;
    Value *value;
} Known;

typedef struct {
    Builder *b;
    const Shape *domain;
    bool in_loop;
    LIST(Known) known;
    ValueList gathered;
    Value *iota;
    Table operations;
} Output;

static void remember(Output *output, const Ref *ref, Value *value) {
    LIST_PUSH(&output->b->context->arena, &output->known, ((Known){ref, value}));
}

// Such as x[3, :] at a store to x[i, :], which may share the loop because each lane keeps its
// column.
static void forget_overwritten(Output *output, const Ref *written) {
    int kept = 0;
    for (int i = 0; i < output->known.count; i++) {
        Known known = output->known.items[i];
        if (refs_are_disjoint(output->b, written, output->domain, known.ref, output->domain))
            output->known.items[kept++] = known;
    }
    output->known.count = kept;
    kept = 0;
    for (int i = 0; i < output->gathered.count; i++)
        if (output->gathered.items[i]->args[0] != written->place->memory)
            output->gathered.items[kept++] = output->gathered.items[i];
    output->gathered.count = kept;
}

// Null if a gathered index is not computed yet.
static const Access *full_access(Builder *b, const Ref *ref, Value *const *values, Access *access) {
    *access = ref->access;
    for (int axis = 0; axis < access->rank; axis++) {
        if (!ref->gathers[axis])
            continue;
        if (!values[ref->gathers[axis]])
            return NULL;
        access->at[axis].offset = ir_add(b, access->at[axis].offset, values[ref->gathers[axis]]);
    }
    return access;
}

static bool varies(const Access *access) {
    for (int axis = 0; axis < access->rank; axis++)
        if (access->at[axis].steps[0] || access->at[axis].steps[1])
            return true;
    return access_is_gather(access);
}

// Ahead of the loop, this and output_operation return null for what has to wait for it.
static Value *output_ref(Output *output, const Ref *ref, Value *const *values) {
    Builder *b = output->b;
    Access access;
    if (!full_access(b, ref, values, &access) || (varies(&access) && !output->in_loop))
        return NULL;
    if (!ref->place) {
        const Index *index = &access.at[0];
        if (!index->steps[0])
            return index->offset;
        output->iota = output->iota ? output->iota : ir_iota(b, output->domain->dims[0]);
        return ir_add(b, index->offset, ir_mul(b, output->iota, index->steps[0]));
    }
    for (int i = 0; i < output->known.count; i++)
        if (refs_coincide(output->known.items[i].ref, ref))
            return output->known.items[i].value;
    place_declare(b, ref->place);
    for (int i = 0; i < output->gathered.count; i++) {
        Value *earlier = output->gathered.items[i];
        if (earlier->args[0] == ref->place->memory && access_equal(earlier->access, &access))
            return earlier;
    }
    Value *load =
        ir_load(b, ref->place->memory, varies(&access) ? output->domain : &(Shape){0}, &access);
    if (ref_gathers(ref))
        LIST_PUSH(&b->context->arena, &output->gathered, load);
    remember(output, ref, load);
    return load;
}

// (k + 3) / 32 is k / 32 if k is a multiple of 4, so the rows of one group share its scale.
static Value *without_small_offset(Builder *b, Value *index, const Value *divisor) {
    int64_t group;
    if (index->shape.rank > 0 || index->type != TYPE_I64 || !ir_is_int(divisor, &group))
        return index;
    int64_t offset = linear_of(index).constant;
    if (offset <= 0 || offset >= group || group > INT32_MAX)
        return index;
    int64_t unit = INT64_C(1) << (64 - __builtin_clzll((uint64_t)offset));
    Value *start = ir_sub(b, index, ir_int(b, offset));
    return group % unit == 0 && prove_multiple(b->kernel, start, unit) &&
                   prove_le(b->kernel, NULL, start)
               ? start
               : index;
}

static Value *output_operation(Output *output, const Node *node, Value *const *values) {
    Builder *b = output->b;
    const Value *old = node->operation;
    Value *key[4] = {(Value *)old};
    Value **args = &key[1];
    for (int i = 0; i < old->arg_count; i++) {
        args[i] = values[node->args[i]];
        if (!args[i])
            return NULL;
    }
    if (old->op == OP_DIV && args[0])
        args[0] = without_small_offset(b, args[0], args[1]);
    Value *result = table_get(&output->operations, key, sizeof key);
    if (!result) {
        b->span = old->span;
        result = old->op == OP_BOUND ? ir_bound(b, args[0], args[1], old->text)
                                     : ir_map(b, old->op, old->type, old->rounding, args);
        table_put(&b->context->arena, &output->operations, key, sizeof key, result);
    }
    return result;
}

static void output_nodes(Output *output, const Statement *statement, Value **values) {
    for (int i = 1; i < statement->node_count; i++) {
        const Node *node = &statement->nodes[i];
        if (values[i])
            continue;
        output->b->span = statement->span;
        if (node->kind == NODE_SCALAR)
            values[i] = node->scalar;
        else if (node->kind == NODE_REF)
            values[i] = output_ref(output, &statement->refs[node->ref], values);
        else
            values[i] = output_operation(output, node, values);
    }
    output->b->span = statement->span;
}

static void output_store(Output *output, const Statement *statement, Value *const *values,
                         Value *result) {
    Builder *b = output->b;
    const Ref *destination = &statement->refs[0];
    if (statement->accumulates)
        result = ir_binary(b, statement->combine, output_ref(output, destination, values), result);
    forget_overwritten(output, destination);
    remember(output, destination, result);
    Access access;
    if (destination->place->memory)
        ir_store(b, destination->place->memory, statement->reduced ? &(Shape){0} : output->domain,
                 full_access(b, destination, values, &access), result);
}

// A local that is read before anything wrote it has no memory yet, and the loop is too late.
static void declare_unwritten(Builder *b, StatementList run, int reader) {
    for (int r = 1; r < run.items[reader].ref_count; r++) {
        Place *place = run.items[reader].refs[r].place;
        for (int earlier = 0; earlier < reader && place; earlier++)
            place = run.items[earlier].refs[0].place == place ? NULL : place;
        if (place)
            place_declare(b, place);
    }
}

void output_fused(Builder *b, StatementList run) {
    Arena *arena = &b->context->arena;
    Output output = {.b = b, .domain = &run.items[0].domain};
    Value ***values = ARENA_ARRAY(arena, Value **, (size_t)run.count);
    for (int i = 0; i < run.count; i++) {
        values[i] = ARENA_ARRAY(arena, Value *, (size_t)run.items[i].node_count);
        declare_unwritten(b, run, i);
        output_nodes(&output, &run.items[i], values[i]);
    }
    output.in_loop = true;
    if (output.domain->rank > 0)
        ir_begin_fused(b, output.domain);
    Value **totals = ARENA_ARRAY(arena, Value *, (size_t)run.count);
    for (int i = 0; i < run.count; i++) {
        const Statement *statement = &run.items[i];
        output_nodes(&output, statement, values[i]);
        Value *result = ir_broadcast(b, values[i][statement->result], output.domain);
        if (statement->reduced)
            totals[i] = ir_reduce(b, statement->combine, result, 1);
        else
            output_store(&output, statement, values[i],
                         statement->scanned ? ir_scan(b, result, 0) : result);
    }
    for (int i = 0; i < run.count; i++)
        if (totals[i])
            output_store(&output, &run.items[i], values[i], totals[i]);
    if (output.domain->rank > 0)
        ir_end(b);
}
