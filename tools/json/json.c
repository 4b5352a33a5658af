#include "tools/json/json.h"

#include "compiler/base/diagnostic.h"
#include "compiler/base/table.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// cJSON keeps no places, but its tree is in the order of the text, so they are found by stepping
// through text that it has accepted.
typedef struct {
    Context *context;
    const Source *source;
    const char *text; // the source's, without comments
    uint32_t at;
} Cursor;

static bool is_separator(char character) {
    return (unsigned char)character <= ' ' || strchr(",:]}", character);
}

// With its quotes. One that is not closed runs to the end of the text.
static size_t string_length(const char *text) {
    size_t length = 1;
    while (text[length] && text[length] != '"')
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] == '"');
}

// Spaces take the place of `//` comments, and of a byte order mark, which cJSON would skip unseen.
static const char *without_comments(Context *context, const Source *source) {
    char *text = arena_string(&context->arena, source->text, source->length);
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        memset(text, ' ', 3);
    for (char *at = text; *at; at += *at == '"' ? string_length(at) : 1) {
        if (at[0] == '/' && at[1] == '/')
            memset(at, ' ', strcspn(at, "\r\n"));
    }
    return text;
}

// The next key, scalar or opening bracket.
static Span next_token(Cursor *cursor) {
    const char *text = cursor->text;
    uint32_t begin = cursor->at;
    while (is_separator(text[begin]))
        begin++;
    uint32_t end = begin + 1;
    if (text[begin] == '"') {
        end = begin + (uint32_t)string_length(text + begin);
    } else if (!strchr("[{", text[begin])) {
        while (!is_separator(text[end]))
            end++;
    }
    cursor->at = end;
    return (Span){cursor->source, begin, end};
}

static JsonKind kind_of(const cJSON *node) {
    if (cJSON_IsObject(node))
        return JSON_OBJECT;
    if (cJSON_IsArray(node))
        return JSON_ARRAY;
    if (cJSON_IsString(node))
        return JSON_STRING;
    if (cJSON_IsNumber(node))
        return JSON_NUMBER;
    return cJSON_IsBool(node) ? JSON_BOOL : JSON_NULL;
}

static bool locate(Cursor *cursor, const cJSON *node, Json *value) {
    Arena *arena = &cursor->context->arena;
    if (node->string) {
        value->key = arena_string(arena, node->string, strlen(node->string));
        value->key_span = next_token(cursor);
    }
    value->kind = kind_of(node);
    value->span = next_token(cursor);
    value->text = value->kind == JSON_STRING
                      ? arena_string(arena, node->valuestring, strlen(node->valuestring))
                      : arena_string(arena, cursor->text + value->span.begin,
                                     value->span.end - value->span.begin);
    if (node->child)
        value->items = ARENA_ARRAY(arena, Json, cJSON_GetArraySize(node));
    Table keys = {0};
    for (const cJSON *child = node->child; child; child = child->next) {
        Json *item = &value->items[value->count++];
        if (!locate(cursor, child, item))
            return false;
        if (!item->key)
            continue;
        if (table_get(&keys, item->key, strlen(item->key))) {
            diag_error(cursor->context, item->key_span, "the key '%s' is given twice", item->key);
            return false;
        }
        table_put(arena, &keys, item->key, strlen(item->key), item);
    }
    return true;
}

// The habits of other languages, by how they begin.
static const char *syntax_cause(const char *at) {
    static const struct {
        const char *start, *cause;
    } habits[] = {
        {"/", "comments begin with //"},
        {"#", "comments begin with //"},
        {"'", "strings take straight double quotes"},
        {"\u201C", "strings take straight double quotes"},
        {"NaN", "write \"nan\" and \"inf\" as strings"},
        {"Infinity", "write \"nan\" and \"inf\" as strings"},
        {"-Infinity", "write \"nan\" and \"inf\" as strings"},
        {"True", "write true, false and null"},
        {"False", "write true, false and null"},
        {"None", "write true, false and null"},
    };
    for (int i = 0; i < COUNT_OF(habits); i++) {
        if (strncmp(at, habits[i].start, strlen(habits[i].start)) == 0)
            return habits[i].cause;
    }
    return NULL;
}

