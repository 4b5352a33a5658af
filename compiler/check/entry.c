// Turns an entry into a kernel: its settings, its dimensions and parameters, then its body.
#include "compiler/check/queue_level.h"
#include "compiler/ir/signature.h"
#include "compiler/ir/verify.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const Expr *find_setting(const Instance *instance, const char *name) {
    for (int i = 0; i < instance->settings.count; i++) {
        const Expr *setting = instance->settings.items[i];
        if (setting->kind == EXPR_NAMED && strcmp(setting->name.text, name) == 0)
            return setting;
    }
    return NULL;
}

static const Define *find_define(const Instantiation *instantiation, const char *name) {
    for (int i = instantiation->define_count - 1; i >= 0; i--)
        if (strcmp(instantiation->defines[i].name, name) == 0)
            return &instantiation->defines[i];
    return NULL;
}

static const ArgumentHint *find_hint(const Instantiation *instantiation, const char *name) {
    for (int i = 0; i < instantiation->hint_count; i++)
        if (strcmp(instantiation->hints[i].name, name) == 0)
            return &instantiation->hints[i];
    return NULL;
}

static bool has_name(const NameList *names, const char *name) {
    for (int i = 0; i < names->count; i++)
        if (strcmp(names->items[i].text, name) == 0)
            return true;
    return false;
}

static bool is_settable(const Instance *instance, const char *name) {
    return has_name(&instance->dimensions, name) ||
           parameter_position(&instance->kernel->decl->generics, name) >= 0;
}

bool entry_accepts_define(const Entry *entry, const char *name) {
    return is_settable(entry->declaration, name) && !find_setting(entry->declaration, name);
}

void entry_offer_defines(const Entry *entry, Spelling *spelling) {
    const Instance *instance = entry->declaration;
    const ParameterList *generics = &instance->kernel->decl->generics;
    for (int i = 0; i < generics->count + instance->dimensions.count; i++) {
        Name name = i < generics->count ? generics->items[i].name
                                        : instance->dimensions.items[i - generics->count];
        if (!find_setting(instance, name.text))
            spelling_offer(spelling, name.text);
    }
}

bool entry_has_generic(const Entry *entry, const char *name) {
    const Instance *instance = entry->declaration;
    return parameter_position(&instance->kernel->decl->generics, name) >= 0;
}

const char *entry_open_type(const Entry *entry, const Parameter *parameter) {
    const Expr *type = parameter->type;
    type = type && type->kind == EXPR_INDEX ? type->left : type;
    bool is_open = type && type->kind == EXPR_NAME && entry_has_generic(entry, type->name.text) &&
                   entry_accepts_define(entry, type->name.text);
    return is_open ? type->name.text : NULL;
}

bool entry_is_closed(const Entry *entry, const Instantiation *instantiation) {
    const Instance *instance = entry->declaration;
    const ParameterList *generics = &instance->kernel->decl->generics;
    for (int i = 0; i < generics->count; i++) {
        const char *name = generics->items[i].name.text;
        if (!generics->items[i].default_value && !find_setting(instance, name) &&
            !find_define(instantiation, name))
            return false;
    }
    return true;
}

static Item define_item(Checker *c, const Define *define) {
    const char *text = define->value;
    if (type_named(text) != TYPE_NONE)
        return (Item){.kind = ITEM_TYPE, .type = type_named(text)};
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        return tile_item(ir_bool(c->b, text[0] == 't'));
    char *end = NULL;
    errno = 0;
    int64_t number = strtoll(text, &end, strpbrk(text, "xX") ? 16 : 10);
    if (*text && !*end && errno == 0)
        return int_item(number);
    double real = strtod(text, &end);
    if (*text && !*end && errno == 0)
        return real_item(real);
    Spelling spelling = {.wanted = text};
    for (Type type = 0; type < TYPE_NONE; type++)
        spelling_offer(&spelling, type_name(type));
    diag_error(c->context, (Span){0}, "%s=%s: the value must be a type, a number, true or false%s",
               define->name, text, spelling_hint(c->context, &spelling));
    return POISON;
}

// An export's values are those of the file that exports, not of the kernel's.
static Item setting_item(Checker *c, const Expr *setting) {
    Symbol exporter = {c->frame->symbol->decl, c->program->main};
    Frame frame;
    Scope scope;
    frame_open(c, &frame, &scope, &exporter, (Span){0});
    Item item = eval_constant_value(c, NULL, setting->left);
    frame_close(c);
    return item;
}

