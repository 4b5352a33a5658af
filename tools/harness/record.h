// The record that `tilec tune` saves, and that `--tuned` reads.
#ifndef TILEC_HARNESS_RECORD_H
#define TILEC_HARNESS_RECORD_H

#include "tools/json/json.h"
#include "tools/target/target.h"

enum {
    RECORD_VERSION = 1
};

typedef struct {
    const Json *entry;
    const Json *defines;
    Target target;
    bool used; // whether records_apply has met its entry
} Record;

typedef LIST(Record) Records;

bool record_is_likely(const Json *root);

// Each reports its failure.

// Adds the record, which must be for `target` unless that is `ref` or TARGET_NONE.
bool records_parse(Context *context, const Source *source, const TargetOptions *target,
                   Records *records);
// Adds to `defines` what the entry's record, if there is one, sets and they do not.
bool records_apply(Context *context, const Records *records, const Entry *entry, Defines *defines);
// Refuses a record whose entry was not met. `instead` ends the sentence "..., but".
bool records_check_used(Context *context, const Records *records, const char *instead);

#endif
