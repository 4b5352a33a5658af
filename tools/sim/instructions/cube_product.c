// `mad`. Every type is multiplied as f32, in the order of k, with each product and sum rounded.
#include "tools/sim/arithmetic/lanes.h"
#include "tools/sim/instructions/cube.h"

#include <string.h>
#include <sys/param.h>

enum {
    COLUMNS = NPU_FRACTAL_ROWS,
    ROWS_AT_ONCE = 4,
    MOST_DEPTH = 1024, // so many products of i8 add up exactly in f32
};

typedef float Eight __attribute__((vector_size(32), aligned(4), may_alias));

// So that the sums stay in registers.
#define UNROLLED _Pragma("GCC unroll 8")

// c[4, 16] += a[4, depth] @ b[depth, 16], where the rows of `a` are `pitch` apart.
VECTORISED static void multiply_rows(Eight *c, const float *a, int64_t pitch, const Eight *b,
                                     int64_t depth) {
    Eight sums[2 * ROWS_AT_ONCE];
    UNROLLED for (int i = 0; i < COUNT_OF(sums); i++) sums[i] = c[i];
    for (const float *end = a + depth; a < end; a++, b += 2) {
        UNROLLED for (int i = 0; i < COUNT_OF(sums); i++) sums[i] += a[i / 2 * pitch] * b[i % 2];
    }
    UNROLLED for (int i = 0; i < COUNT_OF(sums); i++) c[i] = sums[i];
}

// Some fractals along k, which are multiplied in one go.
typedef struct {
    const SimCommand *command;
    CubeProduct product;
    int first;
    int count;
    int64_t pitch; // elements in them
} Stretch;

static const uint8_t *start_of(const Stretch *stretch, NpuRole role) {
    return access_in_place(&stretch->command->accesses[role], 0, 1);
}

// Row by row.
static void widen_a(const Stretch *stretch, float *out) {
    const CubeProduct *p = &stretch->product;
    const uint8_t *a = start_of(stretch, NPU_ROLE_SRC0);
    _Alignas(float) uint8_t packed[MOST_DEPTH * sizeof(float)];
    for (int row = 0; row < p->m; row++, out += stretch->pitch) {
        for (int64_t i = 0; i < stretch->count; i++)
            memcpy(packed + i * NPU_BLOCK_BYTES, a + cube_a_offset(p, row, stretch->first + (int)i),
                   NPU_BLOCK_BYTES);
        const float *values =
            lanes_widen(stretch->command->opcode.type, packed, (int)stretch->pitch, out);
        if (values != out)
            memcpy(out, values, stretch->pitch * sizeof *out);
    }
    memset(out, 0, (ROWS_AT_ONCE - 1) * stretch->pitch * sizeof *out);
}

// The 16 columns of a strip, row by row.
static void widen_b(const Stretch *stretch, int strip, float *out) {
    const CubeProduct *p = &stretch->product;
    const uint8_t *b = start_of(stretch, NPU_ROLE_SRC1);
    float spare[NPU_FRACTAL_BYTES];
    for (int i = 0; i < stretch->count; i++) {
        const float *values = lanes_widen(stretch->command->opcode.type,
                                          b + cube_b_offset(p, stretch->first + i, strip * COLUMNS),
                                          COLUMNS * p->width, spare);
        for (int row = 0; row < p->width; row++)
            for (int column = 0; column < COLUMNS; column++)
                *out++ = values[column * p->width + row];
    }
}

static void add_saturating(int32_t *results, const float *sums) {
    for (int i = 0; i < ROWS_AT_ONCE * COLUMNS; i++) {
        int64_t total = results[i] + (int64_t)sums[i];
        results[i] = (int32_t)MAX(MIN(total, INT32_MAX), INT32_MIN);
    }
}

static void multiply_stretch(const Stretch *stretch, uint8_t *c, float *a) {
    const CubeProduct *p = &stretch->product;
    int64_t depth = MIN(stretch->pitch, p->k - stretch->first * p->width);
    _Alignas(64) float b[MOST_DEPTH * COLUMNS];
    widen_a(stretch, a);
    for (int strip = 0; strip < p->n_fractals; strip++) {
        widen_b(stretch, strip, b);
        for (int row = 0; row < p->m; row += ROWS_AT_ONCE) {
            void *results = c + cube_c_offset(p, row, strip);
            const float *rows = a + row * stretch->pitch;
            if (stretch->command->opcode.type == TYPE_I8) {
                float sums[ROWS_AT_ONCE * COLUMNS] = {0};
                multiply_rows((Eight *)sums, rows, stretch->pitch, (const Eight *)b, depth);
                add_saturating(results, sums);
            } else {
                multiply_rows(results, rows, stretch->pitch, (const Eight *)b, depth);
            }
        }
    }
}

static void spoil_padding(const CubeProduct *p, uint8_t *c) {
    int64_t spare_rows = p->m_fractals * NPU_FRACTAL_ROWS - p->m;
    for (int strip = 0; strip < p->n_fractals; strip++)
        sim_fill_garbage(c + cube_c_offset(p, p->m, strip), spare_rows * CUBE_RESULT_ROW_BYTES);
    int64_t used = (int64_t)(p->n % COLUMNS) * CUBE_RESULT_BYTES;
    for (int row = 0; used && row < p->m; row++)
        sim_fill_garbage(c + cube_c_offset(p, row, p->n_fractals - 1) + used,
                         CUBE_RESULT_ROW_BYTES - used);
}

void cube_multiply(SimCore *core, const SimCommand *command) {
    const SimAccess *dst = &command->accesses[NPU_ROLE_DST];
    uint8_t *c = access_in_place(dst, 0, 1);
    if (command_int(command, NPU_ROLE_FIRST))
        memset(c, 0, dst->row_bytes);
    Stretch stretch = {.command = command, .product = cube_product(command)};
    const CubeProduct *p = &stretch.product;
    for (; stretch.first < p->k_fractals; stretch.first += stretch.count) {
        stretch.count = MIN(p->k_fractals - stretch.first, MOST_DEPTH / p->width);
        stretch.pitch = (int64_t)stretch.count * p->width;
        multiply_stretch(&stretch, c, core->machine->widened);
    }
    spoil_padding(p, c);
}
