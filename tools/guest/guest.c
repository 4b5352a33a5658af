// The program that runs under emulation: it makes the launch that its argument, a file, describes.
#include "tools/guest/call.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

// The linker makes this the function that gives the kernel's descriptor.
const tile_kernel *guest_kernel(void);

int main(int argc, char **argv) {
    static DLTensor tensors[TILE_MAX_PARAMS];
    static tile_arg args[TILE_MAX_PARAMS];
    int file = argc == 2 ? open(argv[1], O_RDWR) : -1;
    char *memory =
        mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) {
        perror("cannot map the launch");
        return 1;
    }
    GuestCall *call = (GuestCall *)memory;
    const tile_kernel *kernel = guest_kernel();
    for (int i = 0; i < kernel->signature.param_count; i++) {
        const tile_param_spec *param = &kernel->signature.params[i];
        GuestArgument *argument = &call->arguments[i];
        args[i] = argument->scalar;
        if (param->role == TILE_PARAM_SCALAR)
            continue;
        mprotect(memory + argument->end, GUEST_FENCE_BYTES, PROT_NONE);
        tensors[i] = (DLTensor){.data = memory + argument->begin,
                                .device = {kDLCPU, 0},
                                .ndim = (int)param->rank,
                                .dtype = {(uint8_t)param->type_code, (uint8_t)param->type_bits, 1},
                                .shape = argument->shape};
        args[i].tensor = &tensors[i];
    }
    call->status = tile_launch(NULL, kernel, args);
    snprintf(call->error, sizeof call->error, "%s", tile_last_error());
    return 0;
}
