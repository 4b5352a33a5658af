// The checker evaluates the syntax tree straight into IR: compile-time values fold, and calls are
// inlined, so a routine is checked once for each use, with its arguments known.
//
// A function here that returns an Item gives poison after an error; one that returns a pointer or
// a bool gives null or false. Either way the error has been reported.
#ifndef TILEC_CHECK_CHECKER_H
#define TILEC_CHECK_CHECKER_H

#include "compiler/base/diagnostic.h"
#include "compiler/check/item.h"
#include "compiler/check/words.h"
#include "compiler/ir/build.h"

enum {
    MAX_CALL_DEPTH = 64,
    MAX_CHECK_DEPTH = 600, // of statements and expressions, through all calls
    MAX_CHECK_STEPS = 1000000,
    MAX_INSTRUCTIONS = 200000,
};

typedef struct Binding Binding;

struct Binding {
    Name name;
    Item item;
    const char *noun; // "a loop index", for messages
    const Binding *previous;
};

typedef struct Scope Scope;

struct Scope {
    Scope *outer; // null at a routine's parameters
    Table bindings;
    const Binding *newest;
};

typedef struct Loop Loop;

// A loop statement, which is several FORs if it has several indices.
struct Loop {
    Loop *outer;
    Value *outermost;
    Value *innermost;
    bool parallel;
    bool has_break;
};

typedef struct {
    Item result;
    Block *block; // that the `return` ends
} Return;

typedef struct Frame Frame;

// A routine being inlined, a constant being evaluated, or the entry.
struct Frame {
    Frame *caller;
    const Symbol *symbol;
    Span call; // no place unless it was called
    Scope *scope;
    Loop *loop;
    Value *exit; // the one-trip LOOP that returns break out of, once one is needed
    LIST(Return) returns;
    int depth;
};

typedef struct {
    Context *context;
    Arena *arena;
    const Program *program;
    Builder *b;
    Frame *frame;
    Table constants; // from Symbol to Item
    LIST(const Queue *) queues;
    Value *block_num;
    Value *block_idx;
    // The code may be skipped at run time, so what is sure to fail there is no compile error.
    bool guarded;
    int jump_count;
    int parallel_depth;
    int depth;
    int steps;
    bool stopped;          // by a limit
    MeaningList *meanings; // may be null
} Checker;

// report.c: errors, at compile time and at run time.

Item fail(Checker *c, Span span, const char *format, ...) DIAG_FORMAT;
// "expected <wanted>, not <the item>", unless it is poison.
Item fail_expected(Checker *c, Item item, const char *wanted);
void warn_at(Checker *c, Span span, const char *message);
const char *describe(Checker *c, Item item);
void note_meaning(Checker *c, Span span, Item item);
// The source of a span on one line, cut short if it is long.
const char *quote(Checker *c, Span span);
// Gives new instructions their place; within the library, that is the user's call.
void locate(Checker *c, Span span);
// Counts one level of recursion, to be ended by `c->depth--`, or refuses past a limit.
bool descend(Checker *c, Span span);

// The text of a run-time failure, in which each "%d" takes the next value.
typedef struct {
    const char *text;
    Value *values[MAX_ARGS - 1];
    int count;
} Message;

// `text` with its percent signs doubled.
const char *message_escape(Checker *c, const char *text);
// "[%d, %d]", having added the extents to the message's values.
const char *message_shape(Checker *c, Message *message, const Shape *shape);
const char *message_text(Checker *c, const Message *message);
// With the values spelled as formulas.
const char *message_spelled(Checker *c, const Message *message);
// Asserts `condition`, or reports a compile error if it is sure to be reached and to fail.
bool demand(Checker *c, Span span, Value *condition, const Message *message);

// These give a constant wherever the prover can decide.
Value *at_most(Checker *c, Value *x, Value *y);
Value *less_than(Checker *c, Value *x, Value *y);
Value *equal_to(Checker *c, Value *x, Value *y);
Value *both(Checker *c, Value *x, Value *y);
Value *either(Checker *c, Value *x, Value *y);

// scope.c: names.

void scope_open(Checker *c, Scope *scope);
void scope_close(Checker *c);
// `scope` becomes that of the parameters.
void frame_open(Checker *c, Frame *frame, Scope *scope, const Symbol *symbol, Span call);
void frame_close(Checker *c);
bool frame_in_library(const Checker *c, const Frame *frame);
void bind_name(Checker *c, Name name, Item item, const char *noun);
// Within the current routine; null if there is none.
const Binding *find_binding(const Checker *c, const char *name);
// Whether the routine or a file declares it.
bool is_declared(const Checker *c, const char *name);
// Gives `advice` unless a name is close. Later uses in the block get no error of their own.
Item fail_unknown(Checker *c, Name name, const char *advice);
Item look_up(Checker *c, Name name);
// The built-in constants and the types.
void values_list(Arena *arena, WordList *words);

// Such a name of the library is hidden from users.
static inline bool name_is_private(const char *name) {
    return name[0] == '_';
}

// convert.c: from items to what an operation needs. `what` names the need, as in "an index".

