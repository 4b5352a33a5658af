#include "tools/target/emulate.h"

#include "compiler/host/host.h"
#include "compiler/ir/signature.h"
#include "runtime/shapes.h"
#include "tools/guest/call.h"
#include "tools/target/link.h"
#include "tools/target/process.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

static const char EMULATOR[] = "qemu-aarch64";

typedef struct {
    tile_kernel kernel;
    Capture program;
} Emulated;

// Returns the size of the file.
static int64_t lay_out(const tile_signature *signature, const tile_arg *args, GuestCall *call) {
    int64_t dims[TILE_MAX_DIMS];
    for (int i = 0; i < signature->dim_count; i++)
        dims[i] = args[signature->param_count + i].i;
    int64_t size = sizeof *call;
    for (int i = 0; i < signature->param_count; i++) {
        const tile_param_spec *param = &signature->params[i];
        GuestArgument *argument = &call->arguments[i];
        argument->scalar = args[i];
        if (param->role == TILE_PARAM_SCALAR)
            continue;
        uint64_t bits = (uint64_t)param->type_bits;
        for (int axis = 0; axis < param->rank; axis++) {
            tilert_axis_extent(&param->axes[axis], dims, &argument->shape[axis]);
            bits *= (uint64_t)argument->shape[axis];
        }
        int64_t bytes = (int64_t)howmany(bits, 8);
        argument->end = roundup(size + bytes, GUEST_FENCE_BYTES);
        argument->begin = argument->end - bytes;
        size = argument->end + GUEST_FENCE_BYTES;
    }
    return size;
}

static tile_status cannot_start(void) {
    return tilert_fail(TILE_ERROR_RESOURCE, "cannot run %s, which emulates this CPU: %s", EMULATOR,
                       strerror(errno));
}

static tile_status run_guest(const Emulated *emulated, int call_file) {
    int program = memfd_create("guest", 0);
    if (program < 0)
        return cannot_start();
    char paths[2][32];
    snprintf(paths[0], sizeof paths[0], "/proc/self/fd/%d", program);
    snprintf(paths[1], sizeof paths[1], "/proc/self/fd/%d", call_file);
    fflush(stdout); // the kernel may print
    int ended = write(program, emulated->program.bytes, emulated->program.size) < 0
                    ? -1
                    : process_run((const char *[]){EMULATOR, paths[0], paths[1], NULL}, NULL);
    tile_status status = ended < 0 ? cannot_start() : TILE_OK;
    if (ended > 0)
        status = tilert_fail(TILE_ERROR_KERNEL, "%s: the emulated program failed: %s",
                             emulated->kernel.signature.name,
                             WIFSIGNALED(ended) ? strsignal(WTERMSIG(ended)) : "see above");
    close(program);
    return status;
}

// Inputs are copied back too if they have changed, for the harness to notice.
static tile_status exchange(const Emulated *emulated, const tile_arg *args, int file,
                            char *memory) {
    const GuestCall *call = (GuestCall *)memory;
    const GuestArgument *arguments = call->arguments;
    int64_t count = emulated->kernel.signature.param_count;
    for (int i = 0; i < count; i++)
        if (arguments[i].end > arguments[i].begin)
            memcpy(memory + arguments[i].begin, args[i].data,
                   (size_t)(arguments[i].end - arguments[i].begin));
    tile_status status = run_guest(emulated, file);
    for (int i = 0; i < count; i++) {
        size_t bytes = (size_t)(arguments[i].end - arguments[i].begin);
        if (bytes && memcmp(args[i].data, memory + arguments[i].begin, bytes) != 0)
            memcpy(args[i].data, memory + arguments[i].begin, bytes);
    }
    return call->status == TILE_OK ? status : tilert_fail(call->status, "%s", call->error);
}

static tile_status run(tile_context *context, const tile_arg *args) {
    const Emulated *emulated = (const Emulated *)context->kernel;
    GuestCall call = {0};
    int64_t size = lay_out(&emulated->kernel.signature, args, &call);
    int file = memfd_create("launch", 0);
    if (file < 0)
        return cannot_start();
    char *memory = ftruncate(file, size) == 0
                       ? mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    tile_status status = memory == MAP_FAILED
                             ? cannot_start()
                             : exchange(emulated, args, file, memcpy(memory, &call, sizeof call));
    if (memory != MAP_FAILED)
        munmap(memory, (size_t)size);
    close(file);
    return status;
}

const tile_kernel *emulate_kernel(Context *context, const Kernel *kernel, const char *cpu) {
    Emulated *emulated = ARENA_NEW(&context->arena, Emulated);
    emulated->kernel = (tile_kernel){.abi_version = TILE_ABI_VERSION, .cpu_name = cpu, .run = run};
    Capture object;
    bool compiled = capture_begin(context, &object) &&
                    signature_build(context, kernel, &emulated->kernel.signature) &&
                    host_compile_kernel(context, kernel, cpu, object.stream);
    if (!capture_end(context, &object) || !compiled)
        return NULL;
    bool linked = capture_begin(context, &emulated->program) &&
                  link_guest(context, &object, host_descriptor_name(context, kernel),
                             emulated->program.stream);
    return capture_end(context, &emulated->program) && linked ? &emulated->kernel : NULL;
}
