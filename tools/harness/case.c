#include "tools/harness/case.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "tools/target/target.h"

#include <string.h>

// All but the last two may stand in a case, or in the file as a default for its cases.
static const JsonKey keys[] = {
    {"name", JSON_STRING},    {"comment", JSON_STRING},   {"kernel", JSON_STRING},
    {"entry", JSON_STRING},   {"defines", JSON_OBJECT},   {"sweep", JSON_OBJECT | JSON_ARRAY},
    {"inputs", JSON_OBJECT},  {"expect", JSON_OBJECT},    {"reference", JSON_OBJECT},
    {"error", JSON_STRING},   {"tolerance", JSON_OBJECT}, {"targets", JSON_ARRAY},
    {"finding", JSON_STRING}, {"version", JSON_NUMBER},   {"cases", JSON_ARRAY},
};

enum {
    CASE_KEY_COUNT = COUNT_OF(keys) - 2
};

static const JsonKey reference_keys[] = {
    {"kernel", JSON_STRING},
    {"entry", JSON_STRING},
    {"defines", JSON_OBJECT},
};

bool case_file_is_likely(const Json *root) {
    int known = 0;
    for (int i = 0; i < COUNT_OF(keys); i++) {
        const Json *member = json_get(root, keys[i].name);
        known += member && member->kind & keys[i].kinds;
    }
    return json_get(root, "kernel") || json_get(root, "cases") || known > 2;
}

const char *case_path(Context *context, const Json *path) {
    return source_path_beside(&context->arena, path->span.source, path->text);
}

// Wherever a list is allowed in a sweep, one item may stand for a list of one.
static int choice_count(const Json *choices) {
    return choices->kind == JSON_ARRAY ? choices->count : 1;
}

static const Json *choice(const Json *choices, int index) {
    return choices->kind == JSON_ARRAY ? &choices->items[index] : choices;
}

// Saturates just above the limit.
static int grid_size(const Json *grid) {
    int64_t size = 1;
    JSON_FOR_EACH (axis, grid) {
        size *= choice_count(axis);
        size = size > CASE_MAX_POINTS ? CASE_MAX_POINTS + 1 : size;
    }
    return (int)size;
}

static bool check_grid(Context *context, const Json *grid) {
    if (!json_expect(context, grid, JSON_OBJECT))
        return false;
    if (grid->count > CASE_MAX_NAMES) {
        diag_error(context, grid->span, "a sweep has more names than the limit of %d",
                   CASE_MAX_NAMES);
        return false;
    }
    JSON_FOR_EACH (axis, grid) {
        if (choice_count(axis) == 0) {
            diag_error(context, axis->span, "'%s' has no values, so nothing would run", axis->key);
            return false;
        }
        for (int i = 0; i < choice_count(axis); i++) {
            if (!json_expect(context, choice(axis, i), JSON_SCALAR))
                return false;
        }
    }
    return true;
}

static bool count_points(Context *context, Case *test) {
    const Json *sweep = json_get(&test->spec, "sweep");
    test->point_count = sweep ? 0 : 1;
    for (int i = 0; sweep && i < choice_count(sweep) && test->point_count <= CASE_MAX_POINTS; i++) {
        if (!check_grid(context, choice(sweep, i)))
            return false;
        LIST_PUSH(&context->arena, &test->grid_starts, test->point_count);
        test->point_count += grid_size(choice(sweep, i));
    }
    if (!sweep || (test->point_count > 0 && test->point_count <= CASE_MAX_POINTS))
        return true;
    diag_error(context, sweep->span, "a sweep must have from 1 to %d points", CASE_MAX_POINTS);
    return false;
}

