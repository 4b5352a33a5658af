// The functions that the checker itself turns into IR. Those that can be written in Tile are in
// the standard library instead.
#ifndef TILEC_CHECK_BUILTINS_H
#define TILEC_CHECK_BUILTINS_H

#include "compiler/check/checker.h"

enum {
    MAX_BUILTIN_PARAMETERS = 14
};

// The arguments of one call, in the order of the parameters. One that was left out is None.
typedef struct {
    Span span;
    const Builtin *builtin;
    const Item *args;
    int count; // of a variadic call, all that were given
    int by_position;
} Call;

struct Builtin {
    const char *name;
    Item (*apply)(Checker *c, const Call *call);
    int required;
    const char *summary;
    bool variadic;
    const char *parameters[MAX_BUILTIN_PARAMETERS];
    int positional; // how many may be given by position; 0 for all
    int addresses;  // how many of the first are places, and are not read
    // For a function that serves several names:
    Op op;
    NpuOp instruction;
};

// None if it was left out, or there is no such parameter.
Item call_argument(const Call *call, const char *parameter);

bool builtin_named(const char *name, Item *item);
void builtins_list(Arena *arena, WordList *words);
Word builtin_word(Arena *arena, WordKind kind, const Builtin *builtin);
// The names of a map's operands.
const char *const *map_parameters(Op op);

// reduce.c
Item builtin_reduce(Checker *c, const Call *call);
Item builtin_mean(Checker *c, const Call *call);
Item builtin_arg_reduce(Checker *c, const Call *call);
Item builtin_cumsum(Checker *c, const Call *call);

// create.c
Item builtin_zeros(Checker *c, const Call *call);
Item builtin_ones(Checker *c, const Call *call);
Item builtin_full(Checker *c, const Call *call);
Item builtin_arange(Checker *c, const Call *call);
Item builtin_tiles(Checker *c, const Call *call);
Item builtin_cast(Checker *c, const Call *call);
Item builtin_bitcast(Checker *c, const Call *call);
// The arguments from `first` on, or the items of a tuple that stands alone there.
const Item *spread_arguments(const Call *call, int first, int *count);
bool as_shape(Checker *c, const Call *call, int first, Shape *shape);

// rearrange.c
Item builtin_transpose(Checker *c, const Call *call);
Item builtin_swapaxes(Checker *c, const Call *call);
Item builtin_reshape(Checker *c, const Call *call);
Item builtin_repeat(Checker *c, const Call *call);
Item builtin_broadcast_to(Checker *c, const Call *call);
// Counted from the end if it is negative; -1 after an error.
int as_axis(Checker *c, Item item, Item subject);
Value *reverse_axes(Checker *c, Value *tile);
Value *swap_axes(Checker *c, Value *tile, int first, int second);
Value *flatten_tile(Checker *c, Value *tile);

// joins.c
Item builtin_cat(Checker *c, const Call *call);
Item builtin_split(Checker *c, const Call *call);

// along_axis.c
Item builtin_take_along_axis(Checker *c, const Call *call);

// effects.c
Item builtin_assert(Checker *c, const Call *call);
Item builtin_is_known(Checker *c, const Call *call);
Item builtin_print(Checker *c, const Call *call);
Item builtin_tile_shape(Checker *c, const Call *call);

#endif
