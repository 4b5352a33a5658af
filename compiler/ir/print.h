// The IR as text, for `--emit ir` and for messages.
#ifndef TILEC_IR_PRINT_H
#define TILEC_IR_PRINT_H

#include "compiler/ir/ir.h"

#include <stdio.h>

void ir_print(Context *context, const Kernel *kernel, FILE *out);

// An extent as a user would write it: "2 * H". What has no name is "?".
const char *ir_index_text(Context *context, const Value *value);
// The same in dimensions and scalar parameters alone, as a `requires` clause must be; or null.
const char *ir_requirable_text(Context *context, const Value *value);
// "[M, 2 * H]"
const char *ir_shape_text(Context *context, const Shape *shape);
// "f16[M, 2 * H]", or "f16" for a scalar.
const char *ir_type_text(Context *context, Type type, const Shape *shape);
// The message of a REQUIRE, ASSERT or BOUND behind its "file:line:column: ", as a format for
// tile_context.fail.
const char *ir_failure_format(Context *context, const Value *check);

#endif
