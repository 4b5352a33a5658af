#include "tools/sim/arithmetic/lanes.h"
#include "tools/sim/instructions/cube.h"

#include <string.h>
#include <sys/param.h>

static void cut_into_strips(const SimAccess *dst, const SimAccess *src) {
    int64_t whole = src->memory ? src->row_bytes / NPU_BLOCK_BYTES : 0;
    for (int64_t row = 0; row < src->rows; row++) {
        const uint8_t *from = src->memory ? access_in_place(src, row, 1) : NULL;
        uint8_t *to = dst->memory + dst->address + row * dst->block_stride;
        for (int64_t strip = 0; from && strip < whole; strip++)
            memcpy(to + strip * dst->row_stride, from + strip * NPU_BLOCK_BYTES, NPU_BLOCK_BYTES);
        for (int64_t strip = whole; strip < dst->rows; strip++) {
            memset(to + strip * dst->row_stride, 0, NPU_BLOCK_BYTES);
            if (from)
                memcpy(to + strip * dst->row_stride, from + strip * NPU_BLOCK_BYTES,
                       src->row_bytes % NPU_BLOCK_BYTES);
        }
    }
}

// Writes one fractal of a transposed square. The fractals of a square of bytes lie one above the
// other, and those of 32-bit elements side by side.
static inline void transpose_half(uint8_t *to, const uint8_t *square, int half, int size) {
    int width = NPU_BLOCK_BYTES / size;
    for (int row = 0; row < NPU_FRACTAL_ROWS; row++) {
        for (int column = 0; column < width; column++, to += size) {
            int from_row = column + (size == 4 ? half * width : 0);
            int from_column = row + (size == 1 ? half * NPU_FRACTAL_ROWS : 0);
            int at = from_column / width * NPU_FRACTAL_BYTES + from_row * NPU_BLOCK_BYTES +
                     from_column % width * size;
            memcpy(to, square + at, size);
        }
    }
}

void cube_move(const SimCommand *command, const SimAccess *dst, const SimAccess *src) {
    NpuForm form = command_info(command)->form;
    if (form == NPU_FORM_LOAD_MATRIX) {
        cut_into_strips(dst, src);
        return;
    }
    bool transposes = form == NPU_FORM_SQUARES_TO_A || form == NPU_FORM_SQUARES_TO_B ||
                      command_int(command, NPU_ROLE_MODE);
    int size = type_bytes(command->opcode.type);
    for (int64_t i = 0; i < dst->rows; i++) {
        uint8_t *to = access_in_place(dst, i, 1);
        const uint8_t *from = access_in_place(src, i, 1);
        if (!transposes)
            memcpy(to, from, NPU_FRACTAL_BYTES);
        else if (size == 1) // each size gets a loop of its own
            transpose_half(to, from, command->part, 1);
        else if (size == 2)
            transpose_half(to, from, command->part, 2);
        else
            transpose_half(to, from, command->part, 4);
    }
}

static void store_results(const SimCommand *command, uint8_t *to, const uint8_t *from, int count) {
    union {
        float reals[NPU_FRACTAL_ROWS];
        int32_t integers[NPU_FRACTAL_ROWS];
    } results;
    memcpy(&results, from, sizeof results);
    for (int i = 0; command_int(command, NPU_ROLE_RELU) && i < count; i++) {
        if (command->opcode.type == TYPE_F32)
            results.reals[i] = lane_max(results.reals[i], 0);
        else
            results.integers[i] = MAX(results.integers[i], 0);
    }
    NpuQuant quant = (NpuQuant)command_int(command, NPU_ROLE_MODE);
    uint16_t codes[NPU_FRACTAL_ROWS];
    if (quant == NPU_QUANT_NONE) {
        memcpy(to, &results, (size_t)count * CUBE_RESULT_BYTES);
        return;
    }
    Type type = quant == NPU_QUANT_F16 ? TYPE_F16 : TYPE_BF16;
    lanes_convert(npu_conversion(NPU_VCONV, type, TYPE_F32, NPU_ROUND_RINT), codes, results.reals,
                  count);
    memcpy(to, codes, count * sizeof *codes);
}

void cube_store(const SimCommand *command) {
    const SimAccess *dst = &command->accesses[NPU_ROLE_DST];
    const SimAccess *src = &command->accesses[NPU_ROLE_SRC0];
    int64_t n = command_int(command, NPU_ROLE_COLUMNS);
    for (int64_t row = 0; row < dst->rows; row++)
        for (int64_t column = 0; column < n; column += NPU_FRACTAL_ROWS)
            store_results(command, access_in_place(dst, row, 1) + column * (dst->row_bytes / n),
                          access_in_place(src, column / NPU_FRACTAL_ROWS, 1) +
                              row * CUBE_RESULT_ROW_BYTES,
                          (int)MIN(n - column, NPU_FRACTAL_ROWS));
}