// The comma, if one is the last thing before a closing bracket at `at`.
static const char *trailing_comma(const char *text, const char *at) {
    if (*at != ']' && *at != '}')
        return NULL;
    while (at > text && (unsigned char)at[-1] <= ' ')
        at--;
    return at > text && at[-1] == ',' ? at - 1 : NULL;
}

static void report_syntax(Context *context, const Source *source, const char *text,
                          const char *at) {
    // Where a key should begin, cJSON stops one character late.
    if (at > text && (syntax_cause(at - 1) || trailing_comma(text, at - 1)))
        at--;
    const char *comma = trailing_comma(text, at);
    const char *cause = comma ? "the last item takes no comma" : syntax_cause(at);
    int depth = 0;
    for (const char *before = text; before < at;
         before += *before == '"' ? string_length(before) : 1)
        depth += (*before == '[' || *before == '{') - (*before == ']' || *before == '}');
    if (depth >= CJSON_NESTING_LIMIT)
        cause = arena_printf(&context->arena, "it is nested past the limit of %d", depth);
    uint32_t offset = (uint32_t)((comma ? comma : at) - text);
    diag_error(context, (Span){source, offset, offset}, "this is not valid JSON; %s",
               cause ? cause : "check the commas, quotes and brackets up to here");
}

const Json *json_parse(Context *context, const Source *source) {
    const char *text = without_comments(context, source);
    const char *end = text;
    cJSON *tree = cJSON_ParseWithOpts(text, &end, true);
    if (!tree) {
        report_syntax(context, source, text, end);
        return NULL;
    }
    Json *root = ARENA_NEW(&context->arena, Json);
    bool located = locate(&(Cursor){context, source, text, 0}, tree, root);
    cJSON_Delete(tree);
    return located ? root : NULL;
}

const Json *json_get(const Json *object, const char *key) {
    JSON_FOR_EACH (member, object) {
        if (member->key && strcmp(member->key, key) == 0)
            return member;
    }
    return NULL;
}

static const char *kinds_text(Context *context, JsonKind kinds) {
    static const char *const names[] = {"null",     "a bool", "a number",
                                        "a string", "a list", "an object"};
    const char *text = "";
    for (int bit = 0; bit < COUNT_OF(names); bit++) {
        const char *joint = kinds >> bit == 1 ? " or " : ", ";
        if (kinds >> bit & 1)
            text = arena_printf(&context->arena, "%s%s%s", text, *text ? joint : "", names[bit]);
    }
    return text;
}

bool json_expect(Context *context, const Json *value, JsonKind kinds) {
    if (value->kind & kinds)
        return true;
    diag_error(context, value->span, "expected %s, found %s", kinds_text(context, kinds),
               kinds_text(context, value->kind));
    return false;
}

bool json_number(Context *context, const Json *value, double low, double high, double *number) {
    char *end = NULL;
    *number = strtod(value->text, &end);
    if (end != value->text && !*end && *number >= low && *number <= high)
        return true;
    diag_error(context, value->span, "expected a number from %g to %g", low, high);
    return false;
}

bool json_integer(Context *context, const Json *value, int64_t low, int64_t high, int64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = strtoll(value->text, &end, 10);
    if (end != value->text && *end == '.')
        end += 1 + strspn(end + 1, "0");
    if (end != value->text && !*end && !errno && *number >= low && *number <= high)
        return true;
    diag_error(context, value->span, "expected a whole number from %" PRId64 " to %" PRId64, low,
               high);
    return false;
}

bool json_check_keys(Context *context, const Json *object, const JsonKey *keys, int count) {
    bool valid = json_expect(context, object, JSON_OBJECT);
    for (int i = 0; valid && i < object->count; i++) {
        const Json *member = &object->items[i];
        Spelling spelling = {.wanted = member->key};
        const char *all = "";
        const JsonKey *key = keys;
        for (; key < keys + count && strcmp(key->name, member->key) != 0; key++) {
            spelling_offer(&spelling, key->name);
            all = arena_printf(&context->arena, "%s%s %s", all, *all ? "," : "; the keys here are",
                               key->name);
        }
        if (key == keys + count)
            diag_error(context, member->key_span, "unknown key '%s'%s", member->key,
                       spelling.best ? spelling_hint(context, &spelling) : all);
        valid = key < keys + count && json_expect(context, member, key->kinds);
    }
    return valid;
}
