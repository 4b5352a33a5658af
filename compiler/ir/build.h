// Appends instructions to a kernel.
//
// Maps of scalars never fail, so the builder folds them, shares equal ones, and places each in the
// outermost block that has its operands. Sums and products of i64 scalars get one canonical form,
// which makes `(a + n) - a` and `n` the same Value. Any function here may return an existing
// value where the operation would change nothing.
#ifndef TILEC_IR_BUILD_H
#define TILEC_IR_BUILD_H

#include "compiler/base/table.h"
#include "compiler/ir/ir.h"

typedef struct {
    Context *context;
    Kernel *kernel;
    Block *block; // being appended to
    Span span;    // given to new instructions
    Table scalars;
} Builder;

// Starts a new, empty kernel.
Builder ir_builder(Context *context, const char *name, Span span);

Value *ir_dim(Builder *b, const char *name);
// `default_value` may be null.
Value *ir_scalar_param(Builder *b, const char *name, Type type, const Scalar *default_value);
Value *ir_tensor_param(Builder *b, const char *name, Type type, const Shape *shape, int role);
Value *ir_local(Builder *b, const char *name, Type type, const Shape *shape);

Value *ir_const(Builder *b, Type type, Scalar constant);
Value *ir_int(Builder *b, int64_t number); // i64
Value *ir_bool(Builder *b, bool truth);
Value *ir_number(Builder *b, Type type, double number);

// Maps. The result has the shape of the operands that are not scalars.
Value *ir_unary(Builder *b, Op op, Value *x);
Value *ir_binary(Builder *b, Op op, Value *x, Value *y);
// A binary map whose second operand is a constant of the first one's type.
Value *ir_with(Builder *b, Op op, Value *x, double number);
Value *ir_select(Builder *b, Value *condition, Value *if_true, Value *if_false);
Value *ir_cast(Builder *b, Value *x, Type type, Rounding rounding);
Value *ir_bitcast(Builder *b, Value *x, Type type);
// Any map, from as many `args` as it takes.
Value *ir_map(Builder *b, Op op, Type type, Rounding rounding, Value *const *args);

// Arithmetic on extents and indices, which is known not to overflow; the prover folds it further.
Value *ir_add(Builder *b, Value *x, Value *y);
Value *ir_sub(Builder *b, Value *x, Value *y);
Value *ir_mul(Builder *b, Value *x, Value *y);
Value *ir_min(Builder *b, Value *x, Value *y);
Value *ir_max(Builder *b, Value *x, Value *y);
Value *ir_ceil_div(Builder *b, Value *x, Value *y); // x >= 0, y > 0
Value *ir_round_up(Builder *b, Value *x, int64_t multiple);
Value *ir_element_count(Builder *b, const Shape *shape);

// Reads every element of `shape` in place.
Access ir_whole(Builder *b, const Shape *shape);
// The access that reads, straight from the source of `base`, what `window` reads from the result
// of `base`. `base` is not a gather; `window` may be.
Access ir_compose(Builder *b, const Access *base, const Access *window);

Value *ir_iota(Builder *b, Value *count);
// Each element's position along one axis of `shape`.
Value *ir_positions(Builder *b, const Shape *shape, int axis);
Value *ir_bound(Builder *b, Value *indices, Value *extent, const char *message);
Value *ir_view(Builder *b, Value *tile, const Shape *shape, const Access *access);
// Aligns trailing axes as NumPy does. An extent of the constant 1 is stretched; any other is taken
// to equal the target's, so the caller has proved or asserted that.
Value *ir_broadcast(Builder *b, Value *tile, const Shape *shape);
Value *ir_reshape(Builder *b, Value *tile, const Shape *shape);
Value *ir_reduce(Builder *b, Op combine, Value *tile, unsigned axes);
Value *ir_arg_reduce(Builder *b, Op combine, Value *tile, int axis);
Value *ir_scan(Builder *b, Value *tile, int axis);
Value *ir_matmul(Builder *b, Value *left, Value *right);
// The same values, as a sum of the products of broadcast operands.
Value *ir_matmul_as_sum(Builder *b, Value *left, Value *right);
Value *ir_threads(Builder *b);
// The shape of a memory that holds a matrix in panels of so many columns.
Shape ir_panel_room(Builder *b, Type type, const Shape *matrix, int columns);

// The parts agree in type and in their other extents. More than MAX_ARGS of them make a tree.
Value *ir_cat(Builder *b, Value *const *parts, int count, int axis);
Value *ir_split(Builder *b, Value *tile, int axis);
Value *ir_piece(Builder *b, Value *split, Value *begin, Value *size);
// Reads a shape like `shape` in place, but from `begin` on along one axis.
Access ir_shifted(Builder *b, const Shape *shape, int axis, Value *begin);
Value *ir_slice(Builder *b, Value *tile, int axis, Value *begin, Value *size);

Value *ir_load(Builder *b, Value *memory, const Shape *shape, const Access *access);
Value *ir_store(Builder *b, Value *memory, const Shape *shape, const Access *access, Value *value);
Value *ir_load_whole(Builder *b, Value *memory);
Value *ir_store_whole(Builder *b, Value *memory, Value *value);

// Each ir_begin_* opens a block, which ir_end closes.
Value *ir_begin_for(Builder *b, Value *begin, Value *end, Value *step, bool parallel);
Value *ir_begin_loop(Builder *b);
Value *ir_begin_if(Builder *b, Value *condition);
Value *ir_begin_fused(Builder *b, const Shape *shape);
void ir_else(Builder *b);
void ir_end(Builder *b);
// Takes back an instruction that nothing uses.
void ir_unlink(Value *value);
// BREAK or CONTINUE with their loop, or RETURN with null.
Value *ir_jump(Builder *b, Op op, Value *target);

// REQUIRE or ASSERT; nothing is added for a condition that is the constant true.
void ir_check(Builder *b, Op op, Value *condition, const char *message, Value *const *values,
              int value_count);
Value *ir_text(Builder *b, const char *text);
// PRINT, CALL or TILE_SHAPE.
Value *ir_statement(Builder *b, Op op, Value *const *args, int arg_count);

// The queue level.
Value *ir_block_num(Builder *b);
Value *ir_block_idx(Builder *b, Value *block_num);
Value *ir_flat_tensor(Builder *b, const Value *tensor);
Value *ir_buffer(Builder *b, const Storage *storage, const Shape *shape, Value *slot);
Value *ir_queue(Builder *b, QueueAction action, Value *buffer);
Value *ir_intrinsic(Builder *b, const Intrinsic *intrinsic);

#endif