// Reads a place; anything else stays as it is.
Item load(Checker *c, Item item);
// TYPE_NONE for what is no number.
Type item_type(Item item);
// Null for a literal, and for what is no number.
const Shape *item_shape(Item item);
bool item_is_constant(Item item);
Value *as_tile(Checker *c, Item item);
// Without a cast: a literal takes the type, and an integer widens to i64.
Value *as_typed(Checker *c, Item item, Type type, const char *what);
Value *as_scalar(Checker *c, Item item, Type type, const char *what);
// Which of `words` it is, or -1.
int as_word(Checker *c, Item item, const char *what, const char *const *words, int count);
Value *as_index(Checker *c, Item item, const char *what);
Value *as_condition(Checker *c, Item item);
bool as_constant(Checker *c, Item item, const char *what, int64_t *number);
Type as_type(Checker *c, Item item);
// The type in which `items` meet, or TYPE_NONE after an error at `span`.
Type common_type(Checker *c, Span span, const Item *items, int count);
// Refuses a storage type.
bool check_arithmetic(Checker *c, Span span, const char *operation, Type type);
Item convert_item(Checker *c, Item item, Type type, Rounding rounding);
Item tuple_item(Checker *c, const Item *items, int count);
Item place_item(Checker *c, const Place *place);

// shape.c: extents and broadcasting.

bool check_rank(Checker *c, Span span, int rank);
// Whether it is a formula of dimensions and constants, which says more than any name for it.
bool extent_is_formula(const Value *extent);
Item range_item(Checker *c, ItemKind kind, Range range);
// end - begin, or 0.
Value *range_length(Checker *c, const Range *range);
Value *range_size(Checker *c, const Range *range);
// Null stands for 1.
Value *as_step(Checker *c, const Item *item, const char *what);
// An integer that is not negative, or a range.
Value *as_extent(Checker *c, Item item);
// Refuses a shape whose constant extents alone are too many elements to count.
bool check_size(Checker *c, Span span, const Shape *shape);
// Brings the tiles that are not scalars to one shape.
bool broadcast_together(Checker *c, Span span, Value **tiles, int count);
// Broadcasts a tile to the shape of `what`; a scalar stays one.
Value *fit_shape(Checker *c, Span span, Value *tile, const Shape *shape, const char *what);
// Whether the inner sizes of a matrix product agree, and its leading axes broadcast to `batch`.
bool match_factors(Checker *c, Span span, const Shape *left, const Shape *right, Shape *batch);
// Without broadcasting.
bool match_shape(Checker *c, Span span, const Shape *given, const Shape *wanted, const char *what);
// Views a tile in `shape`, with its axis n running along axis `targets[n]`.
Value *place_axes(Checker *c, Value *tile, const Shape *shape, const int *targets);

// expr.c, operator.c, matmul.c, index.c: expressions.

Item eval(Checker *c, const Expr *expr);
// Reads a place at once, before a later call can write it.
Item eval_value(Checker *c, const Expr *expr);
Item eval_infix(Checker *c, const Expr *expr);
Item apply_map(Checker *c, Span span, Op op, const Item *args);
Item apply_matmul(Checker *c, Span span, const Item *args);
Item eval_index(Checker *c, const Expr *expr);
// Part of a place that is no gather.
Item narrow_place(Checker *c, const Place *whole, const Shape *shape, const Access *window);

// call.c, inline.c: calls.

typedef struct {
    const char *routine;
    const char *const *names;
    int count;
    int positional; // how many can be given by position
    bool variadic;  // the last takes all further ones, in the slots from its own on
    int addresses;  // how many of the first are places, and are not read
} Formals;

Item eval_call(Checker *c, const Expr *call);
// The slot of each argument.
const int *match_arguments(Checker *c, const Expr *call, const Formals *formals);
Item call_routine(Checker *c, const Expr *call, const Symbol *routine);
// Comes before a run-time `if` or loop is opened.
void prepare_for_returns(Checker *c, const Stmt *stmt);
void exec_return(Checker *c, const Stmt *stmt);

// header.c: a routine's header, as its calls and its entries both use it.

typedef struct {
    Type type;
    Shape shape;
    bool is_tensor;
} Declared;

// What is known of the argument for one parameter.
typedef struct {
    Type type;          // TYPE_NONE if it is unknown
    bool is_literal;    // the type is only a last resort
    const Shape *shape; // null if it is unknown
} Actual;

// The extents in a header are matched against real ones, so they need no check of their sign.
bool eval_declared(Checker *c, const Expr *expr, bool in_header, Declared *declared);
void bind_generic(Checker *c, Name name, Item item);
// Binds the compile-time parameters and dimensions of the frame's routine that follow from
// `actuals` or have defaults, and reports at `span` those that are left.
bool infer_parameters(Checker *c, Span span, const Actual *actuals);
// As REQUIREs or as ASSERTs.
void check_requirements(Checker *c, Op op);

// entry.c: the frame's kernel by itself, with the constants that are bound there.
const Kernel *check_bound_kernel(Checker *c);

// stmt.c, assign.c, control.c: statements. Each gives whether control can reach its end.

// The value of a `const`; `type` may be null.
Item eval_constant_value(Checker *c, const Expr *type, const Expr *value);
// The item as a tile of a declared type and shape.
Value *as_declared(Checker *c, Item item, const Declared *declared, const char *what);
bool exec(Checker *c, const Stmt *stmt);
void exec_assign(Checker *c, const Stmt *stmt);
// Stores a value that has the place's type and shape, or is a scalar.
void write_place(Checker *c, const Place *place, Value *value);
bool exec_if(Checker *c, const Stmt *stmt);
bool exec_loop(Checker *c, const Stmt *stmt);
bool exec_while(Checker *c, const Stmt *stmt);
void exec_jump(Checker *c, const Stmt *stmt);
// Whether the routine is within a parallel loop of its own.
bool in_parallel_loop(const Checker *c);

#endif
