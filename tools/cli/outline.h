// What other programs need to know of a source: the files that it reads, and its entries.
#ifndef TILEC_CLI_OUTLINE_H
#define TILEC_CLI_OUTLINE_H

#include "tools/cli/entries.h"

typedef struct {
    const Options *options;
    const Checked *checked; // null for assembly
} Outline;

// Each is the `write` of an Output.
void outline_write_json(const void *outline, FILE *out);
void outline_write_make_rule(const void *outline, FILE *out);

#endif
