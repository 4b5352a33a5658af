// A half is named by 0 or 1, which is also the id of its two flags.
#include "compiler/npu/cube/stages.h"

void give_back(Machine *m, const Stage *stage, Number *half) {
    emit_flag(m, NPU_SET_FLAG, stage->user, stage->filler, half);
}

void await_return(Machine *m, const Stage *stage, Number *half) {
    emit_flag(m, NPU_WAIT_FLAG, stage->user, stage->filler, half);
}

Number *take_half(Machine *m, const Stage *stage) {
    Number *half = snapshot(m, TYPE_I64, stage->next_half);
    assign(m, TYPE_I64, stage->next_half, minus(m, constant(m, 1), half));
    await_return(m, stage, half);
    return half;
}

void hand_over(Machine *m, const Stage *stage, Number *half) {
    emit_flag(m, NPU_SET_FLAG, stage->filler, stage->user, half);
    emit_flag(m, NPU_WAIT_FLAG, stage->filler, stage->user, half);
}

Operand address_in(Machine *m, Buffer *buffer, Number *half, Number *bytes) {
    return (Operand){.buffer = buffer,
                     .number = plus(m, scaled(m, half, buffer->bytes / 2), bytes)};
}

static Stage new_stage(Machine *m, NpuPipe filler, NpuPipe user) {
    Stage stage = {filler, user, snapshot(m, TYPE_I64, constant(m, 0)), {0}};
    for (int half = 0; half < 2; half++)
        give_back(m, &stage, constant(m, half));
    return stage;
}

static Buffer *new_buffer(Machine *m, const char *name, NpuMemory memory, int address, int bytes) {
    m->name = name;
    Buffer *buffer = machine_buffer(m, bytes);
    buffer->memory = memory;
    buffer->address = address;
    buffer->live = true;
    return buffer;
}

Cube open_cube(Machine *m) {
    Cube cube = {.m = m};
    cube.l1 = new_stage(m, NPU_PIPE_MTE2, NPU_PIPE_MTE1);
    cube.l0 = new_stage(m, NPU_PIPE_MTE1, NPU_PIPE_M);
    cube.sums = new_stage(m, NPU_PIPE_M, NPU_PIPE_FIX);
    int left = 2 * TILE_ROWS * CHUNK_BYTES;
    cube.l1.of[GEMM_LEFT] = new_buffer(m, "left_chunks", NPU_MEMORY_L1, 0, left);
    cube.l1.of[GEMM_RIGHT] =
        new_buffer(m, "right_chunks", NPU_MEMORY_L1, left, 2 * TILE_COLUMNS * CHUNK_BYTES);
    cube.l0.of[GEMM_LEFT] =
        new_buffer(m, "left_steps", NPU_MEMORY_L0A, 0, 2 * TILE_ROWS * STEP_BYTES);
    cube.l0.of[GEMM_RIGHT] =
        new_buffer(m, "right_steps", NPU_MEMORY_L0B, 0, 2 * TILE_COLUMNS * STEP_BYTES);
    cube.sums.of[GEMM_RESULT] = new_buffer(m, "sums", NPU_MEMORY_L0C, 0, NPU_L0C_BYTES);
    emit_roles(m, npu_opcode(NPU_SET_ND_PARA, TYPE_NONE), &(Roles){0});
    return cube;
}

void close_cube(const Cube *cube) {
    const Stage *stages[] = {&cube->l1, &cube->l0, &cube->sums};
    for (int i = 0; i < COUNT_OF(stages); i++)
        for (int half = 0; half < 2; half++)
            await_return(cube->m, stages[i], constant(cube->m, half));
}
