#include "runtime/cpu.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum {
    EAX,
    EBX,
    ECX,
    EDX,
} Register;

typedef struct {
    const char *name;
    unsigned leaf;
    unsigned subleaf;
    Register holder;
    int bit;
    unsigned state;
    int level;
} Feature;

static const Feature features[] = {
#define FEATURE(id, ...) {__VA_ARGS__},
#include "runtime/cpu_features.def"
#undef FEATURE
};

enum {
    FEATURE_COUNT = sizeof features / sizeof features[0],
    INTEL_CACHE_LEAF = 4,
    MAX_CACHES = 8,
};

#define AMD_CACHE_LEAF 0x8000001DU

_Static_assert(FEATURE_COUNT <= 64, "a kernel's cpu_features has a bit for each row");

typedef struct {
    unsigned in[4];
} Registers;

// Zeros for a leaf that the CPU lacks.
static Registers cpuid(unsigned leaf, unsigned subleaf) {
    Registers result = {0};
    __get_cpuid_count(leaf, subleaf, &result.in[EAX], &result.in[EBX], &result.in[ECX],
                      &result.in[EDX]);
    return result;
}

static unsigned saved_state(void) {
    unsigned state = 0;
    if (cpuid(1, 0).in[ECX] & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(state) : "c"(0) : "edx");
    return state;
}

uint64_t tilert_cpu_features(void) {
    unsigned state = saved_state();
    uint64_t found = 0;
    Registers answer = {0};
    for (int row = 0; row < FEATURE_COUNT; row++) {
        const Feature *feature = &features[row];
        // A virtual machine traps each CPUID, so neighbouring rows share an answer.
        if (row == 0 || feature->leaf != feature[-1].leaf ||
            feature->subleaf != feature[-1].subleaf)
            answer = cpuid(feature->leaf, feature->subleaf);
        bool present = answer.in[feature->holder] >> feature->bit & 1;
        if (present && (state & feature->state) == feature->state)
            found |= UINT64_C(1) << row;
    }
    return found;
}

const char *tilert_cpu_feature_name(int row) {
    return row < FEATURE_COUNT ? features[row].name : NULL;
}

static int64_t largest_cache(unsigned leaf) {
    int64_t largest = 0;
    for (unsigned index = 0; index < MAX_CACHES; index++) {
        Registers cache = cpuid(leaf, index);
        if ((cache.in[EAX] & 0x1F) == 0)
            break;
        int64_t ways = (cache.in[EBX] >> 22) + 1;
        int64_t partitions = (cache.in[EBX] >> 12 & 0x3FF) + 1;
        int64_t line = (cache.in[EBX] & 0xFFF) + 1;
        int64_t bytes = ways * partitions * line * ((int64_t)cache.in[ECX] + 1);
        largest = bytes > largest ? bytes : largest;
    }
    return largest;
}

// On AMD, sysconf gives the sum over all dies, most of which a core cannot use.
int64_t tilert_cpu_cache_bytes(void) {
    int64_t bytes = largest_cache(INTEL_CACHE_LEAF);
    if (bytes == 0)
        bytes = largest_cache(AMD_CACHE_LEAF);
    return bytes ? bytes : TILERT_USUAL_CACHE_BYTES;
}

#endif
