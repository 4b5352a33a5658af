#include "compiler/check/queue_level.h"

#include <ctype.h>
#include <string.h>

#define REDUCTION(name, apply, combine, summary)                                                   \
    { name, apply, 1, summary, .parameters = {"x", "axis", "keepdims"}, .op = combine }

#define MOVE(name, apply, summary, ...)                                                            \
    {                                                                                              \
        name, apply, 2, summary, .parameters = {"dst",    "src",     "count",   "bursts",          \
                                                "length", "src_gap", "dst_gap", __VA_ARGS__},      \
                                 .positional = 3, .addresses = 2                                   \
    }

// Rounding modes and pipes are bare words, which call.c knows by their parameters' names.
static const Builtin builtins[] = {
    REDUCTION("sum", builtin_reduce, OP_ADD,
              "Sum, as `f32` for floats and at least `i32` for integers"),
    REDUCTION("prod", builtin_reduce, OP_MUL, "Product, of the type of a sum"),
    REDUCTION("max", builtin_reduce, OP_MAX, "The largest element, or NaN if any is"),
    REDUCTION("min", builtin_reduce, OP_MIN, "The smallest element, or NaN if any is"),
    REDUCTION("mean", builtin_mean, OP_ADD,
              "Mean, of the type of a sum; that of integers is truncated"),
    REDUCTION("argmax", builtin_arg_reduce, OP_MAX,
              "Where the first largest element lies; an empty axis is an error"),
    REDUCTION("argmin", builtin_arg_reduce, OP_MIN,
              "Where the first smallest element lies; an empty axis is an error"),
    {"cumsum", builtin_cumsum, 1, "Running sum, of the type of a sum", .parameters = {"x", "axis"}},
    {"zeros", builtin_zeros, 1, "Zeros; the extents may be ranges, or one tuple",
     .parameters = {"type", "shape"}, .variadic = true},
    {"ones", builtin_ones, 1, "Ones", .parameters = {"type", "shape"}, .variadic = true},
    {"full", builtin_full, 2, "One value, broadcast to a shape",
     .parameters = {"type", "value", "shape"}, .variadic = true},
    {"arange", builtin_arange, 1,
     "Whole numbers as `i64`: up to a count, of a range, or from a start to a stop",
     .parameters = {"start", "stop", "step"}},
    {"tiles", builtin_tiles, 2,
     "For a loop: ranges of that size that cover a count or a range, the last one short",
     .parameters = {"range", "size"}},
    {"cast", builtin_cast, 2,
     "Conversion; from a float to an integer, `mode` is `trunc`, `rint`, `floor`, `ceil` or "
     "`round`",
     .parameters = {"x", "type", "mode"}},
    {"bitcast", builtin_bitcast, 2, "The same bits as another type of that width",
     .parameters = {"x", "type"}},
    {"transpose", builtin_transpose, 1, "The axes in that order, or reversed",
     .parameters = {"x", "axes"}, .variadic = true},
    {"swapaxes", builtin_swapaxes, 3, "Two axes exchanged", .parameters = {"x", "axis1", "axis2"}},
    {"reshape", builtin_reshape, 2,
     "The same elements in another shape, of which one extent may be -1",
     .parameters = {"x", "shape"}, .variadic = true},
    {"repeat", builtin_repeat, 2, "Each element so many times along an axis",
     .parameters = {"x", "repeats", "axis"}},
    {"broadcast_to", builtin_broadcast_to, 2, "The tile, repeated to fill a shape",
     .parameters = {"x", "shape"}, .variadic = true},
    {"cat", builtin_cat, 1, "A list of tiles, one after another along an axis",
     .parameters = {"tiles", "axis"}},
    {"split", builtin_split, 2, "A tuple of pieces: so many equal ones, or of a list of sizes",
     .parameters = {"x", "sizes", "axis"}},
    {"take_along_axis", builtin_take_along_axis, 2, "For each index, that element along the axis",
     .parameters = {"x", "indices", "axis"}, .addresses = 1},
    {"_is_known", builtin_is_known, 1, "Whether the compiler can prove it",
     .parameters = {"condition"}},
    {"assert", builtin_assert, 1,
     "Fails the launch, or the compilation if it is sure to; integers and more text may follow",
     .parameters = {"condition", "message"}, .variadic = true},
    {"print", builtin_print, 0, "Writes one line", .parameters = {"values"}, .variadic = true},
    MOVE("data_copy", builtin_data_copy, "Moves whole blocks of 32 bytes", NULL),
    MOVE("data_copy_pad", builtin_data_copy_pad,
         "Moves exactly so many elements, to or from a tensor", "pad_left", "pad_right",
         "pad_value"),
    {"set_flag", builtin_flag, 3, "Raises a flag from one pipe to another",
     .parameters = {"from", "to", "id"}},
    {"wait_flag", builtin_flag, 3, "Holds a pipe until that flag is raised",
     .parameters = {"from", "to", "id"}},
    {"pipe_barrier", builtin_barrier, 1, "Lets a pipe finish its work first",
     .parameters = {"pipe"}},
    {"tile_shape", builtin_tile_shape, 1,
     "Sets the NPU's tiles for the whole-tensor statements that follow", .parameters = {"shape"},
     .variadic = true},
};

static bool is_function(Op op) {
    return op_is_map(op) && isalpha((unsigned char)op_table[op].name[0]);
}

bool builtin_named(const char *name, Item *item) {
    for (int i = 0; i < COUNT_OF(builtins); i++) {
        *item = (Item){.kind = ITEM_BUILTIN, .builtin = &builtins[i]};
        if (strcmp(builtins[i].name, name) == 0)
            return true;
    }
    for (int op = 0; op < OP_COUNT; op++) {
        *item = (Item){.kind = ITEM_MAP, .op = op};
        if (is_function(op) && strcmp(op_table[op].name, name) == 0)
            return true;
    }
    return false;
}

// What may be left out has a question mark.
Word builtin_word(Arena *arena, WordKind kind, const Builtin *builtin) {
    const char *list = "";
    for (int i = 0; i < MAX_BUILTIN_PARAMETERS && builtin->parameters[i]; i++)
        list = arena_printf(arena, "%s%s%s%s", list, i ? ", " : "", builtin->parameters[i],
                            i < builtin->required || builtin->variadic ? "" : "?");
    const char *form =
        arena_printf(arena, "%s(%s%s)", builtin->name, list, builtin->variadic ? "..." : "");
    return (Word){kind, builtin->name, form, .summary = builtin->summary};
}

static bool is_of_queue_level(const Builtin *builtin) {
    return builtin->addresses == 2 || builtin->apply == builtin_flag ||
           builtin->apply == builtin_barrier;
}

void builtins_list(Arena *arena, WordList *words) {
    for (const Builtin *builtin = builtins; builtin < builtins + COUNT_OF(builtins); builtin++) {
        WordKind kind = is_of_queue_level(builtin) ? WORD_INSTRUCTION : WORD_FUNCTION;
        if (!name_is_private(builtin->name))
            LIST_PUSH(arena, words, builtin_word(arena, kind, builtin));
    }
    for (int op = 0; op < OP_COUNT; op++) {
        if (!is_function(op) || op_table[op].result == RESULT_GIVEN)
            continue;
        Builtin map = {op_table[op].name, NULL, op_table[op].arity,
                       .summary = op_table[op].summary};
        memcpy(map.parameters, map_parameters(op), (size_t)map.required * sizeof(char *));
        LIST_PUSH(arena, words, builtin_word(arena, WORD_FUNCTION, &map));
    }
}
