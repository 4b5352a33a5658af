// Python's arrays and tensors as DLTensors, through DLPack and with no copy.
#ifndef TILEC_PYTHON_TENSORS_H
#define TILEC_PYTHON_TENSORS_H

#include <Python.h>

#include "runtime/abi.h"

typedef struct {
    DLTensor tensor;
    int64_t shape[TILE_MAX_RANK]; // if it is not the array's own
    PyObject *owner;              // keeps the description alive
} Borrowed;

// Finds its helpers in tilec/_arrays.py.
bool tensors_begin(void);

// Each of these fails with an exception set.
bool tensor_borrow(PyObject *object, bool is_new, const tile_param_spec *param, Borrowed *borrowed);
// Zeros, from the library of `like`; NumPy's if that is null.
PyObject *tensor_zeros(PyObject *like, const tile_param_spec *param, int64_t *shape);
PyObject *tuple_of_ints(const int64_t *numbers, int64_t count);

#endif
