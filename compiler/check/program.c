// Reads a file and its imports, and finds what can be compiled.
#include "compiler/check/program.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "compiler/check/words.h"
#include "compiler/stdlib/stdlib.h"
#include "compiler/syntax/lexemes.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    Context *context;
    const SyntaxTree *(*parse)(Context *context, const Source *source);
    Table by_file; // from device and inode, so that each file is read once however it is named
    int count;
} Loader;

const Symbol *module_own_symbol(const Module *module, const char *name) {
    return table_get(&module->symbols, name, strlen(name));
}

const Symbol *module_symbol(const Module *module, const char *name, const Symbol **rival) {
    const Symbol *found = module_own_symbol(module, name);
    *rival = NULL;
    if (found)
        return found;
    for (int i = 0; i < module->imports.count && !*rival; i++) {
        const Symbol *symbol = module_own_symbol(module->imports.items[i], name);
        if (found)
            *rival = symbol;
        else
            found = symbol;
    }
    return found;
}

int parameter_position(const ParameterList *parameters, const char *name) {
    for (int i = 0; i < parameters->count; i++)
        if (strcmp(parameters->items[i].name.text, name) == 0)
            return i;
    return -1;
}

bool routine_has_dimension(const Symbol *routine, const char *name) {
    const Symbol *own = module_own_symbol(routine->module, name);
    return !(own && own->decl->kind == DECL_CONST) &&
           parameter_position(&routine->decl->generics, name) < 0 &&
           parameter_position(&routine->decl->parameters, name) < 0;
}

NameList routine_dimensions(Arena *arena, const Symbol *routine) {
    NameList names = {0};
    for (int i = 0; i < routine->decl->parameters.count; i++) {
        const Expr *type = routine->decl->parameters.items[i].type;
        for (int axis = 0; type && type->kind == EXPR_INDEX && axis < type->items.count; axis++)
            expr_collect_names(arena, type->items.items[axis], &names);
    }
    int kept = 0;
    for (int i = 0; i < names.count && kept <= TILE_MAX_DIMS; i++) {
        bool is_new = routine_has_dimension(routine, names.items[i].text);
        for (int j = 0; j < kept && is_new; j++)
            is_new = strcmp(names.items[j].text, names.items[i].text) != 0;
        if (is_new)
            names.items[kept++] = names.items[i];
    }
    names.count = kept;
    return names;
}

static void report_duplicate(Context *context, Name name, Span earlier) {
    diag_error(context, name.span, "'%s' is already declared", name.text);
    diag_note(context, earlier, "it is first declared here");
}

static void check_parameter_names(Context *context, const Decl *decl) {
    int count = decl->generics.count + decl->parameters.count;
    if (decl->generics.count > TILE_MAX_PARAMS || decl->parameters.count > TILE_MAX_PARAMS) {
        diag_error(context, decl->name.span, "'%s' has more parameters than the limit of %d",
                   decl->name.text, TILE_MAX_PARAMS);
        return;
    }
    Name names[2 * TILE_MAX_PARAMS];
    for (int i = 0; i < count; i++) {
        int past = i - decl->generics.count;
        names[i] = past < 0 ? decl->generics.items[i].name : decl->parameters.items[past].name;
        for (int j = 0; j < i; j++)
            if (strcmp(names[i].text, names[j].text) == 0)
                report_duplicate(context, names[i], names[j].span);
    }
}

static void declare(Context *context, Module *module, const Decl *decl) {
    const Symbol *earlier = module_own_symbol(module, decl->name.text);
    if (earlier) {
        report_duplicate(context, decl->name, earlier->decl->name.span);
        return;
    }
    check_parameter_names(context, decl);
    if (decl->kind != DECL_CONST && type_named(decl->name.text) != TYPE_NONE)
        diag_warning(context, decl->name.span, "this hides the type %s", decl->name.text);
    Symbol *symbol = ARENA_NEW(&context->arena, Symbol);
    *symbol = (Symbol){decl, module};
    table_put(&context->arena, &module->symbols, decl->name.text, strlen(decl->name.text), symbol);
}

static void add_import(Context *context, Module *module, const Module *imported) {
    for (int i = 0; i < module->imports.count; i++)
        if (module->imports.items[i] == imported)
            return;
    LIST_PUSH(&context->arena, &module->imports, imported);
    for (int i = 0; i < imported->imports.count; i++)
        add_import(context, module, imported->imports.items[i]);
}

typedef struct {
    dev_t device;
    ino_t inode;
} FileKey;

static bool file_key(const char *path, FileKey *key) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *key = (FileKey){status.st_dev, status.st_ino};
    return true;
}

static const Module *load(Loader *loader, const Source *source);

