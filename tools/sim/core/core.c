#include "tools/sim/core/core.h"

#include <string.h>

void sim_fill_garbage(uint8_t *memory, int64_t bytes) {
    uint16_t block[NPU_BLOCK_BYTES / 2];
    for (int i = 0; i < COUNT_OF(block); i++)
        block[i] = SIM_GARBAGE;
    int64_t done = 0;
    for (; done + NPU_BLOCK_BYTES <= bytes; done += NPU_BLOCK_BYTES)
        memcpy(memory + done, block, NPU_BLOCK_BYTES);
    memcpy(memory + done, block, bytes - done);
}
