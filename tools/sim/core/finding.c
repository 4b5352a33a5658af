#include "tools/sim/core/finding.h"

#include <string.h>

const char *const sim_finding_names[FINDING_NONE] = {
    [FINDING_RACE] = "race",          [FINDING_DEADLOCK] = "deadlock",
    [FINDING_FLAG] = "flag",          [FINDING_UNWRITTEN] = "unwritten",
    [FINDING_OVERLAP] = "overlap",    [FINDING_OVERRUN] = "overrun",
    [FINDING_QUEUE] = "queue misuse",
};

SimFinding sim_finding_named(const char *name) {
    SimFinding kind = 0;
    while (kind < FINDING_NONE && strcmp(sim_finding_names[kind], name) != 0)
        kind++;
    return kind;
}
