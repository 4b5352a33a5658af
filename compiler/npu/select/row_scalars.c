// Combines a few long rows with one number each, as in `x * scale[:, None]`. An instruction with a
// scalar is twice as fast as one with two tiles, and the scalar unit works out a few numbers sooner
// than the vector unit can start.
#include "compiler/npu/select/row_scalars.h"

#include "compiler/npu/select/scalar.h"
#include "compiler/npu/select/sweep.h"

enum {
    MAX_ROWS = 32, // each takes a register and an instruction of its own
    MIN_COLUMNS = 1024,
    MAX_SCALAR_MAPS = 6,
};

// The vector of which `value` repeats an element along each row, or null.
static const Value *spread_vector(const Value *value) {
    if (value->op != OP_VIEW || value->shape.rank != 2 || value->args[0]->shape.rank != 1)
        return NULL;
    const Index *index = &value->access->at[0];
    return ir_is(index->offset, 0) && index_steps_only_along(index, 0) ? value->args[0] : NULL;
}

// Whether a few maps that the scalar unit rounds alike make it from reductions, whose results
// nothing overwrites.
static bool can_recompute(const Value *vector, int *maps_left) {
    if (vector->shape.rank == 0 || vector->op == OP_REDUCE)
        return true;
    bool is_plain = vector->op == OP_ADD || vector->op == OP_SUB || vector->op == OP_MUL ||
                    vector->op == OP_DIV || vector->op == OP_SQRT;
    is_plain &= --*maps_left >= 0;
    for (int i = 0; is_plain && i < vector->arg_count; i++)
        is_plain = can_recompute(vector->args[i], maps_left);
    return is_plain;
}

static Number *recomputed(const Selector *s, const Value *vector, const Elements *at) {
    if (vector->shape.rank == 0 || vector->op == OP_REDUCE)
        return element_of(s, vector, at);
    Number *args[3] = {0};
    for (int i = 0; i < vector->arg_count; i++)
        args[i] = recomputed(s, vector->args[i], at);
    return scalar_map(s->m, vector, args);
}

static void find_scalars(const Selector *s, const Value *vector, bool negated, Number *rows,
                         Number **scalars) {
    Machine *m = s->m;
    bool recomputes = can_recompute(vector, &(int){MAX_SCALAR_MAPS});
    begin_step(m);
    Node *block = begin_block(m);
    for (int row = 0; row < rows->high; row++) {
        Elements at = {.row = constant(m, 0), .column = constant(m, row)};
        break_unless(m, is_less(m, at.column, rows), block);
        Number *scalar = recomputes ? recomputed(s, vector, &at) : element_of(s, vector, &at);
        scalars[row] = variable(m, TYPE_F32);
        emit_npu(m, npu_opcode(negated ? NPU_NEG : NPU_MOVE, TYPE_F32),
                 (Operand[]){{.number = scalars[row]}, {.number = scalar}}, 2);
    }
    end_construct(m);
    end_step(m);
}

bool select_with_row_scalars(const Selector *s, const Value *map) {
    if (map->type != TYPE_F32 || (map->op != OP_ADD && map->op != OP_SUB && map->op != OP_MUL))
        return false;
    int at = map->op == OP_SUB || spread_vector(map->args[1]);
    const Value *vector = spread_vector(map->args[at]);
    const Tile *src = &form_of(s, map->args[!at])->handy;
    if (!vector || number_of(s, vector) || map->args[!at]->shape.rank == 0 ||
        axes_of(&map->shape).rows < 0)
        return false;
    Tile layout = dense_layout(s, map->type, &map->shape);
    if (layout.rows->high > MAX_ROWS || layout.columns->high < MIN_COLUMNS)
        return false;
    Number *scalars[MAX_ROWS];
    find_scalars(s, vector, map->op == OP_SUB, layout.rows, scalars);
    Tile result = new_result(s, map);
    sweep_row_scalars(s->m, map->op == OP_MUL ? NPU_VMULS : NPU_VADDS, &result, src, scalars);
    define_dense(s, map, &result);
    return true;
}
