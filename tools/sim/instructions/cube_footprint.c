#include "tools/sim/instructions/cube.h"
#include "tools/sim/instructions/footprint.h"

#include <inttypes.h>

CubeProduct cube_product(const SimCommand *command) {
    CubeProduct product = {.m = (int)command_int(command, NPU_ROLE_ROWS),
                           .k = (int)command_int(command, NPU_ROLE_DEPTH),
                           .n = (int)command_int(command, NPU_ROLE_COLUMNS),
                           .size = type_bytes(command->opcode.type)};
    product.width = NPU_BLOCK_BYTES / product.size;
    product.m_fractals = (int)divide_up(product.m, NPU_FRACTAL_ROWS);
    product.k_fractals = (int)divide_up(product.k, product.width);
    product.n_fractals = (int)divide_up(product.n, NPU_FRACTAL_ROWS);
    bool pairs = command->opcode.type == TYPE_F32 && command_int(command, NPU_ROLE_MODE);
    product.a_pitch = product.k_fractals + (pairs ? product.k_fractals % 2 : 0);
    return product;
}

static int64_t block_offset(int64_t fractal, int row) {
    return fractal * NPU_FRACTAL_BYTES + (int64_t)(row % NPU_FRACTAL_ROWS) * NPU_BLOCK_BYTES;
}

int64_t cube_a_offset(const CubeProduct *product, int row, int fractal) {
    if (product->m == 1)
        return (int64_t)fractal * NPU_BLOCK_BYTES;
    return block_offset(row / NPU_FRACTAL_ROWS * product->a_pitch + fractal, row);
}

int64_t cube_b_offset(const CubeProduct *product, int fractal, int column) {
    return block_offset(fractal * product->n_fractals + column / NPU_FRACTAL_ROWS, column);
}

int64_t cube_c_offset(const CubeProduct *product, int row, int strip) {
    return ((int64_t)strip * product->m_fractals * NPU_FRACTAL_ROWS + row) * CUBE_RESULT_ROW_BYTES;
}

static int square_fractals(const SimCommand *command) {
    NpuForm form = command_info(command)->form;
    bool moves_squares = form == NPU_FORM_SQUARES_TO_A || form == NPU_FORM_SQUARES_TO_B;
    return moves_squares && type_bytes(command->opcode.type) != 2 ? 2 : 1;
}

int cube_part_count(const SimCommand *command) {
    return command_info(command)->form == NPU_FORM_LOAD_MATRIX
               ? (int)command_int(command, NPU_ROLE_REPEAT)
               : square_fractals(command);
}

void cube_measure(const SimCommand *command, int64_t *repeats, int64_t *bytes) {
    if (command->opcode.op == NPU_MAD) {
        CubeProduct p = cube_product(command);
        int passes = command->opcode.type == TYPE_F32 ? 2 : 1;
        *repeats = (int64_t)p.m_fractals * p.k_fractals * p.n_fractals * passes;
        *bytes = 0;
        return;
    }
    const SimAccess *src = &command->accesses[NPU_ROLE_SRC0];
    const SimAccess *counted = access_in_gm(src) ? src : &command->accesses[NPU_ROLE_DST];
    *repeats = counted->rows * cube_part_count(command);
    *bytes = *repeats * counted->row_bytes;
}

static void advance(SimCommand *command, NpuRole role, int64_t bytes) {
    command->operands[role].i = (int64_t)((uint64_t)command_int(command, role) + (uint64_t)bytes);
}

static bool describe_load(SimCore *core, SimCommand *command) {
    int size = type_bytes(command->opcode.type);
    int64_t rows = command_int(command, NPU_ROLE_REPEAT) ? command_int(command, NPU_ROLE_ROWS) : 0;
    int64_t bytes = command_int(command, NPU_ROLE_COLUMNS) * size;
    for (NpuRole role = NPU_ROLE_DST; role <= NPU_ROLE_SRC0; role++)
        advance(command, role,
                command->part * command_int(command, NPU_ROLE_DST_REPEAT + role) * size);
    int64_t strips = divide_up(bytes, NPU_BLOCK_BYTES);
    int64_t strip_stride = command_int(command, NPU_ROLE_STRIP) * NPU_BLOCK_BYTES;
    // A row of the access is a strip, and so most often one run of bytes.
    SimAccess dst = dense_rows(strips, rows * NPU_BLOCK_BYTES, strip_stride);
    dst.block_stride = command_int(command, NPU_ROLE_DST_BLOCK) * NPU_BLOCK_BYTES;
    int64_t meeting = 1; // the fewest strips that span whole rows
    while (meeting < strips && meeting * strip_stride % dst.block_stride)
        meeting++;
    if (meeting < strips && meeting * strip_stride / dst.block_stride < rows)
        return sim_fail(core, command->instruction,
                        "with this dst_strip and dst_row, the strips of %" PRId64 " rows overlap",
                        rows);
    SimAccess src = dense_rows(rows, bytes, command_int(command, NPU_ROLE_SRC0_BLOCK) * size);
    return footprint_place(core, command, NPU_ROLE_SRC0, src, size) &&
           footprint_place(core, command, NPU_ROLE_DST, dst, NPU_BLOCK_BYTES);
}

