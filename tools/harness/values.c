#include "tools/harness/values.h"

#include "compiler/base/diagnostic.h"
#include "tools/harness/case.h"
#include "tools/harness/random.h"
#include "tools/target/target.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const JsonKey keys[] = {
    {"value", JSON_SCALAR | JSON_ARRAY},
    {"uniform", JSON_ARRAY},
    {"normal", JSON_ARRAY},
    {"seed", JSON_NUMBER | JSON_STRING},
    {"type", JSON_STRING},
    {"shape", JSON_ARRAY},
    {"choice", JSON_ARRAY},
};

static bool push_extent(Context *context, Span span, int64_t extent, Tensor *form) {
    if (form->rank == TILE_MAX_RANK) {
        diag_error(context, span, "a tensor has at most %d axes", TILE_MAX_RANK);
        return false;
    }
    form->shape[form->rank++] = extent;
    return true;
}

static bool check_nesting(Context *context, const Json *literal, const Tensor *form, int axis) {
    if (!json_expect(context, literal, axis == form->rank ? JSON_SCALAR : JSON_ARRAY))
        return false;
    if (axis < form->rank && literal->count != form->shape[axis]) {
        diag_error(context, literal->span, "this row has %d items, but the first has %" PRId64,
                   literal->count, form->shape[axis]);
        return false;
    }
    JSON_FOR_EACH (item, literal) {
        if (!check_nesting(context, item, form, axis + 1))
            return false;
    }
    return true;
}

static bool read_literal_shape(Context *context, const Json *literal, Values *values) {
    for (const Json *row = literal; row && row->kind == JSON_ARRAY; row = row->items) {
        values->has_shape = true;
        if (!push_extent(context, row->span, row->count, &values->tensor))
            return false;
    }
    return check_nesting(context, literal, &values->tensor, 0);
}

static bool read_shape(Context *context, const Json *shape, Values *values) {
    if (values->has_shape) {
        diag_error(context, shape->key_span, "a list of values has its own shape");
        return false;
    }
    values->has_shape = true;
    JSON_FOR_EACH (item, shape) {
        int64_t extent = 0;
        if (!json_integer(context, item, 0, INT64_MAX, &extent) ||
            !push_extent(context, item->span, extent, &values->tensor))
            return false;
    }
    return true;
}

static bool read_type(Context *context, const Json *name, Type *type) {
    *type = type_named(name->text);
    if (*type != TYPE_NONE)
        return true;
    Spelling spelling = {.wanted = name->text};
    for (Type other = 0; other < TYPE_NONE; other++)
        spelling_offer(&spelling, type_name(other));
    diag_error(context, name->span, "unknown type '%s'%s", name->text,
               spelling_hint(context, &spelling));
    return false;
}

static bool read_object(Context *context, const Json *spec, Values *values) {
    if (!json_check_keys(context, spec, keys, COUNT_OF(keys)))
        return false;
    const Json *literal = json_get(spec, "value");
    const Json *shape = json_get(spec, "shape");
    const Json *type = json_get(spec, "type");
    int random_forms =
        !!json_get(spec, "uniform") + !!json_get(spec, "normal") + !!json_get(spec, "choice");
    if (!!literal + random_forms != 1) {
        diag_error(context, spec->span, "give one of 'value', 'uniform', 'normal' and 'choice'");
        return false;
    }
    return (!literal || read_literal_shape(context, literal, values)) &&
           (!shape || read_shape(context, shape, values)) &&
           (!type || read_type(context, type, &values->tensor.type));
}

static bool is_scalar_text(const char *text) {
    char *end = NULL;
    (void)strtod(text, &end);
    return (*text && !*end) || strcmp(text, "true") == 0 || strcmp(text, "false") == 0;
}

bool values_is_define(const char *text) {
    return is_scalar_text(text) || type_named(text) != TYPE_NONE;
}

bool values_check_define(Context *context, const Json *value) {
    Type type = TYPE_NONE;
    return json_expect(context, value, JSON_SCALAR) &&
           (is_scalar_text(value->text) || read_type(context, value, &type));
}

bool values_read(Context *context, const Json *spec, Values *values) {
    *values = (Values){.spec = spec, .tensor.type = TYPE_NONE};
    if (spec->kind == JSON_STRING && tensor_is_reference(spec->text)) {
        values->has_shape = true;
        return tensor_read(context, case_path(context, spec), spec->span, &values->tensor);
    }
    if (spec->kind == JSON_STRING && !is_scalar_text(spec->text)) {
        diag_error(context, spec->span,
                   "'%s' is neither a number nor a tensor file (x.npy or x.safetensors:NAME)",
                   spec->text);
        return false;
    }
    if (spec->kind == JSON_OBJECT)
        return read_object(context, spec, values);
    return json_expect(context, spec, JSON_SCALAR | JSON_ARRAY | JSON_OBJECT) &&
           read_literal_shape(context, spec, values);
}

static bool read_element(Context *context, const char *name, Type type, const Json *literal,
                         Scalar *value) {
    tile_param_spec element = {.name = name,
                               .role = TILE_PARAM_SCALAR,
                               .type_name = type_name(type),
                               .type_code = type_table[type].dlpack_code,
                               .type_bits = type_table[type].bits};
    tile_arg arg = {0};
    if (!json_expect(context, literal, JSON_SCALAR) ||
        !param_scalar_from_text(context, &element, literal->text, literal->span, &arg))
        return false;
    *value = type_is(type, KIND_FLOAT) ? scalar_from_double(type, arg.f) : (Scalar){.i = arg.i};
    return true;
}