// What the export or the command line says of `name`; ITEM_VOID if neither says anything.
static Item given_item(Checker *c, const Instance *instance, const Instantiation *instantiation,
                       Name name) {
    const Expr *setting = find_setting(instance, name.text);
    const Define *define = find_define(instantiation, name.text);
    if (setting)
        return setting_item(c, setting);
    return define ? item_at(define_item(c, define), name.span) : VOID_ITEM;
}

static void check_settings(Checker *c, const Instance *instance) {
    const Decl *decl = instance->kernel->decl;
    for (int i = 0; i < instance->settings.count; i++) {
        const Expr *setting = instance->settings.items[i];
        if (setting->kind != EXPR_NAMED) {
            fail(c, setting->span, "an export sets parameters by name, as in 'T = f32'");
        } else if (find_setting(instance, setting->name.text) != setting) {
            fail(c, setting->name.span, "'%s' is given twice", setting->name.text);
        } else if (!is_settable(instance, setting->name.text)) {
            Spelling spelling = {.wanted = setting->name.text};
            for (int j = 0; j < decl->generics.count; j++)
                spelling_offer(&spelling, decl->generics.items[j].name.text);
            fail(c, setting->name.span, "%s has no compile-time parameter or dimension '%s'%s",
                 decl->name.text, setting->name.text, spelling_hint(c->context, &spelling));
        }
    }
}

static void bind_settings(Checker *c, const Instance *instance,
                          const Instantiation *instantiation) {
    const ParameterList *generics = &instance->kernel->decl->generics;
    for (int i = 0; i < generics->count; i++) {
        Item item = given_item(c, instance, instantiation, generics->items[i].name);
        if (item.kind != ITEM_VOID)
            bind_generic(c, generics->items[i].name, item);
    }
    for (int i = 0; i < instance->dimensions.count; i++) {
        Name name = instance->dimensions.items[i];
        Item item = given_item(c, instance, instantiation, name);
        locate(c, name.span);
        Value *extent = item.kind == ITEM_VOID ? ir_dim(c->b, name.text) : as_extent(c, item);
        bind_name(c, name, tile_item(extent), "a dimension");
    }
}

static const Actual *hinted_actuals(Checker *c, const Decl *decl,
                                    const Instantiation *instantiation) {
    Actual *actuals = ARENA_ARRAY(c->arena, Actual, decl->parameters.count + 1);
    for (int i = 0; i < decl->parameters.count; i++) {
        const ArgumentHint *hint = find_hint(instantiation, decl->parameters.items[i].name.text);
        actuals[i].type = hint ? hint->type : TYPE_NONE;
        if (!hint || hint->rank > MAX_RANK)
            continue;
        Shape *shape = ARENA_NEW(c->arena, Shape);
        for (; shape->rank < hint->rank; shape->rank++)
            shape->dims[shape->rank] = ir_int(c->b, hint->shape[shape->rank]);
        actuals[i].shape = shape;
    }
    return actuals;
}

static Item declare_scalar(Checker *c, const Parameter *parameter, Type type) {
    const char *name = parameter->name.text;
    if (parameter->role == ROLE_OUT || parameter->role == ROLE_INOUT)
        return fail(c, parameter->name.span,
                    "a scalar is passed by value, so it cannot be written; declare '%s: %s[1]'",
                    name, type_name(type));
    const Scalar *default_value = NULL;
    if (parameter->default_value) {
        Item item = eval_constant_value(c, NULL, parameter->default_value);
        Value *constant = as_typed(c, item, type, "the default");
        if (!constant)
            return POISON;
        default_value = &constant->constant;
    }
    return tile_item(ir_scalar_param(c->b, name, type, default_value));
}

static Item declare_parameter(Checker *c, const Parameter *parameter) {
    const char *name = parameter->name.text;
    Declared declared;
    if (!parameter->type)
        return fail(c, parameter->name.span,
                    "a kernel's parameter needs a type, as in '%s: f32[M, N]'", name);
    if (!eval_declared(c, parameter->type, true, &declared))
        return POISON;
    locate(c, parameter->name.span);
    if (!declared.is_tensor)
        return declare_scalar(c, parameter, declared.type);
    if (parameter->default_value)
        return fail(c, parameter->default_value->span, "only a scalar may have a default");
    int role = parameter->role == ROLE_OUT     ? TILE_PARAM_OUT
               : parameter->role == ROLE_INOUT ? TILE_PARAM_INOUT
                                               : TILE_PARAM_IN;
    Value *memory = ir_tensor_param(c->b, name, declared.type, &declared.shape, role);
    return place_item(c, &(Place){.memory = memory,
                                  .shape = declared.shape,
                                  .name = name,
                                  .writable = role != TILE_PARAM_IN});
}

