// Vector instructions in which each lane's result depends on that lane alone. Operands are packed
// into dense runs, many repeats at a time where no repeat can see what an earlier one wrote.
#include "tools/sim/arithmetic/lanes.h"
#include "tools/sim/instructions/execute.h"

#include <sys/param.h>

typedef struct {
    uint8_t *out;
    const uint8_t *a;
    const uint8_t *b;
    const uint8_t *old; // what dst held
    int count;
} Batch;

static bool repeats_are_independent(const SimCommand *command) {
    const SimAccess *dst = &command->accesses[NPU_ROLE_DST];
    if (!access_rows_are_apart(dst))
        return false;
    for (NpuRole role = NPU_ROLE_SRC0; role <= NPU_ROLE_SRC1; role++) {
        const SimAccess *src = &command->accesses[role];
        if (!access_is_disjoint(dst, src) && !access_is_same(dst, src))
            return false;
    }
    return true;
}

VECTORISED static void fill_16(uint16_t *out, uint16_t bits, int count) {
    EACH_LANE(bits);
}

VECTORISED static void fill_32(uint32_t *out, uint32_t bits, int count) {
    EACH_LANE(bits);
}

static const uint8_t *repeat_scalar(const SimCommand *command, void *out, int count) {
    Type type = command->opcode.type;
    uint64_t bits = scalar_to_bits(type, command->operands[NPU_ROLE_SCALAR]);
    if (type_bytes(type) == 2)
        fill_16(out, (uint16_t)bits, count);
    else
        fill_32(out, (uint32_t)bits, count);
    return out;
}

static void dequantise(const SimCommand *command, const Batch *batch) {
    double scale = command->operands[NPU_ROLE_SCALAR].f;
    for (int i = 0; i < batch->count; i++) {
        double value = (double)scalar_load(TYPE_I32, batch->a, i).i;
        scalar_store(TYPE_F16, batch->out, i, scalar_from_double(TYPE_F16, value * scale));
    }
}

static void multiply_add(Type type, const Batch *batch, const void *factor, const void *addend) {
    float products[LANES_MAX];
    lanes_compute(NPU_VMUL, type, products, batch->a, factor, batch->count);
    lanes_compute(NPU_VADD, type, batch->out, products, addend, batch->count);
}

static void compute(const SimCommand *command, const Batch *batch) {
    NpuOpcode opcode = command->opcode;
    switch (opcode.op) {
    case NPU_VECTOR_DUP:
        repeat_scalar(command, batch->out, batch->count);
        break;
    case NPU_VCONV:
        lanes_convert(opcode, batch->out, batch->a, batch->count);
        break;
    case NPU_VCONV_DEQ:
        dequantise(command, batch);
        break;
    case NPU_VSHL:
    case NPU_VSHR:
        lanes_shift(opcode, batch->out, batch->a, batch->count,
                    (int)command_int(command, NPU_ROLE_SCALAR),
                    command_int(command, NPU_ROLE_MODE));
        break;
    case NPU_VMLA:
    case NPU_VAXPY:
        multiply_add(opcode.type, batch, batch->b, batch->old);
        break;
    case NPU_VMADD:
        multiply_add(opcode.type, batch, batch->old, batch->b);
        break;
    case NPU_VCMPV_EQ ... NPU_VCMPVS_GE:
        lanes_compare(opcode, batch->out, batch->a, batch->b, batch->count);
        break;
    default:
        lanes_compute(opcode.op, opcode.type, batch->out, batch->a, batch->b, batch->count);
        break;
    }
}

void execute_lane_wise(SimCore *core, const SimCommand *command) {
    const SimAccess *dst = &command->accesses[NPU_ROLE_DST];
    const SimAccess *a = &command->accesses[NPU_ROLE_SRC0];
    const SimAccess *b = &command->accesses[NPU_ROLE_SRC1];
    if (dst->rows == 0)
        return;
    uint8_t(*spare)[NPU_UB_BYTES] = core->machine->spare;
    const SimAccess *counted = a->rows ? a : dst;
    int64_t row_lanes = counted->row_bytes / counted->lane_bytes;
    bool independent = repeats_are_independent(command);
    int64_t step = independent ? MIN(LANES_MAX / row_lanes, dst->rows) : 1;
    Batch batch = {0};
    if (command_info(command)->form == NPU_FORM_WITH_SCALAR)
        batch.b = repeat_scalar(command, spare[NPU_ROLE_SRC1], (int)(step * row_lanes));
    for (int64_t row = 0; row < dst->rows; row += step) {
        int64_t rows = MIN(step, dst->rows - row);
        batch.count = (int)access_packed_bytes(counted, row, rows) / counted->lane_bytes;
        if (a->rows)
            batch.a = access_read(a, row, rows, spare[NPU_ROLE_SRC0]);
        if (b->rows)
            batch.b = access_read(b, row, rows, spare[NPU_ROLE_SRC1]);
        if (reads_destination(command->opcode.op))
            batch.old = access_read(dst, row, rows, spare[SIM_ACCESSES]);
        uint8_t *in_place = independent ? access_in_place(dst, row, rows) : NULL;
        batch.out = in_place ? in_place : spare[NPU_ROLE_DST];
        compute(command, &batch);
        if (!in_place)
            access_write(dst, row, rows, batch.out);
    }
}