// Stores the literal's items from element `*index` on, each `repeats` times.
static bool store_literal(Context *context, const char *name, const Json *literal, int64_t repeats,
                          Tensor *tensor, int64_t *index) {
    if (literal->kind == JSON_ARRAY) {
        JSON_FOR_EACH (item, literal) {
            if (!store_literal(context, name, item, 1, tensor, index))
                return false;
        }
        return true;
    }
    Scalar value = {0};
    if (!read_element(context, name, tensor->type, literal, &value))
        return false;
    for (int64_t i = 0; i < repeats; i++)
        scalar_store(tensor->type, tensor->data, (*index)++, value);
    return true;
}

static bool fill_uniform_integers(Context *context, const Json *range, uint64_t state,
                                  Tensor *tensor) {
    Type type = tensor->type;
    int64_t low = 0;
    int64_t high = 0;
    if (!json_integer(context, &range->items[0], type_min(type), type_max(type), &low) ||
        !json_integer(context, &range->items[1], low, type_max(type), &high))
        return false;
    uint64_t choices = (uint64_t)high - (uint64_t)low + 1; // 0 for all of i64
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        uint64_t offset = choices ? random_next(&state) % choices : random_next(&state);
        scalar_store(type, tensor->data, i, (Scalar){.i = (int64_t)((uint64_t)low + offset)});
    }
    return true;
}

// `pair` is the bounds of a uniform distribution, or the mean and deviation of a normal one.
static bool fill_reals(Context *context, const Json *pair, bool normal, uint64_t state,
                       Tensor *tensor) {
    double first = 0;
    double second = 0;
    if (!json_number(context, &pair->items[0], -FLT_MAX, FLT_MAX, &first) ||
        !json_number(context, &pair->items[1], normal ? 0 : first, FLT_MAX, &second))
        return false;
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        double fraction = random_fraction(&state);
        double value = normal ? first + second * sqrt(-2 * log(1 - fraction)) *
                                            cos(2 * M_PI * random_fraction(&state))
                              : first + (second - first) * fraction;
        scalar_store(tensor->type, tensor->data, i, scalar_from_double(tensor->type, value));
    }
    return true;
}

static bool fill_choices(Context *context, const char *name, const Json *list, uint64_t state,
                         Tensor *tensor) {
    if (list->count == 0) {
        diag_error(context, list->span, "there is nothing to choose from");
        return false;
    }
    Scalar *choices = ARENA_ARRAY(&context->arena, Scalar, list->count);
    for (int i = 0; i < list->count; i++)
        if (!read_element(context, name, tensor->type, &list->items[i], &choices[i]))
            return false;
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        scalar_store(tensor->type, tensor->data, i,
                     choices[random_next(&state) % (uint64_t)list->count]);
    return true;
}

static bool fill_random(Context *context, const Json *spec, Tensor *tensor) {
    const Json *seed = json_get(spec, "seed");
    int64_t number = 0;
    if (seed && !json_integer(context, seed, 0, INT64_MAX, &number))
        return false;
    // The name is part of the seed, so that two inputs described alike still differ.
    uint64_t state = (uint64_t)number;
    for (const char *at = spec->key; *at; at++)
        state = random_next(&state) + (unsigned char)*at;
    const Json *choice = json_get(spec, "choice");
    if (choice)
        return fill_choices(context, spec->key, choice, state, tensor);
    const Json *normal = json_get(spec, "normal");
    const Json *pair = normal ? normal : json_get(spec, "uniform");
    if (pair->count != 2) {
        diag_error(context, pair->span, "expected %s",
                   normal ? "[mean, deviation]" : "[low, high]");
        return false;
    }
    if (normal || type_is(tensor->type, KIND_FLOAT))
        return fill_reals(context, pair, normal != NULL, state, tensor);
    return fill_uniform_integers(context, pair, state, tensor);
}

void values_make_up(Tensor *tensor, uint64_t seed) {
    Type type = tensor->type;
    bool is_float = type_is(type, KIND_FLOAT);
    bool has_sign = is_float && scalar_from_double(type, -1).f < 0;
    uint64_t mask = type == TYPE_BOOL || type_table[type].bits > 8 ? 1 : UINT8_MAX;
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        Scalar value = !is_float  ? scalar_from_int(type, (int64_t)(random_next(&seed) & mask))
                       : has_sign ? scalar_from_double(type, 2 * random_fraction(&seed) - 1)
                                  : scalar_from_double(type, 0.5 + random_fraction(&seed));
        scalar_store(type, tensor->data, i, value);
    }
}

bool values_allocate(Context *context, Span span, Type type, Tensor form, Tensor *tensor) {
    int64_t bytes = shape_bytes(type, form.rank, form.shape);
    if (bytes >= 0 && bytes <= (int64_t)VALUES_MAX_GIB << 30)
        return tensor_create(context, type, form.rank, form.shape, tensor);
    diag_error(context, span, "%s%s is larger than the limit of %d GiB", type_name(type),
               shape_text(context, form.rank, form.shape), VALUES_MAX_GIB);
    return false;
}

bool values_complete(Context *context, const tile_param_spec *param, Values *values) {
    Tensor form = values->tensor;
    if (form.data)
        return tensor_take_codes(context, &values->tensor, param_type(param), param->name,
                                 values->spec->span);
    Type type = form.type == TYPE_NONE ? param_type(param) : form.type;
    Tensor *tensor = &values->tensor;
    const Json *spec = values->spec;
    if (!values_allocate(context, spec->span, type, form, tensor))
        return false;
    const Json *literal = spec->kind == JSON_OBJECT ? json_get(spec, "value") : spec;
    if (!literal)
        return fill_random(context, spec, tensor);
    int64_t index = 0;
    return store_literal(context, param->name, literal, tensor_count(tensor), tensor, &index);
}
