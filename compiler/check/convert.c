// Gives literals their types, reads places, and refuses what is of the wrong kind or type.
#include "compiler/check/queue_level.h"

#include <math.h>
#include <string.h>

// A later iteration of a loop that began since may have changed the variable.
static bool is_still_known(const Checker *c, const Variable *scalar) {
    const Block *block = c->b->block;
    while (block != scalar->known_in && block->owner && block->owner->op == OP_IF)
        block = block->owner->block;
    return block == scalar->known_in;
}

static Value *read_place(Checker *c, const Place *place) {
    Variable *scalar = place->memory->shape.rank == 0 && !place->access ? place->variable : NULL;
    if (scalar && is_still_known(c, scalar))
        return scalar->known;
    Value *tile = place->access ? ir_load(c->b, place->memory, &place->shape, place->access)
                                : ir_load_whole(c->b, place->memory);
    if (scalar) {
        tile->name = place->name;
        scalar->known = tile;
        scalar->known_in = c->b->block;
    }
    return tile;
}

Item load(Checker *c, Item item) {
    if (item.kind != ITEM_PLACE)
        return item;
    if (!check_held(c, item.span, item.place))
        return POISON;
    Span outer = c->b->span;
    locate(c, item.span);
    Value *tile = read_place(c, item.place);
    c->b->span = outer;
    return item_at(tile_item(tile), item.span);
}

Type item_type(Item item) {
    switch (item.kind) {
    case ITEM_INT:
        return TYPE_I64;
    case ITEM_REAL:
        return TYPE_F32;
    case ITEM_CHOICE:
        return item_type(item.items[1]) == TYPE_F32 ? TYPE_F32 : item_type(item.items[2]);
    case ITEM_TILE:
        return item.tile->type;
    case ITEM_PLACE:
        return item.place->memory->type;
    default:
        return TYPE_NONE;
    }
}

const Shape *item_shape(Item item) {
    if (item.kind == ITEM_PLACE)
        return &item.place->shape;
    return item.kind == ITEM_TILE ? &item.tile->shape : NULL;
}

bool item_is_constant(Item item) {
    switch (item.kind) {
    case ITEM_VOID:
    case ITEM_CHOICE:
    case ITEM_PLACE:
    case ITEM_QUEUE:
    case ITEM_METHOD:
        return false;
    case ITEM_TILE:
        return item.tile->op == OP_CONST;
    case ITEM_RANGE:
    case ITEM_TILING:
        return ir_is_int(item.range->begin, NULL) && ir_is_int(item.range->end, NULL) &&
               ir_is_int(item.range->step, NULL);
    case ITEM_TUPLE:
        for (int i = 0; i < item.count; i++)
            if (item.items[i].kind == ITEM_TUPLE || !item_is_constant(item.items[i]))
                return false;
        return true;
    default:
        return true;
    }
}

static Value *fail_number(Checker *c, Item item) {
    if (item.kind == ITEM_RANGE)
        fail(c, item.span, "a range is not a number; arange(range) gives its indices");
    else if (item.kind == ITEM_TUPLE && item.span.source &&
             item.span.source->text[item.span.begin] == '[')
        fail(c, item.span, "a list as a tile is not supported yet");
    else
        fail_expected(c, item, "a number or a tile");
    return NULL;
}

static Scalar literal_scalar(Item number, Type type, Rounding rounding) {
    if (number.kind == ITEM_INT)
        return scalar_convert(type, TYPE_I64, (Scalar){.i = number.integer}, rounding);
    if (type == TYPE_BOOL)
        return (Scalar){.i = number.real != 0};
    double (*const rounders[ROUNDING_COUNT])(double) = {[ROUND_TRUNC] = trunc,
                                                        [ROUND_RINT] = rint,
                                                        [ROUND_FLOOR] = floor,
                                                        [ROUND_CEIL] = ceil,
                                                        [ROUND_AWAY] = round};
    bool is_whole = type_is(type, KIND_INTEGER);
    return scalar_from_double(type, is_whole ? rounders[rounding](number.real) : number.real);
}

