// A tile of the result stays in L0C while its operands stream by: in chunks from GM to L1, and in
// steps from there to L0A and L0B. docs/assembly.md gives the layouts.
#include "compiler/npu/cube/routine.h"

#include <sys/param.h>

enum {
    SIDE = NPU_FRACTAL_ROWS,
    WIDEST_SQUARE = 32,
    SUM_BYTES = 4,
    UNORDERED_FRACTALS = 10, // products into fewer need a barrier between them
};

// An operand's part in one tile of the result.
typedef struct {
    GemmMatrix matrix;
    const Matrices *source;
    bool turned;    // its rows in GM run across the depth
    Number *offset; // of its first element
    Number *kept;   // its rows or columns in the tile
    Number *kept_stride;
    Number *depth_stride;
} Panel;

static int most_kept(GemmMatrix matrix) {
    return matrix == GEMM_LEFT ? TILE_ROWS : TILE_COLUMNS;
}

// A square of f32 is transposed from two fractals side by side, so L1 holds bands of 16 rows.
static bool lies_in_bands(const Panel *panel) {
    return panel->turned && panel->source->type == TYPE_F32;
}

static void load_chunk(const Cube *cube, const Panel *panel, Number *half, const Pieces *chunk) {
    Machine *m = cube->m;
    int size = type_bytes(panel->source->type);
    int most = most_kept(panel->matrix);
    NpuOp op = size == 1 ? NPU_ND2NZ_B8 : size == 2 ? NPU_ND2NZ_B16 : NPU_ND2NZ_B32;
    int strip = lies_in_bands(panel) ? SIDE : panel->turned ? CHUNK_BYTES / size : most;
    // Rows that coincide, or lie further apart than the move can say, go one at a time.
    Number *stride = panel->turned ? panel->depth_stride : panel->kept_stride;
    Number *limit = constant(m, npu_operand_max(op, NPU_ROLE_SRC0_BLOCK) + 1);
    Number *fits = both_hold(m, is_positive(m, stride), is_less(m, stride, limit));
    Number *one = constant(m, 1);
    Pieces rows = begin_batches(m, panel->turned ? chunk->size : panel->kept,
                                greatest(m, scaled(m, fits, strip), one));
    Number *place = rows.begin;
    if (lies_in_bands(panel))
        place = plus(m, place, scaled(m, divided(m, place, SIDE), (2 * most) - SIDE));
    Number *from = plus(m, plus(m, panel->offset, times(m, chunk->begin, panel->depth_stride)),
                        times(m, rows.begin, stride));
    Roles roles = {
        .of = {
            [NPU_ROLE_DST] =
                address_in(m, cube->l1.of[panel->matrix], half, scaled(m, place, NPU_BLOCK_BYTES)),
            [NPU_ROLE_SRC0] = {.buffer = panel->source->tensor, .number = scaled(m, from, size)},
            [NPU_ROLE_REPEAT].number = one,
            [NPU_ROLE_ROWS].number = rows.size,
            [NPU_ROLE_COLUMNS].number = panel->turned ? panel->kept : chunk->size,
            [NPU_ROLE_SRC0_BLOCK].number = greatest(m, times(m, fits, stride), one),
            [NPU_ROLE_STRIP].number = constant(m, strip),
        }};
    emit_roles(m, npu_opcode(op, TYPE_NONE), &roles);
    end_pieces(m, &rows);
}

// One step of a chunk on its way through L0A and L0B.
typedef struct {
    Pieces part;
    Number *l1_half;
    Number *l0_half;
    Number *deep; // fractals along the depth in L0A
    Number *wide; // and along the columns in L0B
} Step;

// A move takes a row of fractals, or of squares, across the depth.
static void load_step(const Cube *cube, const Panel *panel, const Step *step) {
    static const NpuOp ops[GEMM_MATRICES][2] = {
        [GEMM_LEFT] = {NPU_LOAD_CBUF_TO_CA, NPU_LOAD_CBUF_TO_CA_TRANSPOSE},
        [GEMM_RIGHT] = {NPU_LOAD_CBUF_TO_CB, NPU_LOAD_CBUF_TO_CB_TRANSPOSE},
    };
    Machine *m = cube->m;
    Type type = panel->source->type;
    int width = NPU_BLOCK_BYTES / type_bytes(type);
    int unit_depth = panel->turned ? MAX(SIDE, width) : width;
    int unit_kept = panel->turned ? unit_depth : SIDE;
    bool depth_first = panel->turned && !lies_in_bands(panel); // in L1
    Number *one = constant(m, 1);
    Number *next_kept = panel->matrix == GEMM_LEFT ? step->deep : one;
    Number *next_deep = panel->matrix == GEMM_LEFT ? one : step->wide;
    Pieces row = begin_each(m, step->part.size, unit_depth);
    Number *unit = divided(m, plus(m, step->part.begin, row.begin), unit_depth);
    Number *to = times(m, row.begin, scaled(m, next_deep, NPU_FRACTAL_BYTES / width));
    Roles roles = {
        .of = {
            [NPU_ROLE_DST] = address_in(m, cube->l0.of[panel->matrix], step->l0_half, to),
            [NPU_ROLE_SRC0] =
                address_in(m, cube->l1.of[panel->matrix], step->l1_half, constant(m, 0)),
            [NPU_ROLE_FIRST].number =
                scaled(m, unit, depth_first ? 1 : most_kept(panel->matrix) / SIDE),
            [NPU_ROLE_REPEAT].number = divided_up(m, panel->kept, unit_kept),
            [NPU_ROLE_SRC0_REPEAT].number =
                constant(m, depth_first ? CHUNK_BYTES / NPU_BLOCK_BYTES : 1),
            [NPU_ROLE_DST_GAP].number = minus(m, scaled(m, next_kept, unit_kept / SIDE), one),
            [NPU_ROLE_STRIP].number = minus(m, width > SIDE ? next_kept : next_deep, one),
        }};
    emit_roles(m, npu_opcode(ops[panel->matrix][panel->turned], type), &roles);
    end_pieces(m, &row);
}

