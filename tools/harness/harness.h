// `tilec test`: runs JSON case files on every target and checks the results.
#ifndef TILEC_HARNESS_HARNESS_H
#define TILEC_HARNESS_HARNESS_H

#include "tools/harness/record.h"
#include "tools/harness/trial.h"

#include <stdio.h>

// A compiled kernel with its arguments.
typedef struct {
    const char *name;
    const Kernel *kernel;
    const tile_kernel *loaded;
    const Argument *arguments;
} Subject;

typedef struct {
    const char *const *paths; // case files, and folders to search for them
    int path_count;
    const char *target;    // run only on the target of this name; null for all
    const char *entry;     // run only the cases of this entry; null for all
    const char *cpu;       // null for native
    int blocks;            // for a2; 0 leaves it to the kernel and the device
    unsigned disabled;     // a bit for each GraphPass
    bool sanitize;         // a case that expects a finding is sanitized in any event
    const Define *defines; // take precedence over a case's own
    int define_count;
    FILE *junit;     // receives a JUnit XML report, whether or not the cases pass; may be null
    Records records; // set what a case leaves open
    FILE *out;       // for the results
    // If set, it gets each run that was expected to succeed and did. It may report a failure.
    bool (*passed)(void *state, Context *context, const Subject *subject);
    void *passed_state;
} HarnessOptions;

// Faults in case files go to standard error.
// Returns whether something ran and everything passed.
bool harness_run(const HarnessOptions *options);

#endif
