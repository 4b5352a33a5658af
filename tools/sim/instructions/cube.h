// The cube's moves and products: what they touch, and what they do to it.
#ifndef TILEC_SIM_CUBE_H
#define TILEC_SIM_CUBE_H

#include "tools/sim/core/core.h"

enum {
    CUBE_RESULT_BYTES = 4,
    CUBE_RESULT_ROW_BYTES = NPU_FRACTAL_ROWS * CUBE_RESULT_BYTES,
    CUBE_CHAINED_FRACTALS = 10, // a product of so many has ended before the next one needs it
};

static inline bool is_cube_work(NpuOp op) {
    return op >= NPU_ND2NZ_B8 && op <= NPU_COPY_MATRIX_CC_TO_GM;
}

// The sizes of a `mad`, in elements and in fractals.
typedef struct {
    int m, k, n;
    int size;  // of an element of a or b
    int width; // elements in a row of a fractal
    int m_fractals, k_fractals, n_fractals;
    int a_pitch; // fractals from one row of them to the next
} CubeProduct;

CubeProduct cube_product(const SimCommand *command);
// Where the `width` elements a[row, fractal * width ...] start, in bytes.
int64_t cube_a_offset(const CubeProduct *product, int row, int fractal);
// The same, of b[fractal * width ..., column].
int64_t cube_b_offset(const CubeProduct *product, int fractal, int column);
// Of the 16 results c[row, strip * 16 ...].
int64_t cube_c_offset(const CubeProduct *product, int row, int strip);

// An access has only two strides, so an instruction with three is queued in parts: one for each
// matrix, or for each half of a square. This counts them, once the operands are filled in.
int cube_part_count(const SimCommand *command);
// As footprint_describe.
bool cube_describe(SimCore *core, SimCommand *command);
// Of all the parts together. The repeats of a `mad` are its steps of one fractal by another, and
// its bytes 0; those of a move are its bursts, and bytes in GM if it has any there.
void cube_measure(const SimCommand *command, int64_t *repeats, int64_t *bytes);

// Does a move into L1, L0A or L0B between these, which are the command's accesses or else their
// marks. A source without memory reads as zeros.
void cube_move(const SimCommand *command, const SimAccess *dst, const SimAccess *src);
void cube_multiply(SimCore *core, const SimCommand *command);
void cube_store(const SimCommand *command);

#endif
