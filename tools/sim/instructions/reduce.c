// Reductions: a balanced tree of neighbours, with partial results held in the element type.
#include "tools/sim/arithmetic/lanes.h"
#include "tools/sim/instructions/execute.h"
#include "tools/sim/instructions/footprint.h"

#include <math.h>
#include <sys/param.h>

#define F16_MAX 65504.0F

typedef enum {
    COMBINE_ADD,
    COMBINE_MAX,
    COMBINE_MIN,
} Combine;

static Combine combine_of(NpuOp op) {
    if (op == NPU_VCMAX || op == NPU_VCGMAX)
        return COMBINE_MAX;
    return op == NPU_VCMIN || op == NPU_VCGMIN ? COMBINE_MIN : COMBINE_ADD;
}

VECTORISED static void combine_pairs(Combine combine, float *out, const float *values, int count) {
    if (combine == COMBINE_ADD)
        EACH_LANE(values[2 * (long)i] + values[2 * (long)i + 1]);
    else if (combine == COMBINE_MAX)
        EACH_LANE(lane_max(values[2 * (long)i], values[2 * (long)i + 1]));
    else
        EACH_LANE(lane_min(values[2 * (long)i], values[2 * (long)i + 1]));
}

static void round_sums(NpuOp op, float *out, int count) {
    uint16_t codes[LANES_MAX];
    if (op == NPU_VCADD)
        EACH_LANE(fabsf(out[i]) > F16_MAX && !isinf(out[i]) ? copysignf(F16_MAX, out[i]) : out[i]);
    lanes_narrow(codes, out, count);
    lanes_widen(TYPE_F16, codes, count, out);
}

// Whole repeats as f32, with the identity in the lanes that are off.
static const float *load_repeats(SimCore *core, const SimCommand *command, int64_t row, int rows,
                                 float *values) {
    static const float identities[] = {-0.0F, -INFINITY, INFINITY};
    const SimAccess *src = &command->accesses[NPU_ROLE_SRC0];
    uint8_t *spare = core->machine->spare[NPU_ROLE_SRC0];
    Type type = command->opcode.type;
    int width = NPU_REPEAT_BYTES / src->lane_bytes;
    if (!src->sparse && access_packed_bytes(src, row, rows) == rows * NPU_REPEAT_BYTES)
        return lanes_widen(type, access_read(src, row, rows, spare), rows * width, values);
    float identity = identities[combine_of(command->opcode.op)];
    for (int i = 0; i < rows; i++) {
        int count = (int)access_row_bytes(src, row + i) / src->lane_bytes;
        float *out = values + i * width;
        const float *lanes = lanes_widen(type, access_read(src, row + i, 1, spare), count, out);
        for (int lane = 0; lane < width; lane++) {
            bool on = lane < count && (!src->sparse || mask_has(&src->mask, lane));
            out[lane] = on ? lanes[lane] : identity;
        }
    }
    return values;
}

static uint32_t first_lane_with(const SimAccess *src, const float *lanes, float extreme) {
    uint32_t lane = 0;
    while ((src->sparse && !mask_has(&src->mask, lane)) ||
           !(isnan(extreme) ? isnan(lanes[lane]) : lanes[lane] == extreme))
        lane++;
    return lane;
}

// Writes what one repeat gave; `lanes` is what it read.
static void store_results(const SimCommand *command, int64_t row, const float *lanes,
                          const float *results, int count) {
    int size = type_bytes(command->opcode.type);
    _Alignas(float) uint8_t packed[NPU_REPEAT_BYTES];
    if (command->opcode.type == TYPE_F16)
        lanes_narrow((uint16_t *)packed, results, count);
    else
        memcpy(packed, results, count * sizeof(float));
    NpuOrder order = (NpuOrder)command_int(command, NPU_ROLE_MODE);
    if (command_info(command)->form == NPU_FORM_REDUCE_EXTREME && order != NPU_ONLY_VALUE) {
        uint32_t index = first_lane_with(&command->accesses[NPU_ROLE_SRC0], lanes, results[0]);
        memcpy(packed + size, packed, size);
        memcpy(packed + (order == NPU_VALUE_INDEX ? size : 0), &index,
               order == NPU_ONLY_INDEX ? (int)sizeof index : size);
    }
    access_write(&command->accesses[NPU_ROLE_DST], row, 1, packed);
}

void execute_reduction(SimCore *core, const SimCommand *command) {
    const SimAccess *src = &command->accesses[NPU_ROLE_SRC0];
    Combine combine = combine_of(command->opcode.op);
    int width = NPU_REPEAT_BYTES / type_bytes(command->opcode.type);
    int results = width / footprint_group_lanes(command);
    int step = access_is_disjoint(&command->accesses[NPU_ROLE_DST], src) ? LANES_MAX / width : 1;
    float loaded[LANES_MAX] = {0};
    float levels[LANES_MAX] = {0}; // each level of the tree follows the one before
    for (int64_t row = 0; row < src->rows; row += step) {
        int rows = (int)MIN(step, src->rows - row);
        const float *lanes = load_repeats(core, command, row, rows, loaded);
        const float *level = lanes;
        float *next = levels;
        for (int count = rows * width / 2; count >= rows * results; count /= 2) {
            combine_pairs(combine, next, level, count);
            if (combine == COMBINE_ADD && command->opcode.type == TYPE_F16)
                round_sums(command->opcode.op, next, count);
            level = next;
            next += count;
        }
        for (int i = 0; i < rows; i++)
            store_results(command, row + i, lanes + i * width, level + i * results, results);
    }
}
