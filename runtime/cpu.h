// All that the runtime knows of the processor.
#ifndef TILERT_CPU_H
#define TILERT_CPU_H

#include <stdint.h>

enum {
    TILERT_CACHE_LINE = 64,
    TILERT_USUAL_CACHE_BYTES = 16 << 20,
};

// Bit n is set if row n of cpu_features.def can be used here.
uint64_t tilert_cpu_features(void);
// Null for a row that this runtime does not have.
const char *tilert_cpu_feature_name(int row);
// The size of the last-level cache that this core can use.
int64_t tilert_cpu_cache_bytes(void);

// Into the second cache. Any address will do.
static inline void tilert_cpu_fetch(const char *address) {
    __builtin_prefetch(address, 0, 2);
}

#if defined(__x86_64__)

enum {
    TILERT_FLOAT_FLAGS = 0x3F,     // MXCSR's record of exceptions, which changes no result
    TILERT_FLOAT_DEFAULT = 0x1F80, // round to nearest, keep subnormals, never trap
};

static inline void tilert_cpu_relax(void) {
    __builtin_ia32_pause();
}

static inline unsigned tilert_float_mode(void) {
    return __builtin_ia32_stmxcsr();
}

static inline void tilert_float_mode_set(unsigned mode) {
    __builtin_ia32_ldmxcsr(mode);
}

#elif defined(__aarch64__)

enum {
    TILERT_FLOAT_FLAGS = 0, // they are not in FPCR
    TILERT_FLOAT_DEFAULT = 0,
};

// `yield` takes no time on most cores.
static inline void tilert_cpu_relax(void) {
    __asm__ volatile("isb");
}

static inline unsigned tilert_float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return (unsigned)mode;
}

static inline void tilert_float_mode_set(unsigned mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode));
}

#else
#error "libtilert runs on x86-64 and AArch64"
#endif

// Enters the floating-point mode that the language promises, and returns the one to restore.
static inline unsigned tilert_float_mode_enter(void) {
    unsigned mode = tilert_float_mode();
    if ((mode & ~TILERT_FLOAT_FLAGS) != TILERT_FLOAT_DEFAULT)
        tilert_float_mode_set(TILERT_FLOAT_DEFAULT);
    return mode;
}

static inline void tilert_float_mode_restore(unsigned mode) {
    if ((mode & ~TILERT_FLOAT_FLAGS) != TILERT_FLOAT_DEFAULT)
        tilert_float_mode_set(mode);
}

#endif
