// What an object offers its users: for each kernel, a tile_kernel and a C function.
#ifndef TILEC_HOST_EXPORT_H
#define TILEC_HOST_EXPORT_H

#include "compiler/host/host.h"
#include "compiler/host/lanes/lanes.h"

// Failures are reported to the context.
void export_kernels(Lanes *lanes, const HostVersions *versions);

#endif
