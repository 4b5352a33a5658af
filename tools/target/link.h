// Links an object with the runtime, by way of the system's C compiler.
#ifndef TILEC_TARGET_LINK_H
#define TILEC_TARGET_LINK_H

#include "compiler/host/host.h"
#include "tools/target/capture.h"

// Both report and return false on failure. Write errors stay on `out`.
bool link_shared(Context *context, const Capture *object, const HostVersions *versions, FILE *out);
// An AArch64 program that launches the kernel whose descriptor that function gives.
bool link_guest(Context *context, const Capture *object, const char *descriptor, FILE *out);

#endif