// Rows and columns are rounded up to what the moves fill; the surplus is never stored.
static void add_chunk(const Cube *cube, const Panel *panels, const Pieces *chunk, Operand sums) {
    Machine *m = cube->m;
    const Panel *left = &panels[GEMM_LEFT];
    const Panel *right = &panels[GEMM_RIGHT];
    Type type = left->source->type;
    int width = NPU_BLOCK_BYTES / type_bytes(type);
    Number *rows = greatest(m, left->kept, constant(m, SIDE)); // one row has a layout of its own
    Number *columns = rounded_up(m, right->kept, right->turned && width > SIDE ? width : 1);
    Step step = {.l1_half = take_half(m, &cube->l1), .wide = divided_up(m, columns, SIDE)};
    load_chunk(cube, left, step.l1_half, chunk);
    load_chunk(cube, right, step.l1_half, chunk);
    hand_over(m, &cube->l1, step.l1_half);
    step.part = begin_each(m, chunk->size, STEP_BYTES / type_bytes(type));
    step.l0_half = take_half(m, &cube->l0);
    step.deep = divided_up(m, rounded_up(m, step.part.size, lies_in_bands(left) ? SIDE : 1), width);
    load_step(cube, left, &step);
    load_step(cube, right, &step);
    hand_over(m, &cube->l0, step.l0_half);
    Number *fractals = times(m, divided_up(m, rows, SIDE), step.wide);
    begin_if(m, is_less(m, fractals, constant(m, UNORDERED_FRACTALS)));
    emit_barrier(m, NPU_PIPE_M);
    end_construct(m);
    Number *zero = constant(m, 0);
    Roles roles = {.of = {
                       [NPU_ROLE_DST] = sums,
                       [NPU_ROLE_SRC0] = address_in(m, cube->l0.of[GEMM_LEFT], step.l0_half, zero),
                       [NPU_ROLE_SRC1] = address_in(m, cube->l0.of[GEMM_RIGHT], step.l0_half, zero),
                       [NPU_ROLE_ROWS].number = rows,
                       [NPU_ROLE_DEPTH].number = step.part.size,
                       [NPU_ROLE_COLUMNS].number = columns,
                       [NPU_ROLE_MODE].number = constant(m, lies_in_bands(left)),
                       [NPU_ROLE_FIRST].number =
                           is_less(m, plus(m, chunk->begin, step.part.begin), constant(m, 1)),
                   }};
    emit_roles(m, npu_opcode(NPU_MAD, type), &roles);
    give_back(m, &cube->l0, step.l0_half);
    end_pieces(m, &step.part);
    give_back(m, &cube->l1, step.l1_half);
}

static void store_sums(Machine *m, const Job *job, const Panel *panels, Operand sums) {
    const Matrices *result = &job->of[GEMM_RESULT];
    NpuQuant quant = result->type == TYPE_F16    ? NPU_QUANT_F16
                     : result->type == TYPE_BF16 ? NPU_QUANT_BF16
                                                 : NPU_QUANT_NONE;
    Number *to = scaled(m, panels[GEMM_RESULT].offset, type_bytes(result->type));
    Roles roles = {.of = {
                       [NPU_ROLE_DST] = {.buffer = result->tensor, .number = to},
                       [NPU_ROLE_SRC0] = sums,
                       [NPU_ROLE_ROWS].number = panels[GEMM_LEFT].kept,
                       [NPU_ROLE_COLUMNS].number = panels[GEMM_RIGHT].kept,
                       [NPU_ROLE_DST_BLOCK].number = result->strides[job->rank - 2],
                       [NPU_ROLE_STRIP].number = rounded_up(m, panels[GEMM_LEFT].kept, SIDE),
                       [NPU_ROLE_MODE].number = constant(m, quant),
                   }};
    emit_roles(m, npu_opcode(NPU_COPY_MATRIX_CC_TO_GM, matmul_total_type(job->of[GEMM_LEFT].type)),
               &roles);
}

