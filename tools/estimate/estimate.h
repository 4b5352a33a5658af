// The time and memory of a kernel or graph from its shapes, by the model of docs/estimate.md.
#ifndef TILEC_ESTIMATE_ESTIMATE_H
#define TILEC_ESTIMATE_ESTIMATE_H

#include "compiler/ref/work.h"
#include "tools/device/device.h"
#include "tools/target/target.h"

typedef struct {
    double matrix_operations;
    double vector_operations;
    double bytes;
    double matrix_seconds;
    double vector_seconds;
    double memory_seconds;
    double fixed_seconds;
    double seconds;
    bool is_partial; // data decides some of the work, which is left out
} Cost;

typedef struct {
    const char *name;
    Span span;
    const char *line;    // with the name of its file, if that is an imported one
    const char *summary; // "f16 matmul + exp"
    const char *caveat;  // how the count depends on data, or null
    Cost cost;
} Operation;

// In bytes.
typedef struct {
    double parameters; // that are not weights
    double weights;
    double plan;
    double prepare_workspace;
    double call_workspace;
    double prepare_peak;
    double call_peak;
} Footprints;

typedef struct {
    Context *context;
    const char *title;
    const Device *device;
    LIST(Operation) operations;
    int prepare_count; // the first operations, which are not in the total
    Cost total;
    double top_rate; // of the fastest kind of product in the call, or 0
    Footprints memory;
    bool steers[TILE_MAX_PARAMS];
} Estimate;

// `lowered` is from target_lower, and `bytes` holds the size of each parameter. It fills the fields
// after `device`, and reports its failure.
bool estimate_make(const Kernel *lowered, const WorkArgs *args, const double *bytes, int blocks,
                   Estimate *estimate);

// "matrix", "vector", "memory" or "launch"
const char *cost_bound(const Cost *cost);

// What the model lets a launch reach, in operations or bytes a second.
static inline double device_rate(const Device *device, double tops) {
    return tops * 1e12 * device->compute_efficiency;
}

static inline double device_bandwidth(const Device *device) {
    return device->memory_gb_per_s * 1e9 * device->memory_efficiency;
}

// Each takes an Estimate.
void estimate_write_text(const void *content, FILE *out);
void estimate_write_json(const void *content, FILE *out);
void estimate_write_svg(const void *content, FILE *out);

#endif
