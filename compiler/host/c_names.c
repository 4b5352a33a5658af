#include "compiler/host/c_names.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/table.h"
#include "compiler/ir/sequence.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <gnu/lib-names.h>
#include <string.h>

// Each is a list of shell patterns, separated by spaces.
static const char KEYWORDS[] =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await "
    "co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
    "contract_assert decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace new noexcept not "
    "not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "restrict return short signed sizeof static static_assert static_cast struct switch template "
    "this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned "
    "using virtual void volatile while xor xor_eq";

static const char STANDARD_NAMES[] =
    "_* *_t main std linux unix NULL EOF FILE I NAN INFINITY errno assert offsetof alloca complex "
    "imaginary noreturn unreachable stdin stdout stderr va_arg va_copy va_end va_list va_start "
    "atexit at_quick_exit fpclassify isfinite isnormal isunordered isgreater isgreaterequal isless "
    "islessequal islessgreater signbit math_errhandling INT*_M[AI][XN] UINT*_MAX *INT*_C "
    "*INT*_WIDTH SIZE_MAX SIZE_WIDTH PTRDIFF_* SIG_ATOMIC_* WCHAR_* WINT_*";

static const char RUNTIME_NAMES[] =
    "TILE_* TILERT_* DLPACK_* DL[A-Z]* kDL* tile_status tile_launch tile_kernel_choose "
    "tile_last_error tile_stream* "
    "tile_event* tile_graph* tile_capture_* tile_plan* tile_sequence* tile_callback "
    "tile_device_[gs]et tile_device_synchronize tile_memory_alloc tile_memory_free "
    "tile_memory_copy "
    "tile_memory_fill tile_memory_*statistics tile_memory_empty_cache tile_error_text";

// Members of POSIX's structures that are macros.
static const char MEMBER_MACROS[] =
    "st_?time si_* sigev_* sa_* s6_* h_addr h_errno d_fileno sched_priority";

static bool matches(const char *name, const char *patterns) {
    while (*patterns) {
        char pattern[32] = {0};
        size_t length = strcspn(patterns, " ");
        memcpy(pattern, patterns, length);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

// A kernel with such a name would replace the library's function throughout its host program.
static bool is_in_c_library(const char *name) {
    void *library = dlopen(LIBM_SO, RTLD_LAZY); // a search of libm goes on into libc
    if (!library)
        return false;
    bool found = dlsym(library, name) != NULL;
    dlclose(library);
    return found;
}

static const char *reserved_as(const char *name) {
    if (matches(name, KEYWORDS))
        return "a keyword of C or C++";
    if (matches(name, STANDARD_NAMES))
        return "reserved in C or C++";
    return matches(name, RUNTIME_NAMES) ? "reserved by tilert.h" : NULL;
}

static CFunction c_function(Arena *arena, const Kernel *kernel, CFunctionKind kind) {
    CFunction c = {kind, kernel->name, .kernel = kernel};
    if (kind == C_PREPARE)
        c.name = arena_printf(arena, "%s_prepare", kernel->name);
    for (int i = 0; i < kernel->params.count; i++)
        if (kind == C_CALL || kernel->params.items[i].is_weight == (kind == C_PREPARE))
            LIST_PUSH(arena, &c.params, &kernel->params.items[i]);
    return c;
}

CFunctionList c_functions(Context *context, const KernelList *kernels) {
    Arena *arena = &context->arena;
    CFunctionList functions = {0};
    for (int i = 0; i < kernels->count; i++) {
        const Kernel *kernel = kernels->items[i];
        bool has_plan = kernel->sequence && kernel_has_weights(kernel);
        if (has_plan)
            LIST_PUSH(arena, &functions, c_function(arena, kernel, C_PREPARE));
        LIST_PUSH(arena, &functions,
                  c_function(arena, kernel, has_plan ? C_CALL_WITH_PLAN : C_CALL));
    }
    return functions;
}

bool c_names_check_exports(Context *context, const KernelList *kernels) {
    bool fine = true;
    CFunctionList functions = c_functions(context, kernels);
    Table prepares = {0};
    for (const CFunction *c = functions.items; c && c < functions.items + functions.count; c++)
        if (c->kind == C_PREPARE)
            table_put(&context->arena, &prepares, c->name, strlen(c->name), context);
    for (int i = 0; i < kernels->count; i++) {
        const Kernel *kernel = kernels->items[i];
        const char *reason = reserved_as(kernel->name);
        if (!reason && is_in_c_library(kernel->name))
            reason = "a name of the C library";
        if (!reason && table_get(&prepares, kernel->name, strlen(kernel->name)))
            reason = "the name of a graph's prepare step";
        if (reason)
            diag_error(context, kernel->span,
                       "cannot export '%s' as a C function, since it is %s; choose another name, "
                       "such as 'my_%s_kernel'",
                       kernel->name, reason, kernel->name);
        fine = fine && !reason;
    }
    return fine;
}

bool c_names_suits_parameter(const char *name) {
    bool could_be_macro = isupper((unsigned char)name[0]) && name[1];
    could_be_macro |= matches(name, MEMBER_MACROS);
    return !could_be_macro && !reserved_as(name) && strcmp(name, "stream") != 0;
}