static bool read_targets(Context *context, Case *test) {
    const Json *targets = json_get(&test->spec, "targets");
    test->targets = targets ? 0 : (1U << TARGET_NONE) - 1;
    JSON_FOR_EACH (name, targets) {
        if (!json_expect(context, name, JSON_STRING))
            return false;
        if (target_named(name->text) == TARGET_NONE) {
            Spelling spelling = {.wanted = name->text};
            for (Target target = 0; target < TARGET_NONE; target++)
                spelling_offer(&spelling, target_names[target]);
            diag_error(context, name->span, "unknown target '%s'%s", name->text,
                       spelling_hint(context, &spelling));
            return false;
        }
        test->targets |= 1U << target_named(name->text);
    }
    if (targets && !test->targets)
        diag_error(context, targets->span, "there are no targets, so nothing would run");
    return test->targets != 0;
}

static bool read_finding(Context *context, Case *test) {
    const Json *name = json_get(&test->spec, "finding");
    test->finding = name ? sim_finding_named(name->text) : FINDING_NONE;
    if (!name || test->finding != FINDING_NONE)
        return true;
    const char *kinds = sim_finding_names[0];
    for (SimFinding kind = 1; kind < FINDING_NONE; kind++)
        kinds = arena_printf(&context->arena, "%s, %s", kinds, sim_finding_names[kind]);
    diag_error(context, name->span, "unknown finding '%s'; there are %s", name->text, kinds);
    return false;
}

static bool check_purpose(Context *context, const Json *spec) {
    const Json *error = json_get(spec, "error");
    const Json *reference = json_get(spec, "reference");
    const Json *finding = json_get(spec, "finding");
    bool has_values = json_get(spec, "expect") || reference;
    if (!json_get(spec, "kernel"))
        diag_error(context, spec->span, "this case has no 'kernel', the path of a .tile file");
    else if (!error && !finding && !has_values)
        diag_error(context, spec->span,
                   "this case checks nothing; give it 'expect', 'reference', 'error' or 'finding'");
    else if (error && finding)
        diag_error(context, error->key_span,
                   "a case expects either a finding or an error, not both");
    else if (error && has_values)
        diag_error(context, error->key_span, "a case expects either values or an error, not both");
    else if (error && !*error->text)
        diag_error(context, error->span, "an empty 'error' would accept any failure");
    else
        return !reference ||
               json_check_keys(context, reference, reference_keys, COUNT_OF(reference_keys));
    return false;
}

static bool add_case(Context *context, const Json *root, const Json *own, CaseList *cases) {
    Case test = {.spec = *own};
    test.spec.items = ARENA_ARRAY(&context->arena, Json, CASE_KEY_COUNT);
    test.spec.count = 0;
    for (int i = 0; i < CASE_KEY_COUNT; i++) {
        const Json *member = json_get(own, keys[i].name);
        member = member ? member : json_get(root, keys[i].name);
        if (member)
            test.spec.items[test.spec.count++] = *member;
    }
    const Json *name = json_get(own, "name");
    test.name = name ? name->text : arena_printf(&context->arena, "case %d", cases->count + 1);
    if (!check_purpose(context, &test.spec) || !read_targets(context, &test) ||
        !read_finding(context, &test) || !count_points(context, &test))
        return false;
    LIST_PUSH(&context->arena, cases, test);
    return true;
}

// Comes first, since a later version's keys would otherwise be reported as unknown.
static bool check_version(Context *context, const Json *root) {
    const Json *version = json_get(root, "version");
    int64_t number = 0;
    if (!version) {
        if (json_check_keys(context, root, keys, COUNT_OF(keys)))
            diag_error(context, root->span, "a case file needs \"version\": %d",
                       CASE_FORMAT_VERSION);
        return false;
    }
    if (!json_integer(context, version, 1, INT32_MAX, &number))
        return false;
    if (number > CASE_FORMAT_VERSION)
        diag_error(context, version->span,
                   "version %s needs a newer tilec; this one reads up to %d", version->text,
                   CASE_FORMAT_VERSION);
    return number <= CASE_FORMAT_VERSION;
}

