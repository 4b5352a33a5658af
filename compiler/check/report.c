// Errors: those reported now, and the checks that report them when the kernel runs.
#include "compiler/check/checker.h"
#include "compiler/ir/print.h"
#include "compiler/ir/prove.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    LONGEST_QUOTE = 120,
    MOST_CALL_NOTES = 4,
};

// The outermost of the library's frames that lead to the current one; null in the user's code.
static const Frame *library_entrance(const Checker *c) {
    const Frame *entrance = NULL;
    for (const Frame *frame = c->frame; frame && frame_in_library(c, frame); frame = frame->caller)
        entrance = frame;
    return entrance;
}

static Span user_span(const Checker *c, Span span) {
    const Frame *entrance = library_entrance(c);
    return entrance ? entrance->call : span;
}

static const char *with_library_name(Checker *c, const char *text) {
    const Frame *entrance = library_entrance(c);
    return entrance ? arena_printf(c->arena, "in %s: %s", entrance->symbol->decl->name.text, text)
                    : text;
}

void locate(Checker *c, Span span) {
    if (span.source)
        c->b->span = user_span(c, span);
}

static void note_calls(Checker *c, Span shown) {
    int count = 0;
    for (const Frame *frame = c->frame; frame && count < MOST_CALL_NOTES; frame = frame->caller) {
        Span call = frame->call;
        bool is_shown =
            call.source == shown.source && call.begin <= shown.begin && shown.end <= call.end;
        if (call.source && !is_shown && !frame_in_library(c, frame)) {
            diag_note(c->context, call, "in this call of '%s'", frame->symbol->decl->name.text);
            count++;
        }
    }
}

Item fail(Checker *c, Span span, const char *format, ...) {
    if (c->stopped)
        return POISON;
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(c->arena, format, args);
    va_end(args);
    span = user_span(c, span.source ? span : c->b->span);
    diag_error(c->context, span, "%s", with_library_name(c, text));
    note_calls(c, span);
    c->stopped = c->context->diagnostics.count >= DIAG_MAX_KEPT;
    return POISON;
}

void warn_at(Checker *c, Span span, const char *message) {
    diag_warning(c->context, user_span(c, span), "%s", message);
}

Item fail_expected(Checker *c, Item item, const char *wanted) {
    if (item.kind == ITEM_POISON)
        return POISON;
    return fail(c, item.span, "expected %s, not %s", wanted, describe(c, item));
}

bool descend(Checker *c, Span span) {
    if (c->depth >= MAX_CHECK_DEPTH)
        fail(c, span,
             "with calls and constants written out, this is nested more than the limit of %d deep",
             MAX_CHECK_DEPTH);
    else if (++c->steps > MAX_CHECK_STEPS)
        fail(c, span, "with its calls inlined, the kernel is past the limit of %d expressions",
             MAX_CHECK_STEPS);
    else if (c->b->kernel->value_count > MAX_INSTRUCTIONS)
        fail(c, span, "with its calls inlined, the kernel is past the limit of %d instructions",
             MAX_INSTRUCTIONS);
    else if (!c->stopped)
        return ++c->depth;
    c->stopped = true;
    return false;
}

static const char *describe_real(Checker *c, double real) {
    const char *digits = arena_printf(c->arena, "%.10g", real);
    bool looks_whole = !digits[strspn(digits, "-0123456789")];
    return arena_printf(c->arena, "the real number %s%s", digits, looks_whole ? ".0" : "");
}

const char *describe(Checker *c, Item item) {
    switch (item.kind) {
    case ITEM_POISON:
    case ITEM_VOID:
        return "a call with no result";
    case ITEM_NONE:
        return "None";
    case ITEM_INT:
        return arena_printf(c->arena, "the integer %" PRId64, item.integer);
    case ITEM_REAL:
        return describe_real(c, item.real);
    case ITEM_CHOICE:
        return ir_type_text(c->context, item_type(item), &item.items[0].tile->shape);
    case ITEM_TILE:
    case ITEM_PLACE:
        return ir_type_text(c->context, item_type(item), item_shape(item));
    case ITEM_RANGE:
        return "a range";
    case ITEM_TILING:
        return "a sequence of tiles";
    case ITEM_TUPLE:
        return arena_printf(c->arena, "a tuple of %d", item.count);
    case ITEM_TYPE:
        return arena_printf(c->arena, "the type %s", type_name(item.type));
    case ITEM_TEXT:
        return "a string";
    case ITEM_QUEUE:
        return "a queue";
    case ITEM_METHOD:
    case ITEM_ROUTINE:
    case ITEM_BUILTIN:
    case ITEM_MAP:
        break;
    }
    return "a function";
}

