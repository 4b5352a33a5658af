// Tensors as a case file gives them: a file, a literal, one value for all elements, or random.
#ifndef TILEC_HARNESS_VALUES_H
#define TILEC_HARNESS_VALUES_H

#include "tools/json/json.h"
#include "tools/tensor/tensor.h"

enum {
    VALUES_MAX_GIB = 4 // of a tensor that is not read from a file
};

// Values come in two steps, because what they say of type and shape decides how the kernel is
// compiled, and the kernel decides the rest.
typedef struct {
    const Json *spec;
    bool has_shape;
    Tensor tensor; // of TYPE_NONE until the type is known; only a file has data at first
} Values;

// Both report their failure. Either way, the caller frees the tensor.
bool values_read(Context *context, const Json *spec, Values *values);
// Makes the elements, in the parameter's type unless the case gave one. The shape is set by now.
bool values_complete(Context *context, const tile_param_spec *param, Values *values);

// A tensor of zeros in the shape of `form`, or else an error at `span`.
bool values_allocate(Context *context, Span span, Type type, Tensor form, Tensor *tensor);

// Seeded values for a tensor of which nothing is known: floats in [-1, 1), integers of a byte or
// less over their range, and wider ones, which may be indices or lengths, 0 or 1.
void values_make_up(Tensor *tensor, uint64_t seed);

// Whether it is a type, a number or a bool. The second reports if not.
bool values_is_define(const char *text);
bool values_check_define(Context *context, const Json *value);

#endif
