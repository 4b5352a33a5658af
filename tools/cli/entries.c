#include "tools/cli/entries.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"

static bool is_accepted(const EntryList *entries, const char *name) {
    for (int i = 0; i < entries->count; i++)
        if (entry_accepts_define(&entries->items[i], name))
            return true;
    return false;
}

static const char *define_hint(Context *context, const EntryList *entries, const char *name) {
    Spelling spelling = {.wanted = name};
    for (int i = 0; i < entries->count; i++)
        entry_offer_defines(&entries->items[i], &spelling);
    return spelling_hint(context, &spelling);
}

static bool defines_are_known(Context *context, const Source *source, const EntryList *entries,
                              const Defines *defines) {
    bool known = true;
    for (int i = 0; i < defines->count; i++) {
        const char *name = defines->items[i].name;
        if (is_accepted(entries, name))
            continue;
        diag_error(context, (Span){0},
                   "-D %s: %s has no compile-time parameter or dimension '%s'%s", name,
                   entries->count == 1 ? entries->items[0].name : source->path, name,
                   define_hint(context, entries, name));
        known = false;
    }
    return known;
}

static void explain_open_entry(Context *context, const Options *options, const Entry *entry) {
    diag_warning(context, (Span){0},
                 "'%s' was not %s, because it is generic; give its compile-time parameters with "
                 "-D NAME=VALUE or an `export`",
                 entry->name, options->command == COMMAND_BUILD ? "built" : "checked");
}

bool entries_check(Context *context, const Options *options, Checked *checked) {
    const Source *source = source_read(context, options->paths.items[0], (Span){0});
    const Program *program = source ? program_parse(context, source) : NULL;
    if (!program)
        return false;
    EntryList entries = program_entries(program);
    if (options->entry) {
        Entry *chosen = (Entry *)entry_choose(context, program, options->entry, (Span){0});
        if (!chosen)
            return false;
        entries = (EntryList){.items = chosen, .count = 1};
    }
    if (!defines_are_known(context, source, &entries, &options->defines))
        return false;

    *checked = (Checked){.program = program, .entries = entries};
    checked->defines = ARENA_ARRAY(&context->arena, Defines, entries.count);
    bool valid = true;
    for (int i = 0; i < entries.count; i++) {
        const Entry *entry = &entries.items[i];
        Defines defines = {0};
        for (int d = 0; d < options->defines.count; d++)
            LIST_PUSH(&context->arena, &defines, options->defines.items[d]);
        if (!records_apply(context, &options->records, entry, &defines))
            return false;
        checked->defines[i] = defines;
        Instantiation given = {.defines = defines.items, .define_count = defines.count};
        if (options->entry || entry->is_export || entry_is_closed(entry, &given)) {
            Kernel *kernel = check_entry(context, program, entry, &given);
            valid &= kernel != NULL;
            LIST_PUSH(&context->arena, &checked->kernels, kernel);
        } else if (!entry_is_exported(program, entry) && options->emit != EMIT_OUTLINE) {
            explain_open_entry(context, options, entry);
        }
    }
    const char *instead = options->entry
                              ? arena_printf(&context->arena, "the entry is '%s'", options->entry)
                              : arena_printf(&context->arena, "%s has no such entry", source->path);
    return records_check_used(context, &options->records, instead) && valid &&
           context->error_count == 0;
}

// Whether a NAME=VALUE that names no file goes to the compiler.
static bool is_define(const Options *options, const Entry *entry, const char *name) {
    // What is timed is what `build` would make, so there only -D makes a dimension static.
    bool fixes_dimensions = options->command == COMMAND_RUN || options->command == COMMAND_PROFILE;
    return entry_accepts_define(entry, name) &&
           (fixes_dimensions || entry_has_generic(entry, name));
}

bool entry_instantiate(Context *context, const Options *options, const Source *source,
                       const Tensor *inputs, Chosen *chosen) {
    Arena *arena = &context->arena;
    const Program *program = program_parse(context, source);
    Entry *entry =
        program ? (Entry *)entry_choose(context, program, options->entry, (Span){0}) : NULL;
    if (!entry || !defines_are_known(context, source, &(EntryList){.items = entry, .count = 1},
                                     &options->defines))
        return false;
    *chosen = (Chosen){.program = program, .entry = entry};
    Defines defines = {0};
    LIST(ArgumentHint) hints = {0};
    for (int i = 0; i < options->defines.count; i++)
        LIST_PUSH(arena, &defines, options->defines.items[i]);
    for (int i = 0; i < options->values.count; i++) {
        Define value = options->values.items[i];
        bool is_file = tensor_is_reference(value.value);
        ArgumentHint hint = {value.name, tensor_known_type(&inputs[i]), inputs[i].rank,
                             arena_copy(arena, inputs[i].shape, TILE_MAX_RANK, sizeof(int64_t))};
        if (is_file)
            LIST_PUSH(arena, &hints, hint);
        Defines *list =
            !is_file && is_define(options, entry, value.name) ? &defines : &chosen->pending;
        LIST_PUSH(arena, list, value);
    }
    if (!records_apply(context, &options->records, entry, &defines) ||
        !records_check_used(context, &options->records,
                            arena_printf(arena, "the entry is '%s'", entry->name)))
        return false;
    for (int i = 0; i < options->candidate.count; i++)
        LIST_PUSH(arena, &defines, options->candidate.items[i]);
    chosen->instantiation = (Instantiation){defines.items, defines.count, hints.items, hints.count};
    return true;
}