static bool describe_fractals(SimCore *core, SimCommand *command) {
    if (command_int(command, NPU_ROLE_MODE) && type_bytes(command->opcode.type) != 2)
        return sim_fail(core, command->instruction,
                        "only 16-bit fractals can be transposed; use %s_transpose",
                        command_info(command)->name);
    int64_t unit = (int64_t)square_fractals(command) * NPU_FRACTAL_BYTES;
    int64_t repeats = command_int(command, NPU_ROLE_REPEAT);
    advance(command, NPU_ROLE_SRC0, command_int(command, NPU_ROLE_FIRST) * unit);
    advance(command, NPU_ROLE_DST,
            command->part * (1 + command_int(command, NPU_ROLE_STRIP)) * NPU_FRACTAL_BYTES);
    SimAccess src = dense_rows(repeats, unit, command_int(command, NPU_ROLE_SRC0_REPEAT) * unit);
    SimAccess dst = dense_rows(repeats, NPU_FRACTAL_BYTES,
                               (1 + command_int(command, NPU_ROLE_DST_GAP)) * NPU_FRACTAL_BYTES);
    return footprint_place(core, command, NPU_ROLE_SRC0, src, NPU_BLOCK_BYTES) &&
           footprint_place(core, command, NPU_ROLE_DST, dst, NPU_FRACTAL_BYTES);
}

static bool describe_product(SimCore *core, SimCommand *command) {
    CubeProduct p = cube_product(command);
    if (p.m == 0 || p.k == 0 || p.n == 0)
        return true;
    int64_t depth_bytes = (int64_t)p.k_fractals * NPU_FRACTAL_BYTES;
    SimAccess a =
        p.m == 1 ? dense_rows(1, (int64_t)p.k_fractals * NPU_BLOCK_BYTES, 0)
                 : dense_rows(p.m_fractals, depth_bytes, (int64_t)p.a_pitch * NPU_FRACTAL_BYTES);
    SimAccess b = dense_rows(1, depth_bytes * p.n_fractals, 0);
    SimAccess c = dense_rows(1, cube_c_offset(&p, 0, p.n_fractals), 0);
    return footprint_place(core, command, NPU_ROLE_SRC0, a, NPU_FRACTAL_BYTES) &&
           footprint_place(core, command, NPU_ROLE_SRC1, b, NPU_FRACTAL_BYTES) &&
           footprint_place(core, command, NPU_ROLE_DST, c, NPU_RESULT_FRACTAL_BYTES);
}

static bool describe_store(SimCore *core, SimCommand *command) {
    bool narrows = command_int(command, NPU_ROLE_MODE) != NPU_QUANT_NONE;
    int size = narrows ? 2 : CUBE_RESULT_BYTES;
    int64_t m = command_int(command, NPU_ROLE_ROWS);
    int64_t n = command_int(command, NPU_ROLE_COLUMNS);
    int64_t pitch = command_int(command, NPU_ROLE_DST_BLOCK);
    if (!core->settings.stores_one_matrix)
        return sim_fail(core, command->instruction, "set_nd_para has not been given before it");
    if (narrows && command->opcode.type != TYPE_F32)
        return sim_fail(core, command->instruction, "only f32 results can be narrowed by quant");
    if (m > 1 && pitch < n)
        return sim_fail(core, command->instruction,
                        "rows of %" PRId64 " overlap at a dst_row of %" PRId64, n, pitch);
    SimAccess src = dense_rows(divide_up(n, NPU_FRACTAL_ROWS), m * CUBE_RESULT_ROW_BYTES,
                               command_int(command, NPU_ROLE_STRIP) * CUBE_RESULT_ROW_BYTES);
    return footprint_place(core, command, NPU_ROLE_SRC0, src, CUBE_RESULT_ROW_BYTES) &&
           footprint_place(core, command, NPU_ROLE_DST, dense_rows(m, n * size, pitch * size),
                           size);
}

bool cube_describe(SimCore *core, SimCommand *command) {
    switch (command_info(command)->form) {
    case NPU_FORM_LOAD_MATRIX:
        return describe_load(core, command);
    case NPU_FORM_PRODUCT:
        return describe_product(core, command);
    case NPU_FORM_STORE_MATRIX:
        return describe_store(core, command);
    default:
        return describe_fractals(core, command);
    }
}
