// What a name means: a local one, then the file's, an import's, the library's, a built-in.
#include "compiler/check/queue_level.h"

#include <math.h>
#include <string.h>

void scope_open(Checker *c, Scope *scope) {
    *scope = (Scope){.outer = c->frame->scope};
    c->frame->scope = scope;
}

void scope_close(Checker *c) {
    c->frame->scope = c->frame->scope->outer;
}

void frame_open(Checker *c, Frame *frame, Scope *scope, const Symbol *symbol, Span call) {
    *frame = (Frame){.caller = c->frame, .symbol = symbol, .call = call};
    frame->depth = c->frame ? c->frame->depth + 1 : 0;
    c->frame = frame;
    scope_open(c, scope);
}

void frame_close(Checker *c) {
    c->frame = c->frame->caller;
}

bool frame_in_library(const Checker *c, const Frame *frame) {
    return frame->symbol->module == c->program->library;
}

void bind_name(Checker *c, Name name, Item item, const char *noun) {
    Scope *scope = c->frame->scope;
    if (strcmp(name.text, "_") == 0)
        return;
    const Binding *earlier = table_get(&scope->bindings, name.text, strlen(name.text));
    if (earlier) {
        fail(c, name.span, "'%s' is already declared in this block", name.text);
        diag_note(c->context, earlier->name.span, "it is first declared here");
    }
    if (item.kind == ITEM_PLACE && item.place->is_fresh) {
        Place place = *item.place;
        place.is_fresh = false;
        place.name = place.memory->name = name.text;
        item = place_item(c, &place);
    }
    note_meaning(c, name.span, item);
    Binding *binding = ARENA_NEW(c->arena, Binding);
    *binding = (Binding){name, item, noun, scope->newest};
    scope->newest = binding;
    table_put(c->arena, &scope->bindings, name.text, strlen(name.text), binding);
}

const Binding *find_binding(const Checker *c, const char *name) {
    size_t length = strlen(name);
    for (const Scope *scope = c->frame->scope; scope; scope = scope->outer) {
        const Binding *binding = table_get(&scope->bindings, name, length);
        if (binding)
            return binding;
    }
    return NULL;
}

static Item eval_constant(Checker *c, const Symbol *symbol) {
    Frame frame;
    Scope scope;
    frame_open(c, &frame, &scope, symbol, (Span){0});
    Item item = eval_constant_value(c, symbol->decl->type, symbol->decl->value);
    frame_close(c);
    return item;
}

// A constant is evaluated when it is first used; until it is done, it is ITEM_VOID.
static Item constant_item(Checker *c, const Symbol *symbol, Span use) {
    Item *item = table_get(&c->constants, &symbol, sizeof(const Symbol *));
    if (!item) {
        item = arena_copy(c->arena, &VOID_ITEM, 1, sizeof *item);
        table_put(c->arena, &c->constants, &symbol, sizeof(const Symbol *), item);
        *item = eval_constant(c, symbol);
    } else if (item->kind == ITEM_VOID) {
        return fail(c, use, "the constant '%s' depends on itself", symbol->decl->name.text);
    }
    return *item;
}

static const char *const value_names[] = {"true", "false", "inf", "nan", "pi", "None"};

static bool built_in_value(Checker *c, const char *name, Item *item) {
    for (int i = 0; i < COUNT_OF(value_names); i++) {
        if (strcmp(name, value_names[i]) != 0)
            continue;
        const Item numbers[] = {
            real_item(INFINITY), real_item(NAN), real_item(M_PI), {.kind = ITEM_NONE}};
        *item = i < 2 ? tile_item(ir_bool(c->b, i == 0)) : numbers[i - 2];
        return true;
    }
    Value *block = strcmp(name, "block_idx") == 0   ? c->block_idx
                   : strcmp(name, "block_num") == 0 ? c->block_num
                                                    : NULL;
    *item = block ? tile_item(block) : (Item){.kind = ITEM_TYPE, .type = type_named(name)};
    return block || item->type != TYPE_NONE || builtin_named(name, item) ||
           instruction_named(c, name, item);
}

static void offer_symbols(Spelling *spelling, const Module *module) {
    for (int i = 0; i < module->tree->declarations.count; i++) {
        const Decl *decl = module->tree->declarations.items[i];
        if (decl->kind != DECL_IMPORT && decl->kind != DECL_EXPORT &&
            !name_is_private(decl->name.text))
            spelling_offer(spelling, decl->name.text);
    }
}

