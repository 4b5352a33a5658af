#include "compiler/host/loops/vector_step.h"

#include "compiler/host/lanes/dot.h"
#include "compiler/ir/fold.h"
#include "compiler/ir/prove.h"

// The extreme of 16-bit floats is found as an f32, which spares narrowing it at every step.
static Type total_type(const Value *value) {
    return type_is(value->type, KIND_FLOAT) ? TYPE_F32 : value->type;
}

static LLVMValueRef convert(Emitter *e, LLVMValueRef vector, Type from, Type to) {
    return from == to ? vector : lanes_map(e->lanes, OP_CAST, from, to, ROUND_TRUNC, &vector);
}

static LLVMValueRef combine(Emitter *e, const Value *value, LLVMValueRef a, LLVMValueRef b) {
    Type type = total_type(value);
    return lanes_map(e->lanes, value->combine, type, type, ROUND_TRUNC, (LLVMValueRef[]){a, b});
}

LLVMValueRef total_identity(Emitter *e, const Value *value, int lanes) {
    Type type = total_type(value);
    return lanes_constant(e->lanes, type, fold_identity(value->combine, type), lanes);
}

LLVMValueRef total_add(Emitter *e, const Value *value, LLVMValueRef total, LLVMValueRef elements) {
    return combine(e, value, total, convert(e, elements, value->type, total_type(value)));
}

LLVMValueRef total_result(Emitter *e, const Value *value, LLVMValueRef total) {
    return convert(e, total, total_type(value), value->type);
}

FusedPart fused_part(const Value *value) {
    if (value->shape.rank > 0 || value->op == OP_REDUCE)
        return FUSED_WITHIN;
    bool waits = value->op == OP_STORE;
    for (int i = 0; i < value->arg_count; i++)
        waits |= value->args[i]->op == OP_REDUCE && value->args[i]->block == value->block;
    return waits ? FUSED_AFTER : FUSED_AHEAD;
}

static int64_t run_of_quotient(const Emitter *e, const Value *quotient, int lanes) {
    const Value *index = quotient->args[0];
    const Value *start = index->op == OP_ADD ? index->args[0] : NULL;
    int64_t run;
    if ((start ? index->args[1] : index)->op != OP_IOTA || !ir_is_int(quotient->args[1], &run) ||
        run <= 0 || (start && (start->shape.rank > 0 || !prove_le(e->kernel, NULL, start))))
        return 0;
    for (run &= -run; run >= lanes && start && !prove_multiple(e->kernel, start, run);)
        run /= 2;
    return run >= lanes ? run : 0;
}

static int64_t shorter_run(const VectorBody *body, int64_t run, const Value *operand) {
    for (int i = 0; i < body->operations.count && operand->shape.rank > 0; i++)
        if (body->operations.items[i].value == operand && body->operations.items[i].run < run)
            run = body->operations.items[i].run;
    return run;
}

static int64_t run_of(const Emitter *e, const VectorBody *body, const Value *value) {
    int64_t run = INT64_MAX;
    if (value->op == OP_LOAD) {
        for (int axis = 0; axis < value->access->rank; axis++)
            run = shorter_run(body, value->access->at[axis].steps[0] ? 0 : run,
                              value->access->at[axis].offset);
    } else if (value->op == OP_CAST && value->args[0]->type == TYPE_F8E8M0) {
        run = shorter_run(body, run, value->args[0]);
    } else if (value->type == TYPE_I64 && (op_is_map(value->op) || value->op == OP_BOUND)) {
        for (int i = 0; i < value->arg_count; i++)
            run = shorter_run(body, run, value->args[i]);
        if (!run && value->op == OP_DIV)
            run = run_of_quotient(e, value, body->lanes);
    }
    return run == INT64_MAX ? 0 : run;
}

static bool is_widened_i16(const Value *value) {
    return value->op == OP_CAST && type_fits_i16(value->args[0]->type);
}

// Integer sums wrap, so their order is free.
static bool sums_in_pairs(const Emitter *e, const VectorBody *body, const Value *value) {
    if (value->op != OP_REDUCE || value->combine != OP_ADD || value->type != TYPE_I32)
        return false;
    const Value *product = value->args[0];
    return body->lanes == e->lanes->cpu.products.lanes && product->op == OP_MUL &&
           product->shape.rank > 0 && is_widened_i16(product->args[0]) &&
           is_widened_i16(product->args[1]);
}