void note_meaning(Checker *c, Span span, Item item) {
    bool is_value = (item.kind > ITEM_NONE && item.kind < ITEM_ROUTINE) || item.kind == ITEM_QUEUE;
    if (c->meanings && is_value && span.source == c->program->main->tree->source)
        LIST_PUSH(c->arena, c->meanings, ((Meaning){span, describe(c, item)}));
}

const char *quote(Checker *c, Span span) {
    char text[LONGEST_QUOTE];
    int length = 0;
    uint32_t at = span.begin;
    for (; at < span.end && length < LONGEST_QUOTE; at++) {
        unsigned char byte = (unsigned char)span.source->text[at];
        if (byte < 0x80 && isgraph(byte))
            text[length++] = (char)byte;
        else if (length > 0 && text[length - 1] != ' ')
            text[length++] = ' ';
    }
    return arena_printf(c->arena, "%.*s%s", length, text, at < span.end ? "..." : "");
}

const char *message_escape(Checker *c, const char *text) {
    char *escaped = ARENA_ARRAY(c->arena, char, 2 * strlen(text) + 1);
    for (char *end = escaped; *text; text++) {
        *end++ = *text;
        if (*text == '%')
            *end++ = '%';
    }
    return escaped;
}

const char *message_shape(Checker *c, Message *message, const Shape *shape) {
    static const char holes[] = "%d, %d, %d, %d, %d, %d, %d, %d, ";
    _Static_assert(sizeof holes == 4 * MAX_RANK + 1, "one hole for each axis");
    for (int axis = 0; axis < shape->rank; axis++)
        message->values[message->count++] = shape->dims[axis];
    return arena_printf(c->arena, "[%.*s]", shape->rank ? 4 * shape->rank - 2 : 0, holes);
}

const char *message_text(Checker *c, const Message *message) {
    return with_library_name(c, message->text);
}

const char *message_spelled(Checker *c, const Message *message) {
    LIST(char) text = {0};
    int next = 0;
    for (const char *at = message->text; *at; at++) {
        if (*at == '%' && *++at == 'd') {
            for (const char *part = ir_index_text(c->context, message->values[next++]); *part;)
                LIST_PUSH(c->arena, &text, *part++);
        } else {
            LIST_PUSH(c->arena, &text, *at);
        }
    }
    LIST_PUSH(c->arena, &text, '\0');
    return text.items;
}

bool demand(Checker *c, Span span, Value *condition, const Message *message) {
    if (ir_is(condition, 0) && !c->guarded) {
        fail(c, span, "%s", message_spelled(c, message));
        return false;
    }
    Span outer = c->b->span;
    locate(c, span);
    ir_check(c->b, OP_ASSERT, condition, message_text(c, message), message->values, message->count);
    c->b->span = outer;
    return true;
}

Value *at_most(Checker *c, Value *x, Value *y) {
    if (prove_le(c->b->kernel, x, y))
        return ir_bool(c->b, true);
    return prove_lt(c->b->kernel, y, x) ? ir_bool(c->b, false) : ir_binary(c->b, OP_LE, x, y);
}

Value *less_than(Checker *c, Value *x, Value *y) {
    if (prove_lt(c->b->kernel, x, y))
        return ir_bool(c->b, true);
    return prove_le(c->b->kernel, y, x) ? ir_bool(c->b, false) : ir_binary(c->b, OP_LT, x, y);
}

Value *equal_to(Checker *c, Value *x, Value *y) {
    if (x == y || prove_equal(c->b->kernel, x, y))
        return ir_bool(c->b, true);
    bool differ = prove_lt(c->b->kernel, x, y) || prove_lt(c->b->kernel, y, x);
    return differ ? ir_bool(c->b, false) : ir_binary(c->b, OP_EQ, x, y);
}

Value *both(Checker *c, Value *x, Value *y) {
    if (ir_is(x, 1) || ir_is(y, 0))
        return y;
    return ir_is(y, 1) || ir_is(x, 0) ? x : ir_binary(c->b, OP_AND, x, y);
}

Value *either(Checker *c, Value *x, Value *y) {
    if (ir_is(x, 0) || ir_is(y, 1))
        return y;
    return ir_is(y, 0) || ir_is(x, 1) ? x : ir_binary(c->b, OP_OR, x, y);
}