void values_list(Arena *arena, WordList *words) {
    for (int i = 0; i < COUNT_OF(value_names); i++)
        LIST_PUSH(arena, words, ((Word){.kind = WORD_CONSTANT, .name = value_names[i]}));
    for (Type type = 0; type < TYPE_NONE; type++)
        LIST_PUSH(arena, words, ((Word){.kind = WORD_TYPE, .name = type_name(type)}));
}

static void offer_listed(Checker *c, Spelling *spelling, void (*list)(Arena *, WordList *)) {
    WordList words = {0};
    list(c->arena, &words);
    for (int i = 0; i < words.count; i++)
        spelling_offer(spelling, words.items[i].name);
}

static const char *nearest_name(Checker *c, const char *name) {
    Spelling spelling = {.wanted = name};
    for (const Scope *scope = c->frame->scope; scope; scope = scope->outer)
        for (const Binding *binding = scope->newest; binding; binding = binding->previous)
            spelling_offer(&spelling, binding->name.text);
    const Module *module = c->frame->symbol->module;
    offer_symbols(&spelling, module);
    for (int i = 0; i < module->imports.count; i++)
        offer_symbols(&spelling, module->imports.items[i]);
    offer_listed(c, &spelling, builtins_list);
    offer_listed(c, &spelling, instructions_list);
    offer_symbols(&spelling, c->program->library);
    offer_listed(c, &spelling, values_list);
    return spelling_hint(c->context, &spelling);
}

// Names that the language lacks, but that someone has a reason to try.
static const struct {
    const char *names;
    const char *verdict;
} foreign_names[] = {
    {" block_idx block_num ", "exists only in the body of a kernel marked `per_block`"},
    {" float float32 ", "is unknown; the type is written 'f32'"},
    {" half float16 ", "is unknown; the type is written 'f16'"},
    {" bfloat16 ", "is unknown; the type is written 'bf16'"},
    {" int int32 ", "is unknown; the type is written 'i32'"},
    {" int4 ", "is unknown; the type is written 'i4'"},
    {" f8 fp8 ", "is unknown; the 8-bit floats are 'f8e4m3', 'f8e5m2' and 'f8e8m0'"},
    {" f4 fp4 ", "is unknown; the 4-bit float is 'f4e2m1'"},
    {" f64 double float64 ", "is unknown; the widest float type is 'f32'"},
    {" u64 ", "is unknown; the only 64-bit type is 'i64'"},
    {" log2 log10 ", "is unknown; divide log(x) by the log of the base"},
    {" range ", "is unknown; a range is written 'a..b'"},
    {" round ", "is unknown; write rint(x), or cast(x, T, round) for ties away from zero"},
    {" np torch tl math ", "is unknown; built-in functions need no prefix"},
};

Item fail_unknown(Checker *c, Name name, const char *advice) {
    const char *word = arena_printf(c->arena, " %s ", name.text);
    const char *verdict = NULL;
    for (int i = 0; i < COUNT_OF(foreign_names); i++)
        verdict = strstr(foreign_names[i].names, word) ? foreign_names[i].verdict : verdict;
    const char *hint = nearest_name(c, name.text);
    if (verdict)
        fail(c, name.span, "'%s' %s", name.text, verdict);
    else
        fail(c, name.span, "unknown name '%s'%s", name.text, *hint ? hint : advice);
    bind_name(c, name, POISON, "unknown");
    return POISON;
}

bool is_declared(const Checker *c, const char *name) {
    const Symbol *rival = NULL;
    return find_binding(c, name) || module_symbol(c->frame->symbol->module, name, &rival);
}

Item look_up(Checker *c, Name name) {
    const Binding *binding = find_binding(c, name.text);
    if (binding)
        return binding->item;
    const Symbol *rival = NULL;
    const Symbol *symbol = module_symbol(c->frame->symbol->module, name.text, &rival);
    if (rival)
        return fail(c, name.span, "'%s' is declared by both %s and %s", name.text,
                    symbol->module->tree->source->path, rival->module->tree->source->path);
    if (!symbol && !name_is_private(name.text))
        symbol = module_own_symbol(c->program->library, name.text);
    if (symbol && symbol->decl->kind == DECL_CONST)
        return constant_item(c, symbol, name.span);
    if (symbol)
        return (Item){.kind = ITEM_ROUTINE, .routine = symbol};
    Item item;
    return built_in_value(c, name.text, &item) ? item : fail_unknown(c, name, "");
}
