// A result is spoiled by its row of a, its column of b, and what it is added to. The padding of
// the factors spoils nothing.
#include "tools/sim/instructions/cube.h"
#include "tools/sim/sanitizer/marks.h"

#include <string.h>
#include <sys/param.h>

enum {
    MOST_EXTENT = 4096
};

static bool is_spoiled(const CubeProduct *p, const uint8_t *marks, int fractal) {
    static const uint8_t none[NPU_BLOCK_BYTES];
    return memcmp(marks, none, (size_t)MIN(p->k - fractal * p->width, p->width) * p->size) != 0;
}

void marks_of_product(const SimCommand *command, const SimAccess *marked) {
    CubeProduct p = cube_product(command);
    const uint8_t *a = access_in_place(&marked[NPU_ROLE_SRC0], 0, 1);
    const uint8_t *b = access_in_place(&marked[NPU_ROLE_SRC1], 0, 1);
    uint8_t *c = access_in_place(&marked[NPU_ROLE_DST], 0, 1);
    bool rows[MOST_EXTENT] = {0};
    bool columns[MOST_EXTENT] = {0};
    for (int fractal = 0; fractal < p.k_fractals; fractal++) {
        for (int row = 0; row < p.m; row++)
            rows[row] |= is_spoiled(&p, a + cube_a_offset(&p, row, fractal), fractal);
        for (int column = 0; column < p.n; column++)
            columns[column] |= is_spoiled(&p, b + cube_b_offset(&p, fractal, column), fractal);
    }
    if (command_int(command, NPU_ROLE_FIRST))
        memset(c, 0, marked[NPU_ROLE_DST].row_bytes);
    for (int row = 0; row < p.m_fractals * NPU_FRACTAL_ROWS; row++)
        for (int strip = 0; (row >= p.m || rows[row]) && strip < p.n_fractals; strip++)
            memset(c + cube_c_offset(&p, row, strip), 0xFF, CUBE_RESULT_ROW_BYTES);
    for (int column = 0; column < p.n_fractals * NPU_FRACTAL_ROWS; column++) {
        int64_t within = (int64_t)(column % NPU_FRACTAL_ROWS) * CUBE_RESULT_BYTES;
        for (int row = 0; (column >= p.n || columns[column]) && row < p.m; row++)
            memset(c + cube_c_offset(&p, row, column / NPU_FRACTAL_ROWS) + within, 0xFF,
                   CUBE_RESULT_BYTES);
    }
}

int64_t marks_of_stored_matrix(const SimCommand *command, const SimAccess *marked) {
    const SimAccess *dst = &marked[NPU_ROLE_DST];
    const SimAccess *src = &marked[NPU_ROLE_SRC0];
    int64_t n = command_int(command, NPU_ROLE_COLUMNS);
    int64_t size = dst->row_bytes / n;
    for (int64_t row = 0; row < dst->rows; row++) {
        uint8_t *to = dst->memory ? access_in_place(dst, row, 1) : NULL;
        for (int64_t column = 0; column < n; column++) {
            int64_t at = src->address + column / NPU_FRACTAL_ROWS * src->row_stride +
                         row * CUBE_RESULT_ROW_BYTES +
                         column % NPU_FRACTAL_ROWS * CUBE_RESULT_BYTES;
            // A result is marked whole or not at all.
            if (to)
                memset(to + column * size, src->memory[at], size);
            else if (src->memory[at])
                return at;
        }
    }
    return -1;
}