// A tile that is sure to fit half of L0C is stored while the next is multiplied.
static void multiply_tile(const Cube *cube, const Job *job, const Panel *panels) {
    Machine *m = cube->m;
    const Stage *stage = &cube->sums;
    int64_t most = roundup(panels[GEMM_LEFT].kept->high, SIDE) *
                   roundup(panels[GEMM_RIGHT].kept->high, WIDEST_SQUARE) * SUM_BYTES;
    int halves = most <= NPU_L0C_BYTES / 2 ? 1 : 2;
    Number *first = halves == 1 ? take_half(m, stage) : constant(m, 0);
    for (int half = 0; halves == 2 && half < halves; half++)
        await_return(m, stage, constant(m, half));
    Operand sums = address_in(m, stage->of[GEMM_RESULT], first, constant(m, 0));
    Pieces chunk = begin_each(m, job->depth, CHUNK_BYTES / type_bytes(job->of[GEMM_LEFT].type));
    add_chunk(cube, panels, &chunk, sums);
    end_pieces(m, &chunk);
    hand_over(m, stage, first);
    store_sums(m, job, panels, sums);
    for (int half = 0; half < halves; half++)
        give_back(m, stage, plus(m, first, constant(m, half)));
}

static Number *quotient(Machine *m, Number *count, Number *size) {
    if (size->is_constant && size->constant.i > 0)
        return divided(m, count, size->constant.i);
    Number *result = compute2(m, NPU_DIV, TYPE_I64, count, size);
    result->low = 0;
    return result;
}

static Number *pieces_of(Machine *m, Number *count, Number *size) {
    return quotient(m, plus(m, count, minus(m, size, constant(m, 1))), size);
}

// Tiles narrow to fill the last round of the sharers. `bands` are the tiles down a column.
static Number *tile_width(Machine *m, const Job *job, Number *bands) {
    Number *widest = constant(m, TILE_COLUMNS);
    if (number_is(job->sharers, 1))
        return widest;
    Number *one = constant(m, 1);
    Number *columns = greatest(m, job->extents[job->rank - 1], one);
    bands = greatest(m, bands, one);
    Number *rounds = pieces_of(m, times(m, bands, pieces_of(m, columns, widest)), job->sharers);
    Number *across = quotient(m, times(m, rounds, job->sharers), bands);
    return rounded_up(m, least(m, pieces_of(m, columns, across), widest), SIDE);
}

static Panel panel_at(Machine *m, const Job *job, GemmMatrix matrix, Number *const *corner,
                      Number *const *sizes) {
    const Matrices *source = &job->of[matrix];
    int kept = kept_axis(matrix, job->rank);
    int depth = depth_axis(matrix, job->rank);
    Panel panel = {matrix,
                   source,
                   !number_is(source->strides[depth], 1),
                   source->offset,
                   least(m, minus(m, job->extents[kept], corner[kept]), sizes[kept]),
                   source->strides[kept],
                   source->strides[depth]};
    for (int axis = 0; axis < job->rank; axis++)
        if (axis != depth || matrix == GEMM_RESULT)
            panel.offset = plus(m, panel.offset, times(m, corner[axis], source->strides[axis]));
    if (!panel.kept->is_constant)
        panel.kept->low = MAX(panel.kept->low, 0);
    return panel;
}

void multiply(const Cube *cube, const Job *job) {
    Machine *m = cube->m;
    int last = job->rank - 1;
    Number *sizes[MAX_RANK] = {0};
    Number *counts[MAX_RANK];
    Number *tiles = constant(m, 1);
    for (int axis = 0; axis <= last; axis++) {
        sizes[axis] = axis == last ? tile_width(m, job, tiles)
                                   : constant(m, axis == last - 1 ? TILE_ROWS : 1);
        counts[axis] = pieces_of(m, job->extents[axis], sizes[axis]);
        tiles = times(m, tiles, counts[axis]);
    }
    Pieces turn = begin_each(
        m, pieces_of(m, greatest(m, minus(m, tiles, job->share), constant(m, 0)), job->sharers), 1);
    Number *index = plus(m, job->share, times(m, turn.begin, job->sharers));
    Number *corner[MAX_RANK] = {0};
    for (int axis = last; axis >= 0; axis--) {
        Number *place = constant(m, 0);
        if (counts[axis]->high > 1) {
            place = compute2(m, NPU_MOD, TYPE_I64, index, counts[axis]);
            place->low = 0;
            index = quotient(m, index, counts[axis]);
        }
        corner[axis] = times(m, place, sizes[axis]);
    }
    Panel panels[GEMM_MATRICES];
    for (int matrix = 0; matrix < GEMM_MATRICES; matrix++)
        panels[matrix] = panel_at(m, job, matrix, corner, sizes);
    multiply_tile(cube, job, panels);
    end_pieces(m, &turn);
}
