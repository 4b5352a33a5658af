// From a command line to the entries that it means.
#ifndef TILEC_CLI_ENTRIES_H
#define TILEC_CLI_ENTRIES_H

#include "tools/cli/options.h"

typedef struct {
    const Program *program;
    EntryList entries;  // `--entry`, or all
    Defines *defines;   // for each
    KernelList kernels; // of those whose compile-time parameters all have values
} Checked;

// For `build` and `check`. It warns of the generic kernels that it leaves out.
bool entries_check(Context *context, const Options *options, Checked *checked);

typedef struct {
    const Program *program;
    const Entry *entry;
    Instantiation instantiation; // whose defines end with the options' candidate
    Defines pending;             // the values that are left for the kernel's signature
} Chosen;

// For the commands that take NAME=VALUE. `inputs` has the type and shape of each that is a file.
bool entry_instantiate(Context *context, const Options *options, const Source *source,
                       const Tensor *inputs, Chosen *chosen);

#endif
