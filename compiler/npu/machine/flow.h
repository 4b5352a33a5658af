// Forward data flow over the machine IR. A state is a set of things that may hold, so paths meet by
// union.
#ifndef TILEC_NPU_MACHINE_FLOW_H
#define TILEC_NPU_MACHINE_FLOW_H

#include "compiler/npu/machine/machine.h"

typedef struct {
    int words; // of a state
    // Applies a node to the state, or returns false to have its insides walked. A node in a loop
    // is visited until the state at the loop's head stops growing.
    bool (*visit)(void *analysis, Node *node, uint64_t *state);
    void *analysis;
    const bool *done; // ends the walk early; may be null
} Flow;

// `entry` is null for the empty set.
void flow_run(const NodeSequence *code, const Flow *flow, const uint64_t *entry);

static inline int words_for(int bits) {
    return bits / 64 + 1;
}

static inline bool bit_get(const uint64_t *set, int bit) {
    return (set[bit / 64] >> bit % 64 & 1) != 0;
}

static inline void bit_set(uint64_t *set, int bit) {
    set[bit / 64] |= (uint64_t)1 << bit % 64;
}

// Clears it, and returns whether it was set.
static inline bool bit_take(uint64_t *set, int bit) {
    bool was_set = bit_get(set, bit);
    set[bit / 64] &= ~((uint64_t)1 << bit % 64);
    return was_set;
}

#endif