static bool literal_fits(Item number, Type type) {
    if (type_is(type, KIND_INTEGER))
        return type_min(type) <= number.integer && number.integer <= type_max(type);
    return type_reaches(type, number.kind == ITEM_REAL ? number.real : (double)number.integer);
}

static Value *typed_literal(Checker *c, Item item, Type type, const char *what) {
    if (item.kind == ITEM_CHOICE) {
        Value *if_true = typed_literal(c, item.items[1], type, what);
        Value *if_false = if_true ? typed_literal(c, item.items[2], type, what) : NULL;
        return if_false ? ir_select(c->b, item.items[0].tile, if_true, if_false) : NULL;
    }
    if (type == TYPE_BOOL || (item.kind == ITEM_REAL && !type_is(type, KIND_FLOAT))) {
        fail(c, item.span, "%s must be %s, not %s", what, type_name(type), describe(c, item));
        return NULL;
    }
    if (!literal_fits(item, type)) {
        fail(c, item.span, "%s does not fit %s", describe(c, item), type_name(type));
        return NULL;
    }
    if (item.truncated && type_is(type, KIND_FLOAT))
        warn_at(c, item.span, "this division of integers gives 0; write 1.0 / n for a fraction");
    return ir_const(c->b, type, literal_scalar(item, type, ROUND_TRUNC));
}

Value *as_tile(Checker *c, Item item) {
    if (item_is_literal(item))
        return typed_literal(c, item, item_type(item), "this");
    item = load(c, item);
    return item.kind == ITEM_TILE ? item.tile : fail_number(c, item);
}

static const char *conversion_advice(Checker *c, Type from, Type to) {
    if (to == TYPE_BOOL)
        return "compare it, as in x != 0";
    const char *name = type_name(to);
    // Checkpoints keep 8-bit floats as bytes, which a conversion would take for numbers.
    if (from == TYPE_U8 && (to == TYPE_F8E4M3 || to == TYPE_F8E5M2 || to == TYPE_F8E8M0))
        return arena_printf(c->arena,
                            "read codes with bitcast(..., %s), or convert numbers with %s(...)",
                            name, name);
    return arena_printf(c->arena, "convert it with %s(...)", name);
}

Value *as_typed(Checker *c, Item item, Type type, const char *what) {
    if (item_is_literal(item))
        return typed_literal(c, item, type, what);
    Value *tile = as_tile(c, item);
    if (!tile || tile->type == type)
        return tile;
    if (type == TYPE_I64 && type_is(tile->type, KIND_INTEGER))
        return ir_cast(c->b, tile, type, ROUND_TRUNC);
    fail(c, item.span, "%s must be %s, not %s; %s", what, type_name(type), type_name(tile->type),
         conversion_advice(c, tile->type, type));
    return NULL;
}

Value *as_scalar(Checker *c, Item item, Type type, const char *what) {
    Value *scalar = as_typed(c, item, type, what);
    if (!scalar || scalar->shape.rank == 0)
        return scalar;
    fail(c, item.span, "%s must be one %s, not %s", what, type_name(type), describe(c, item));
    return NULL;
}

int as_word(Checker *c, Item item, const char *what, const char *const *words, int count) {
    const char *all = "";
    for (int i = 0; i < count; i++) {
        if (item.kind == ITEM_TEXT && strcmp(item.text, words[i]) == 0)
            return i;
        all = arena_printf(c->arena, "%s%s%s", all, i ? ", " : "", words[i]);
    }
    fail(c, item.span, "'%s' is no %s here; there are %s", quote(c, item.span), what, all);
    return -1;
}

Value *as_index(Checker *c, Item item, const char *what) {
    if (item.kind == ITEM_POISON)
        return NULL;
    bool is_integer = item_type(item) != TYPE_NONE && type_is(item_type(item), KIND_INTEGER);
    Value *index = is_integer ? as_typed(c, item, TYPE_I64, what) : NULL;
    if (index && index->shape.rank == 0)
        return index;
    fail(c, item.span, "%s must be an integer, not %s", what, describe(c, item));
    return NULL;
}

