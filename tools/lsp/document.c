#include "tools/lsp/document.h"

#include "compiler/base/source.h"
#include "compiler/check/program.h"
#include "tools/target/target.h"

// A generic kernel has types only once it has values. These stand in where nothing gives any.
static const char GUESSED_TYPE[] = "f32";
static const char GUESSED_NUMBER[] = "64";

static Defines guess_values(Arena *arena, const Entry *entry) {
    const Decl *decl = entry_routine(entry);
    Defines guesses = {0};
    for (int i = 0; i < decl->generics.count; i++) {
        Define guess = {decl->generics.items[i].name.text, GUESSED_NUMBER};
        for (int j = 0; j < decl->parameters.count; j++) {
            const char *type = entry_open_type(entry, &decl->parameters.items[j]);
            guess.value = type && strcmp(type, guess.name) == 0 ? GUESSED_TYPE : guess.value;
        }
        if (!decl->generics.items[i].default_value)
            LIST_PUSH(arena, &guesses, guess);
    }
    return guesses;
}

// Any other fault might be the guess's.
static void keep_only_unknown_names(Context *context, int first) {
    int kept = first;
    for (int i = first; i < context->diagnostics.count; i++)
        if (strncmp(context->diagnostics.items[i].message, "unknown name",
                    strlen("unknown name")) == 0)
            context->diagnostics.items[kept++] = context->diagnostics.items[i];
    context->diagnostics.count = kept;
}

static void check_with_guesses(Document *document, const Entry *entry) {
    Context *context = &document->context;
    Defines guesses = guess_values(&context->arena, entry);
    int diagnostics = context->diagnostics.count;
    int meanings = document->meanings.count;
    check_entry_noting(context, document->program, entry,
                       &(Instantiation){.defines = guesses.items, .define_count = guesses.count},
                       &document->meanings);
    keep_only_unknown_names(context, diagnostics);
    const char *note = "";
    for (int i = 0; i < guesses.count; i++)
        note = arena_printf(&context->arena, "%s%s %s = %s", note, i ? "," : " // if",
                            guesses.items[i].name, guesses.items[i].value);
    for (Meaning *meaning = document->meanings.items; meanings < document->meanings.count;
         meanings++)
        meaning[meanings].text =
            arena_printf(&context->arena, "%s%s", meaning[meanings].text, note);
}

void document_analyse(Document *document, const char *uri, const char *text) {
    Arena old = document->context.arena;
    *document = (Document){.next = document->next};
    Context *context = &document->context;
    document->uri = arena_string(&context->arena, uri, strlen(uri));
    document->source =
        source_from_text(context, path_of_uri(&context->arena, uri), text, strlen(text));
    arena_release(&old);
    document->lexemes = syntax_lexemes(&context->arena, document->source);
    document->program = program_parse_partly(context, document->source);
    EntryList entries = context->error_count ? (EntryList){0} : program_entries(document->program);
    for (int i = 0; i < entries.count; i++) {
        const Entry *entry = &entries.items[i];
        if (entry->is_export || entry_is_closed(entry, &(Instantiation){0}))
            check_entry_noting(context, document->program, entry, &(Instantiation){0},
                               &document->meanings);
        else if (!entry_is_exported(document->program, entry))
            check_with_guesses(document, entry);
    }
}
