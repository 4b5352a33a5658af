#include "compiler/host/cpu.h"

#include "compiler/base/diagnostic.h"
#include "compiler/host/host.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

typedef enum {
#define FEATURE(id, ...) FEATURE_##id,
#include "runtime/cpu_features.def"
#undef FEATURE
} Feature;

static const struct {
    const char *llvm_name;
    int level;
} features[] = {
#define FEATURE(id, name, leaf, subleaf, word, bit, state, level) {name, level},
#include "runtime/cpu_features.def"
#undef FEATURE
};

enum {
    NATIVE = -1,
    PORTABLE = -2,
    ARM = -3,
    LOWEST_LEVEL = 2,
};

#define BIT(id) ((uint64_t)1 << FEATURE_##id)

// CPU(name, level, further features). A processor's name is LLVM's too.
#define CPUS(CPU)                                                                                  \
    CPU("native", NATIVE, 0)                                                                       \
    CPU("portable", PORTABLE, 0)                                                                   \
    CPU("x86-64-v2", 2, 0)                                                                         \
    CPU("x86-64-v3", 3, 0)                                                                         \
    CPU("x86-64-v4", 4, 0)                                                                         \
    CPU("alderlake", 3, BIT(AVXVNNI))                                                              \
    CPU("cascadelake", 4, BIT(AVX512VNNI))                                                         \
    CPU("znver4", 4, BIT(AVX512VNNI) | BIT(AVX512BF16) | BIT(AVX512VBMI))                          \
    CPU("aarch64", ARM, 0)

typedef struct {
    const char *name;
    int level;
    uint64_t features;
} KnownCpu;

static const KnownCpu *cpu_named(const char *name) {
#define ROW(name, level, features) {name, level, features},
    static const KnownCpu known[] = {CPUS(ROW)};
    for (int i = 0; i < COUNT_OF(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return &known[i];
    return NULL;
}

bool host_knows_cpu(const char *cpu) {
    return cpu_named(cpu) != NULL;
}

const char *const *host_cpu_names(int *count) {
#define NAME(name, level, features) name,
    static const char *const names[] = {CPUS(NAME)};
    *count = COUNT_OF(names);
    return names;
}

bool host_is_arm(const char *cpu) {
    return cpu_named(cpu)->level == ARM;
}

CpuNames host_cpu_versions(const char *cpu) {
    if (cpu_named(cpu)->level == PORTABLE)
        return (CpuNames){{"x86-64-v4", "x86-64-v3", "x86-64-v2"}, 3};
    return (CpuNames){{cpu}, 1};
}

static uint64_t level_features(int level) {
    uint64_t mask = 0;
    for (int i = 0; i < COUNT_OF(features); i++)
        if (features[i].level != 0 && features[i].level <= level)
            mask |= (uint64_t)1 << i;
    return mask;
}

// Only features of the table are used, since a launch can check for no others.
static uint64_t native_features(Context *context) {
    char *reported = LLVMGetHostCPUFeatures();
    const char *list = arena_printf(&context->arena, "%s,", reported);
    LLVMDisposeMessage(reported);
    uint64_t mask = 0;
    for (int i = 0; i < COUNT_OF(features); i++)
        if (strstr(list, arena_printf(&context->arena, "+%s,", features[i].llvm_name)))
            mask |= (uint64_t)1 << i;
    return mask;
}

static const char *native_name(Context *context) {
    char *reported = LLVMGetHostCPUName();
    const char *name = arena_string(&context->arena, reported, strlen(reported));
    LLVMDisposeMessage(reported);
    return name;
}

static bool has(uint64_t mask, Feature feature) {
    return mask >> feature & 1;
}

static bool has_level(uint64_t mask, int level) {
    return (level_features(level) & ~mask) == 0;
}

CpuNames host_cpu_versions_here(Context *context, const char *cpu) {
    CpuNames all = host_cpu_versions(cpu);
    CpuNames here = {0};
    for (int i = 0; i < all.count; i++)
        if (i == all.count - 1 ||
            has_level(native_features(context), cpu_named(all.names[i])->level))
            here.names[here.count++] = all.names[i];
    return here;
}

static const char *llvm_feature_list(Context *context, uint64_t mask) {
    const char *list = has(mask, FEATURE_AVX512F) ? "+evex512" : "+sse2";
    for (int i = 0; i < COUNT_OF(features); i++)
        if (has(mask, i))
            list = arena_printf(&context->arena, "%s,+%s", list, features[i].llvm_name);
    return list;
}

// A block of sums takes three quarters of the registers. Intel's bf16 dot product does no more in
// a cycle than its f32 multiply-add does.
static ProductUnit product_unit(const Cpu *cpu, bool is_zen) {
    return (ProductUnit){.lanes = cpu->vector_bytes / 4,
                         .rows = 6,
                         .vectors = cpu->has_avx512 || !cpu->is_x86 ? 4 : 2,
                         .panel_bytes = (cpu->has_avx512 ? 512 : 256) << 10,
                         .has_masks = cpu->has_avx2,
                         .dots_bf16 = cpu->has_avx512_bf16 && is_zen};
}

// Armv8.0, in the order of instructions that suits the Kunpeng 920 of most Ascend servers.
static Cpu describe_arm(const char *name) {
    Cpu cpu = {.vector_bytes = 16,
               .has_fma = true,
               .converts_f16 = true,
               .name = name,
               .llvm_features = "+neon",
               .llvm_tuning = "tsv110"};
    cpu.products = product_unit(&cpu, false);
    return cpu;
}

bool cpu_describe(Context *context, const char *name, Cpu *cpu) {
    const KnownCpu *known = cpu_named(name);
    if (!known) {
        diag_error(context, (Span){0}, "unknown CPU '%s'", name);
        return false;
    }
    int level = known->level;
    if (level == PORTABLE)
        return cpu_describe(context, host_cpu_versions_here(context, name).names[0], cpu);
    if (level == ARM) {
        *cpu = describe_arm(name);
        return true;
    }
    uint64_t mask =
        level == NATIVE ? native_features(context) : level_features(level) | known->features;
    if (!has_level(mask, LOWEST_LEVEL)) {
        diag_error(context, (Span){0}, "this machine lacks x86-64-v2, which host code needs");
        return false;
    }
    const char *tuning = level == NATIVE ? native_name(context) : known->name;
    bool is_zen = strncmp(tuning, "znver", strlen("znver")) == 0;
    *cpu = (Cpu){
        .vector_bytes = 16 << (has(mask, FEATURE_AVX2) + has_level(mask, 4)),
        .is_x86 = true,
        .has_fma = has(mask, FEATURE_FMA),
        .converts_f16 = has(mask, FEATURE_F16C),
        .has_avx2 = has(mask, FEATURE_AVX2),
        .has_avx512 = has_level(mask, 4),
        .has_avx512_bf16 = has_level(mask, 4) && has(mask, FEATURE_AVX512BF16),
        .has_vnni = has(mask, has_level(mask, 4) ? FEATURE_AVX512VNNI : FEATURE_AVXVNNI),
        .has_slow_divider = has_level(mask, 4) && !is_zen,
        .name = name,
        .features = mask,
        .llvm_features = llvm_feature_list(context, mask),
        .llvm_tuning = tuning,
    };
    cpu->saturates_bytes = !cpu->has_vnni;
    cpu->products = product_unit(cpu, is_zen);
    return true;
}