static void check_body(Checker *c, const Decl *decl) {
    int errors = c->context->error_count;
    Kernel *kernel = c->b->kernel;
    for (int i = 0; i < decl->parameters.count; i++) {
        const Parameter *parameter = &decl->parameters.items[i];
        Item item = declare_parameter(c, parameter);
        if (item.kind != ITEM_POISON && kernel->is_graph && parameter->role == ROLE_CONST)
            kernel->params.items[kernel->params.count - 1].is_weight = true;
        bind_name(c, parameter->name, item, "a scalar parameter");
    }
    c->block_num = kernel->per_block ? ir_block_num(c->b) : NULL;
    check_requirements(c, OP_REQUIRE);
    c->block_idx = kernel->per_block ? ir_block_idx(c->b, c->block_num) : NULL;
    // After an error, the queues' states are not what the author meant.
    if (exec(c, decl->body) && c->context->error_count == errors)
        close_queues(c);
    if (kernel_has_queue_level(kernel) && kernel->is_graph)
        fail(c, decl->name.span, "a graph has no queue level; put that in a kernel, and call it");
    else if (kernel_has_queue_level(kernel))
        finish_queue_level(c);
}

static Kernel *finished(const Checker *c, int earlier_errors) {
    tile_signature signature;
    bool valid = c->context->error_count == earlier_errors &&
                 signature_build(c->context, c->b->kernel, &signature) &&
                 ir_verify(c->context, c->b->kernel, "the checker");
    return valid ? c->b->kernel : NULL;
}

Kernel *check_entry(Context *context, const Program *program, const Entry *entry,
                    const Instantiation *instantiation) {
    return check_entry_noting(context, program, entry, instantiation, NULL);
}

Kernel *check_entry_noting(Context *context, const Program *program, const Entry *entry,
                           const Instantiation *instantiation, MeaningList *meanings) {
    const Instance *instance = entry->declaration;
    const Decl *decl = instance->kernel->decl;
    Builder builder = ir_builder(context, entry->name, instance->name.span);
    builder.kernel->is_graph = decl->kind == DECL_GRAPH;
    Checker c = {.context = context, .arena = &context->arena, .program = program, .b = &builder};
    c.meanings = meanings;
    Frame frame;
    Scope scope;
    int errors = context->error_count;
    frame_open(&c, &frame, &scope, instance->kernel, (Span){0});
    check_settings(&c, instance);
    bind_settings(&c, instance, instantiation);
    if (check_attributes(&c, decl) && context->error_count == errors &&
        infer_parameters(&c, instance->name.span, hinted_actuals(&c, decl, instantiation)))
        check_body(&c, decl);
    return finished(&c, errors);
}

// A constant of another kernel.
static Item own_constant(Checker *c, Item item) {
    if (item.kind == ITEM_TILE)
        item.tile = ir_const(c->b, item.tile->type, item.tile->constant);
    if (item.kind != ITEM_TUPLE)
        return item;
    Item *items = ARENA_ARRAY(c->arena, Item, item.count + 1);
    for (int i = 0; i < item.count; i++)
        items[i] = own_constant(c, item.items[i]);
    return tuple_item(c, items, item.count);
}

const Kernel *check_bound_kernel(Checker *c) {
    const Symbol *routine = c->frame->symbol;
    const Decl *decl = routine->decl;
    Builder builder = ir_builder(c->context, decl->name.text, decl->name.span);
    Checker own = {.context = c->context, .arena = c->arena, .program = c->program, .b = &builder};
    own.depth = c->depth;
    own.steps = c->steps;
    own.meanings = c->meanings;
    Frame frame;
    Scope scope;
    int errors = c->context->error_count;
    frame_open(&own, &frame, &scope, routine, (Span){0});
    for (int i = 0; i < decl->generics.count; i++) {
        Name name = decl->generics.items[i].name;
        bind_generic(&own, name, own_constant(&own, find_binding(c, name.text)->item));
    }
    NameList dimensions = routine_dimensions(c->arena, routine);
    for (int i = 0; i < dimensions.count; i++) {
        Name name = dimensions.items[i];
        Item item = find_binding(c, name.text)->item;
        item = item_is_constant(item) ? own_constant(&own, item)
                                      : tile_item(ir_dim(&builder, name.text));
        bind_name(&own, name, item, "a dimension");
    }
    if (check_attributes(&own, decl))
        check_body(&own, decl);
    c->steps = own.steps;
    c->stopped |= own.stopped;
    return finished(&own, errors);
}
