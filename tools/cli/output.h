// Files that appear whole or not at all, and all of them or none.
#ifndef TILEC_CLI_OUTPUT_H
#define TILEC_CLI_OUTPUT_H

#include "compiler/base/context.h"

#include <stdio.h>

typedef struct {
    const char *path; // "-" is standard output
    // Leaves any failure in the stream's error flag.
    void (*write)(const void *content, FILE *stream);
    const void *content;
} Output;

// Never replaces the file at `source`. Reports a failure and returns false.
bool outputs_write(Context *context, const Output *outputs, int count, const char *source);

// For the formatter, which does replace sources.
bool output_rewrite(Context *context, const Output *output);

// The `write` of an Output whose content is an ended Capture.
void output_write_capture(const void *capture, FILE *stream);

// Whether the path is a pipe or device, or standard output, which cannot be replaced.
bool output_is_stream(const char *path);

#endif