static const Module *import(Loader *loader, const Source *importer, Name wanted) {
    Context *context = loader->context;
    const char *path = source_path_beside(&context->arena, importer, wanted.text);
    FileKey key = {0};
    const Module *known =
        file_key(path, &key) ? table_get(&loader->by_file, &key, sizeof key) : NULL;
    if (known && known->loading) {
        diag_error(context, wanted.span, "this import is a cycle: %s imports itself", path);
        return NULL;
    }
    if (known)
        return known;
    if (loader->count >= MAX_FILES) {
        diag_error(context, wanted.span, "a program may have at most %d files", MAX_FILES);
        return NULL;
    }
    const Source *source = source_read(context, path, wanted.span);
    return source ? load(loader, source) : NULL;
}

static const Module *load(Loader *loader, const Source *source) {
    Context *context = loader->context;
    Module *module = ARENA_NEW(&context->arena, Module);
    FileKey key = {0};
    if (file_key(source->path, &key))
        table_put(&context->arena, &loader->by_file, &key, sizeof key, module);
    loader->count++;
    module->tree = loader->parse(context, source);
    module->loading = true;
    for (int i = 0; module->tree && i < module->tree->declarations.count; i++) {
        const Decl *decl = module->tree->declarations.items[i];
        if (decl->kind == DECL_IMPORT) {
            const Module *imported = import(loader, source, decl->name);
            if (imported)
                add_import(context, module, imported);
        } else if (decl->kind != DECL_EXPORT) {
            declare(context, module, decl);
        }
    }
    module->loading = false;
    return module;
}

static bool is_launchable(const Decl *decl) {
    return decl->kind == DECL_KERNEL || decl->kind == DECL_GRAPH;
}

// Null after an error.
static const Symbol *exported_kernel(Context *context, const Module *module, const Expr *value) {
    const Expr *name = value->kind == EXPR_CALL ? value->left : value;
    if (name->kind != EXPR_NAME) {
        diag_error(context, value->span, "an export names a kernel, as in 'add(T = f32)'");
        return NULL;
    }
    const Symbol *rival = NULL;
    const Symbol *symbol = module_symbol(module, name->name.text, &rival);
    if (rival) {
        diag_error(context, name->span, "two imported files declare '%s'", name->name.text);
    } else if (!symbol || !is_launchable(symbol->decl)) {
        Spelling spelling = {.wanted = name->name.text};
        for (int i = 0; i < module->tree->declarations.count; i++)
            if (is_launchable(module->tree->declarations.items[i]))
                spelling_offer(&spelling, module->tree->declarations.items[i]->name.text);
        diag_error(context, name->span, "there is no kernel named '%s'%s", name->name.text,
                   spelling_hint(context, &spelling));
    } else {
        return symbol;
    }
    return NULL;
}

static void add_entry(Context *context, Program *program, const Decl *decl, const Symbol *kernel) {
    Instance *instance = ARENA_NEW(&context->arena, Instance);
    *instance = (Instance){.kernel = kernel,
                           .name = decl->name,
                           .dimensions = routine_dimensions(&context->arena, kernel)};
    if (decl->value)
        instance->settings = decl->value->items;
    Entry entry = {decl->name.text, kernel->decl->name.text, decl->kind == DECL_EXPORT, instance};
    LIST_PUSH(&context->arena, &program->entries, entry);
}

// An export may take the name of a kernel, which then is no entry itself.
static void find_entries(Context *context, Program *program) {
    const SyntaxTree *tree = program->main->tree;
    Table exports = {0};
    for (int i = 0; i < tree->declarations.count; i++) {
        Decl *decl = tree->declarations.items[i];
        if (decl->kind != DECL_EXPORT)
            continue;
        const Decl *earlier = table_get(&exports, decl->name.text, strlen(decl->name.text));
        if (earlier)
            report_duplicate(context, decl->name, earlier->name.span);
        table_put(&context->arena, &exports, decl->name.text, strlen(decl->name.text), decl);
    }
    for (int i = 0; i < tree->declarations.count && context->error_count < DIAG_MAX_KEPT; i++) {
        const Decl *decl = tree->declarations.items[i];
        const Decl *export = table_get(&exports, decl->name.text, strlen(decl->name.text));
        const Symbol *kernel = NULL;
        if (decl->kind == DECL_EXPORT)
            kernel = exported_kernel(context, program->main, decl->value);
        else if (is_launchable(decl) && !export)
            kernel = module_own_symbol(program->main, decl->name.text);
        if (kernel)
            add_entry(context, program, decl, kernel);
    }
}

static const Program *load_program(Loader *loader, const Source *source) {
    Context *context = loader->context;
    int errors = context->error_count;
    Program *program = ARENA_NEW(&context->arena, Program);
    program->main = load(loader, source);
    program->library = load(loader, stdlib_source(context));
    if (context->error_count == errors)
        find_entries(context, program);
    return program;
}

const Program *program_parse(Context *context, const Source *source) {
    int errors = context->error_count;
    const Program *program = load_program(&(Loader){context, .parse = syntax_parse}, source);
    return context->error_count == errors ? program : NULL;
}

const Program *program_parse_partly(Context *context, const Source *source) {
    return load_program(&(Loader){context, .parse = syntax_parse_partly}, source);
}

EntryList program_entries(const Program *program) {
    return program->entries;
}
