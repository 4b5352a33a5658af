// The kinds of fault that the sanitizer tells apart; docs/simulator.md describes them.
#ifndef TILEC_SIM_FINDING_H
#define TILEC_SIM_FINDING_H

typedef enum {
    FINDING_RACE,
    FINDING_DEADLOCK,
    FINDING_FLAG,
    FINDING_UNWRITTEN,
    FINDING_OVERLAP,
    FINDING_OVERRUN, // this and those after it are found on the host and `ref` too
    FINDING_QUEUE,
    FINDING_NONE, // also the number of kinds
} SimFinding;

// In a message, the name stands between ": " and ": ", ahead of the reason.
extern const char *const sim_finding_names[FINDING_NONE];

// FINDING_NONE if there is no such kind.
SimFinding sim_finding_named(const char *name);

#endif
