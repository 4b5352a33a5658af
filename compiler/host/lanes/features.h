// What the target CPU offers.
#ifndef TILEC_HOST_LANES_FEATURES_H
#define TILEC_HOST_LANES_FEATURES_H

#include "compiler/fusion/fusion.h"

typedef struct {
    int vector_bytes; // 16, 32 or 64
    bool is_x86;      // with SSE4.1 at least; or else AArch64 with NEON
    bool has_fma;
    bool converts_f16;
    bool has_avx2;
    bool has_avx512; // F, BW, DQ and VL: masked access to elements of any width is cheap
    bool has_avx512_bf16;
    bool has_vnni;             // dot products of bytes, at the full vector width
    bool saturates_bytes;      // in those dot products
    bool has_slow_divider;     // a vector division takes far longer than seven other instructions
    const char *name;          // as `--cpu` spells it
    uint64_t features;         // bit n for row n of runtime/cpu_features.def
    const char *llvm_features; // the same, for LLVM
    const char *llvm_tuning;   // the processor that instructions are chosen and ordered for
    ProductUnit products;
} Cpu;

#endif