void vector_body_add(Emitter *e, VectorBody *body, const Value *value) {
    Operation operation = {
        .value = value, .run = run_of(e, body, value), .in_pairs = sums_in_pairs(e, body, value)};
    if (operation.run && (!body->run || operation.run < body->run))
        body->run = operation.run;
    if (value->op == OP_LOAD || value->op == OP_STORE)
        operation.address = address_of(e, value);
    for (int copy = 0; value->axes && copy < (value->op == OP_SCAN ? 1 : body->copies); copy++)
        operation.totals[copy] = emit_variable(e, total_identity(e, value, body->lanes));
    LIST_PUSH(e->arena, &body->operations, operation);
}

void vector_body_finish(Emitter *e, const VectorBody *body) {
    for (int i = 0; i < body->operations.count; i++) {
        const Operation *operation = &body->operations.items[i];
        const Value *value = operation->value;
        if (value->op != OP_REDUCE)
            continue;
        LLVMValueRef totals[MOST_COPIES] = {0};
        for (int copy = 0; copy < body->copies; copy++)
            totals[copy] = emit_read(e, operation->totals[copy]);
        for (int half = body->copies / 2; half > 0; half /= 2)
            for (int copy = 0; copy < half; copy++)
                totals[copy] = combine(e, value, totals[copy], totals[copy + half]);
        for (int half = body->lanes / 2; half > 0; half /= 2)
            totals[0] = combine(e, value, emit_slice(e, totals[0], NULL, 0, half),
                                emit_slice(e, totals[0], NULL, half, half));
        emit_define(e, value, total_result(e, value, totals[0]));
    }
}

static LLVMValueRef operand(Emitter *e, const Value *value, int lanes) {
    return value->shape.rank ? emit_value(e, value)
                             : lanes_splat(e->lanes, emit_plain(e, value), lanes);
}

// A step of several copies has a total for each.
static void step_reduce(Emitter *e, const Operation *operation, const Step *step, int lanes,
                        int copy) {
    const Value *value = operation->value;
    LLVMValueRef parts = convert(e, emit_value(e, value->args[0]), value->type, total_type(value));
    for (int first = 0; first < step->lanes; first += lanes, copy++) {
        LLVMValueRef total = emit_read(e, operation->totals[copy]);
        LLVMValueRef next = combine(e, value, total, emit_slice(e, parts, NULL, first, lanes));
        if (step->mask)
            next = LLVMBuildSelect(e->builder, step->mask, next, total, "");
        LLVMBuildStore(e->builder, next, operation->totals[copy]);
    }
}

static void step_pairs(Emitter *e, const VectorBody *body, const Operation *operation,
                       const Step *step, int copy) {
    const Value *product = operation->value->args[0];
    for (int first = 0; first < step->lanes; first += 2 * body->lanes, copy++) {
        LLVMValueRef pairs[2];
        for (int side = 0; side < 2; side++) {
            LLVMValueRef wide = operand(e, product->args[side], step->lanes);
            pairs[side] =
                LLVMBuildTrunc(e->builder, emit_slice(e, wide, NULL, first, 2 * body->lanes),
                               memory_type(e, TYPE_I16, 2 * body->lanes), "");
        }
        LLVMValueRef total = operation->totals[copy];
        LLVMBuildStore(e->builder,
                       dot_add(e->lanes, TYPE_I16, emit_read(e, total), pairs[0], pairs[1]), total);
    }
}

// Adds the vector to itself moved up by 1, 2, 4, ... lanes.
static LLVMValueRef step_scan(Emitter *e, const Operation *operation, int lanes) {
    const Value *value = operation->value;
    LLVMValueRef sums = convert(e, emit_value(e, value->args[0]), value->type, total_type(value));
    for (int distance = 1; distance < lanes; distance *= 2) {
        int picks[MOST_LANES];
        for (int lane = 0; lane < lanes; lane++)
            picks[lane] = lane < distance ? lanes : lane - distance;
        sums = combine(e, value, sums, emit_shuffle(e, sums, NULL, picks, lanes));
    }
    LLVMValueRef before = emit_read(e, operation->totals[0]);
    LLVMValueRef all = lanes_splat(e->lanes, emit_lane(e, sums, (unsigned)lanes - 1), lanes);
    LLVMBuildStore(e->builder, combine(e, value, before, all), operation->totals[0]);
    return total_result(e, value, combine(e, value, before, sums));
}

