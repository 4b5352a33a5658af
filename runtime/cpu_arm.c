#include "runtime/cpu.h"

#if defined(__aarch64__)

#include <stddef.h>

// Generated code uses only what every AArch64 processor has.
uint64_t tilert_cpu_features(void) {
    return 0;
}

const char *tilert_cpu_feature_name(int row) {
    (void)row;
    return NULL;
}

// Only the system may read the registers that tell.
int64_t tilert_cpu_cache_bytes(void) {
    return TILERT_USUAL_CACHE_BYTES;
}

#endif