bool case_file_read(Context *context, const Json *root, CaseList *cases) {
    if (!json_expect(context, root, JSON_OBJECT) || !check_version(context, root) ||
        !json_check_keys(context, root, keys, COUNT_OF(keys)))
        return false;
    const Json *list = json_get(root, "cases");
    if (!list)
        return add_case(context, root, root, cases);
    if (list->count == 0)
        diag_error(context, list->span, "there are no cases, so nothing would be checked");
    bool valid = list->count > 0;
    JSON_FOR_EACH (own, list) {
        valid &= json_check_keys(context, own, keys, CASE_KEY_COUNT) &&
                 add_case(context, root, own, cases);
    }
    return valid;
}

Variable *point_variable(const Point *point, const char *name) {
    for (int i = 0; i < point->variables.count; i++) {
        if (strcmp(point->variables.items[i].name, name) == 0)
            return &point->variables.items[i];
    }
    return NULL;
}

// The value of the `${NAME}` that starts at `*at`, which moves past it.
static const char *expand_variable(Context *context, Point *point, Span span, const char **at) {
    const char *end = strchr(*at, '}');
    if (!end) {
        diag_error(context, span, "'${' has no closing brace");
        return NULL;
    }
    Spelling spelling = {.wanted = arena_string(&context->arena, *at + 2, (size_t)(end - *at - 2))};
    *at = end + 1;
    for (int i = 0; i < point->variables.count; i++) {
        Variable *variable = &point->variables.items[i];
        if (strcmp(variable->name, spelling.wanted) == 0) {
            variable->used = true;
            return variable->value->text;
        }
        spelling_offer(&spelling, variable->name);
    }
    diag_error(context, span, "the sweep has no variable '%s'%s", spelling.wanted,
               spelling_hint(context, &spelling));
    return NULL;
}

static bool substitute_text(Context *context, Point *point, Json *value) {
    LIST(char) result = {0};
    for (const char *at = value->text; *at;) {
        if (at[0] != '$' || at[1] != '{') {
            LIST_PUSH(&context->arena, &result, *at);
            at += at[0] == '$' && at[1] == '$' ? 2 : 1;
            continue;
        }
        const char *text = expand_variable(context, point, value->span, &at);
        if (!text)
            return false;
        for (; *text; text++)
            LIST_PUSH(&context->arena, &result, *text);
    }
    LIST_PUSH(&context->arena, &result, 0);
    value->text = result.items;
    return true;
}

static bool substitute(Context *context, Point *point, Json *value) {
    if (value->kind == JSON_STRING)
        return substitute_text(context, point, value);
    if (value->count > 0)
        value->items =
            arena_copy(&context->arena, value->items, (size_t)value->count, sizeof(Json));
    for (int i = 0; i < value->count; i++) {
        Json *item = &value->items[i];
        bool is_verbatim = value == &point->spec &&
                           (strcmp(item->key, "comment") == 0 || strcmp(item->key, "name") == 0 ||
                            strcmp(item->key, "sweep") == 0);
        if (!is_verbatim && !substitute(context, point, item))
            return false;
    }
    return true;
}

// The last variable changes fastest.
static void choose_values(Context *context, const Json *grid, int index, Point *point) {
    int stride = grid_size(grid);
    const char *label = "";
    JSON_FOR_EACH (axis, grid) {
        stride /= choice_count(axis);
        const Json *value = choice(axis, index / stride % choice_count(axis));
        LIST_PUSH(&context->arena, &point->variables,
                  ((Variable){axis->key, axis->key_span, value, false}));
        label = arena_printf(&context->arena, "%s %s=%s", label, axis->key, value->text);
    }
    if (*label)
        point->label = arena_printf(&context->arena, " [%s]", label + 1);
}

bool case_point(Context *context, const Case *test, int index, Point *point) {
    *point = (Point){.label = "", .spec = test->spec};
    const Json *sweep = json_get(&test->spec, "sweep");
    if (sweep) {
        int grid = 0;
        for (int past = test->grid_starts.count; past - grid > 1;) {
            int middle = grid + (past - grid) / 2;
            *(test->grid_starts.items[middle] <= index ? &grid : &past) = middle;
        }
        choose_values(context, choice(sweep, grid), index - test->grid_starts.items[grid], point);
    }
    return substitute(context, point, &point->spec);
}