static Address step_address(Emitter *e, const Operation *operation) {
    const Value *access = operation->value;
    Address address = operation->address;
    for (int axis = 0; axis < access->access->rank; axis++) {
        const Value *indices = access->access->at[axis].offset;
        if (indices->shape.rank > 0)
            address_scatter(e, &address, emit_value(e, indices),
                            memory_stride(e, access->args[0], axis));
    }
    return address;
}

static LLVMValueRef step_value(Emitter *e, const Operation *operation, const Step *step) {
    const Value *value = operation->value;
    if (value->op == OP_LOAD) {
        Address address = step_address(e, operation);
        return memory_load(e, &address, step);
    }
    if (value->op == OP_SCAN)
        return step_scan(e, operation, step->lanes);
    if (value->op == OP_IOTA)
        return LLVMBuildAdd(e->builder, lanes_splat(e->lanes, step->at, step->lanes),
                            emit_lane_numbers(e->i64, step->lanes), "");
    LLVMValueRef args[3] = {0};
    for (int i = 0; i < value->arg_count; i++)
        args[i] = operand(e, value->args[i], step->lanes);
    if (value->op == OP_BOUND)
        emit_lane_check(e, value, args, step->mask);
    if (value->op == OP_VIEW || value->op == OP_BOUND)
        return args[0];
    return lanes_map(e->lanes, value->op, value->args[value->arg_count - 1]->type, value->type,
                     value->rounding, args);
}

// Only the first lane is worked out, as a scalar.
static LLVMValueRef step_shared(Emitter *e, const Operation *operation, const Step *step) {
    const Value *value = operation->value;
    Step first = {.lanes = 1, .mask = step->mask ? emit_slice(e, step->mask, NULL, 0, 1) : NULL};
    if (value->op == OP_LOAD) {
        Address address = operation->address;
        for (int axis = 0; axis < value->access->rank; axis++) {
            const Value *index = value->access->at[axis].offset;
            if (index->shape.rank > 0)
                address_advance(
                    e, &address,
                    emit_mul(e, emit_plain(e, index), memory_stride(e, value->args[0], axis)));
        }
        return memory_load(e, &address, &first);
    }
    LLVMValueRef args[3] = {0};
    for (int i = 0; i < value->arg_count; i++)
        args[i] = lanes_splat(e->lanes, emit_plain(e, value->args[i]), 1);
    if (value->op == OP_BOUND) {
        emit_lane_check(e, value, args, first.mask);
        return args[0];
    }
    if (value->op == OP_DIV && run_of_quotient(e, value, 1)) { // rounded down, LLVM sees repeats
        LLVMValueRef index = LLVMBuildAnd(e->builder, lanes_first(e->lanes, args[0]),
                                          emit_int(e, -operation->run), "");
        return lanes_splat(e->lanes,
                           LLVMBuildUDiv(e->builder, index, emit_plain(e, value->args[1]), ""), 1);
    }
    return lanes_map(e->lanes, value->op, value->args[value->arg_count - 1]->type, value->type,
                     value->rounding, args);
}

void vector_step(Emitter *e, const VectorBody *body, const Step *step, int copy) {
    for (int i = 0; i < body->operations.count; i++) {
        const Operation *operation = &body->operations.items[i];
        const Value *value = operation->value;
        Span outer = lines_locate(e->lanes, value->span);
        if (value->op == OP_STORE) {
            Address address = step_address(e, operation);
            memory_store(e, &address, step, operand(e, value->args[1], step->lanes));
        } else if (operation->in_pairs && step->lanes > body->lanes) {
            step_pairs(e, body, operation, step, copy);
        } else if (value->op == OP_REDUCE) {
            step_reduce(e, operation, step, body->lanes, copy);
        } else if (operation->run) {
            LLVMValueRef shared = lanes_first(e->lanes, step_shared(e, operation, step));
            emit_define(e, value, lanes_splat(e->lanes, shared, step->lanes));
        } else {
            emit_define(e, value, step_value(e, operation, step));
        }
        lines_locate(e->lanes, outer);
    }
}