Value *as_condition(Checker *c, Item item) {
    Value *condition = as_typed(c, item, TYPE_BOOL, "a condition");
    if (!condition || condition->shape.rank == 0)
        return condition;
    fail(c, item.span, "a condition must be one bool, not %s; use any, all or where",
         describe(c, item));
    return NULL;
}

bool as_constant(Checker *c, Item item, const char *what, int64_t *number) {
    Value *index = as_index(c, item, what);
    if (index && !ir_is_int(index, number))
        fail(c, item.span, "%s must be known at compile time", what);
    return index && ir_is_int(index, number);
}

Type as_type(Checker *c, Item item) {
    if (item.kind == ITEM_TYPE)
        return item.type;
    fail_expected(c, item, "a type");
    return TYPE_NONE;
}

static Type fail_mixing(Checker *c, Span span, const char *first, const char *second) {
    fail(c, span, "cannot mix %s and %s; convert one of them, as in f32(x)", first, second);
    return TYPE_NONE;
}

bool check_arithmetic(Checker *c, Span span, const char *operation, Type type) {
    if (type_is(type, KIND_STORAGE))
        fail(c, span, "'%s' cannot compute with %s, a storage type; convert it, as in %s(x)",
             operation, type_name(type), type == TYPE_I4 ? "i8" : "f32");
    return !type_is(type, KIND_STORAGE);
}

Type common_type(Checker *c, Span span, const Item *items, int count) {
    Type typed = TYPE_NONE;
    const Item *literal = NULL; // a real one, if there is any
    for (int i = 0; i < count; i++) {
        Type type = item_type(items[i]);
        if (type == TYPE_NONE) {
            fail_number(c, items[i]);
            return TYPE_NONE;
        }
        if (item_is_literal(items[i])) {
            literal = !literal || type == TYPE_F32 ? &items[i] : literal;
            continue;
        }
        bool widens = (typed == TYPE_I64 && type_is(type, KIND_INTEGER)) ||
                      (type == TYPE_I64 && type_is(typed, KIND_INTEGER));
        if (typed != TYPE_NONE && typed != type && !widens)
            return fail_mixing(c, span, type_name(typed), type_name(type));
        typed = widens ? TYPE_I64 : type;
    }
    if (!literal)
        return typed;
    if (typed == TYPE_NONE)
        return item_type(*literal);
    if (!type_is(typed, item_type(*literal) == TYPE_F32 ? KIND_FLOAT : KIND_NUMBER))
        return fail_mixing(c, span, type_name(typed), describe(c, *literal));
    return typed;
}

Item convert_item(Checker *c, Item item, Type type, Rounding rounding) {
    if (item_is_number(item))
        return tile_item(ir_const(c->b, type, literal_scalar(item, type, rounding)));
    if (item.kind == ITEM_CHOICE)
        return tile_item(ir_select(c->b, item.items[0].tile,
                                   convert_item(c, item.items[1], type, rounding).tile,
                                   convert_item(c, item.items[2], type, rounding).tile));
    Value *tile = as_tile(c, item);
    return tile_item(tile ? ir_cast(c->b, tile, type, rounding) : NULL);
}

Item tuple_item(Checker *c, const Item *items, int count) {
    for (int i = 0; i < count; i++)
        if (items[i].kind == ITEM_POISON)
            return POISON;
    Item *copy = ARENA_ARRAY(c->arena, Item, count);
    for (int i = 0; i < count; i++)
        copy[i] = items[i];
    return (Item){.kind = ITEM_TUPLE, .items = copy, .count = count};
}

Item place_item(Checker *c, const Place *place) {
    return (Item){.kind = ITEM_PLACE, .place = arena_copy(c->arena, place, 1, sizeof *place)};
}
