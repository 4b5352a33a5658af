// The structure of a case file: its cases, their sweeps, and `${NAME}` substitution.
#ifndef TILEC_HARNESS_CASE_H
#define TILEC_HARNESS_CASE_H

#include "compiler/check/check.h"
#include "tools/json/json.h"
#include "tools/sim/core/finding.h"

enum {
    CASE_FORMAT_VERSION = 1,
    CASE_MAX_POINTS = 100000,
    CASE_MAX_NAMES = 1024,
};

typedef struct {
    const char *name;
    Json spec;          // an object: the case's own keys, then those that it takes from the file
    unsigned targets;   // bit n for Target n
    SimFinding finding; // that the sanitizer must make
    int point_count;
    LIST(int) grid_starts; // the first point of each object of the sweep
} Case;

typedef LIST(Case) CaseList;

typedef struct {
    const char *name;
    Span name_span;
    const Json *value;
    bool used;
} Variable;

// One choice of value for each variable of a case's sweep.
typedef struct {
    LIST(Variable) variables;
    const char *label; // " [M=3 T=f16]", or ""
    Json spec;         // the case with the values substituted
} Point;

// Whether JSON found in a folder was meant as a case file.
bool case_file_is_likely(const Json *root);

// Both report their failure.
bool case_file_read(Context *context, const Json *root, CaseList *cases);
bool case_point(Context *context, const Case *test, int index, Point *point);
// Null if the sweep has no such variable.
Variable *point_variable(const Point *point, const char *name);

// A path or tensor reference in a case file is relative to that file.
const char *case_path(Context *context, const Json *path);

#endif
