#include "tools/harness/record.h"

#include "tools/harness/values.h"

#include <string.h>

static const char format_key[] = "tuning_record";

// All but the last two are required. Nothing reads "search".
static const JsonKey keys[] = {
    {format_key, JSON_NUMBER}, {"entry", JSON_STRING}, {"target", JSON_STRING},
    {"defines", JSON_OBJECT},  {"cpu", JSON_STRING},   {"search", JSON_OBJECT},
};

bool record_is_likely(const Json *root) {
    return json_get(root, format_key) != NULL;
}

static bool check_form(Context *context, const Json *root) {
    const Json *version = json_get(root, format_key);
    int64_t number = 0;
    if (!version) {
        diag_error(context, root->span, "this is not a record of 'tilec tune': it has no \"%s\"",
                   format_key);
        return false;
    }
    if (!json_integer(context, version, 1, INT32_MAX, &number))
        return false;
    if (number != RECORD_VERSION) {
        diag_error(context, version->span,
                   "this record is of version %s, but this tilec reads version %d; tune again",
                   version->text, RECORD_VERSION);
        return false;
    }
    if (!json_check_keys(context, root, keys, COUNT_OF(keys)))
        return false;
    for (int i = 0; i < COUNT_OF(keys) - 2; i++) {
        if (!json_get(root, keys[i].name)) {
            diag_error(context, root->span, "the record has no \"%s\"", keys[i].name);
            return false;
        }
    }
    JSON_FOR_EACH (define, json_get(root, "defines")) {
        if (!values_check_define(context, define))
            return false;
    }
    return true;
}

static bool check_target(Context *context, const Json *root, Target tuned,
                         const TargetOptions *wanted) {
    const Json *target = json_get(root, "target");
    if (tuned != TARGET_HOST && tuned != TARGET_A2) {
        diag_error(context, target->span, "expected \"host\" or \"a2\"");
        return false;
    }
    if (wanted->target != tuned && wanted->target != TARGET_NONE && wanted->target != TARGET_REF) {
        diag_error(context, target->span,
                   "this record was tuned for %s, but the target is %s; tune with --target %s",
                   target->text, target_names[wanted->target], target_names[wanted->target]);
        return false;
    }
    const Json *cpu = json_get(root, "cpu");
    const char *wanted_cpu = target_cpu(wanted);
    if (cpu && wanted->target == TARGET_HOST && strcmp(cpu->text, wanted_cpu) != 0)
        diag_warning(context, cpu->span, "this record was tuned for --cpu %s, not %s", cpu->text,
                     wanted_cpu);
    return true;
}

static Record *record_of(const Records *records, const char *entry) {
    for (int i = 0; i < records->count; i++)
        if (strcmp(records->items[i].entry->text, entry) == 0)
            return &records->items[i];
    return NULL;
}

bool records_parse(Context *context, const Source *source, const TargetOptions *target,
                   Records *records) {
    const Json *root = json_parse(context, source);
    if (!root || !check_form(context, root))
        return false;
    Record record = {.entry = json_get(root, "entry"),
                     .defines = json_get(root, "defines"),
                     .target = target_named(json_get(root, "target")->text)};
    if (!check_target(context, root, record.target, target))
        return false;
    const Record *other = record_of(records, record.entry->text);
    if (other) {
        diag_error(context, record.entry->span, "'%s' already has a record, %s", record.entry->text,
                   other->entry->span.source->path);
        return false;
    }
    LIST_PUSH(&context->arena, records, record);
    return true;
}

bool records_apply(Context *context, const Records *records, const Entry *entry, Defines *defines) {
    Record *record = record_of(records, entry->name);
    if (!record)
        return true;
    record->used = true;
    JSON_FOR_EACH (define, record->defines) {
        if (!entry_has_generic(entry, define->key) || !entry_accepts_define(entry, define->key)) {
            diag_error(context, define->key_span,
                       "'%s' has no open compile-time parameter '%s'; tune again", entry->name,
                       define->key);
            return false;
        }
        if (!define_value(defines, define->key))
            LIST_PUSH(&context->arena, defines, ((Define){define->key, define->text}));
    }
    return true;
}

bool records_check_used(Context *context, const Records *records, const char *instead) {
    for (int i = 0; i < records->count; i++) {
        const Json *entry = records->items[i].entry;
        if (!records->items[i].used) {
            diag_error(context, entry->span, "this record is for '%s', but %s", entry->text,
                       instead);
            return false;
        }
    }
    return true;
}
