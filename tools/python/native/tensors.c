#include "tools/python/native/tensors.h"

// The layouts of DLPack 1.3, which Debian 12's dlpack.h lacks.
typedef struct Versioned {
    uint32_t major;
    uint32_t minor;
    void *manager;
    void (*deleter)(struct Versioned *);
    uint64_t flags;
    DLTensor tensor;
} Versioned;

// A library's table of C functions, which spares a call all capsules and Python code.
typedef struct {
    uint32_t major;
    uint32_t minor;
    void *older;
    int (*allocate)(DLTensor *prototype, Versioned **made, void *context,
                    void (*report)(void *context, const char *kind, const char *message));
    int (*export)(void *object, Versioned **exported);
    int (*import)(Versioned *tensor, void **object);
    int (*describe)(void *object, DLTensor *tensor);
} Exchange;

enum {
    READ_ONLY = 1
};

static struct {
    PyObject *dlpack;           // the method's name
    PyObject *keywords;         // ("max_version",)
    PyObject *version;          // (1, 1)
    PyObject *export_otherwise; // of tilec._arrays
    PyObject *zeros;
    PyObject *hooks_of;
    PyObject *hooks; // by type
} python;

bool tensors_begin(void) {
    PyObject *arrays = PyImport_ImportModule("tilec._arrays");
    if (!arrays)
        return false;
    python.dlpack = PyUnicode_InternFromString("__dlpack__");
    python.keywords = Py_BuildValue("(N)", PyUnicode_InternFromString("max_version"));
    python.version = Py_BuildValue("(ii)", 1, 1);
    python.export_otherwise = PyObject_GetAttrString(arrays, "export_otherwise");
    python.zeros = PyObject_GetAttrString(arrays, "zeros");
    python.hooks_of = PyObject_GetAttrString(arrays, "hooks_of");
    python.hooks = PyDict_New();
    Py_DECREF(arrays);
    return !PyErr_Occurred();
}

typedef struct {
    const Exchange *exchange; // or null
    PyObject *is_negated;     // these two are PyTorch's, or None
    PyObject *note_write;
} Library;

static bool find_library(PyObject *object, Library *library) {
    static const char name[] = "dlpack_exchange_api";
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject *hooks = PyDict_GetItem(python.hooks, type);
    if (!hooks) {
        hooks = PyObject_CallOneArg(python.hooks_of, type);
        bool is_kept = hooks && PyDict_SetItem(python.hooks, type, hooks) == 0;
        Py_XDECREF(hooks);
        if (!is_kept)
            return false;
    }
    PyObject *capsule = PyTuple_GET_ITEM(hooks, 0);
    const Exchange *exchange =
        PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
    *library = (Library){exchange && exchange->major == 1 && exchange->describe ? exchange : NULL,
                         PyTuple_GET_ITEM(hooks, 1), PyTuple_GET_ITEM(hooks, 2)};
    return true;
}

// DLPack carries neither a sign that PyTorch has yet to apply, nor autograd's count of writes.
static bool settle(const Library *library, PyObject *object, const tile_param_spec *param) {
    if (library->is_negated == Py_None)
        return true;
    PyObject *answer = PyObject_CallOneArg(library->is_negated, object);
    Py_XDECREF(answer);
    if (answer == Py_True)
        PyErr_Format(PyExc_TypeError, "'%s' is a negated view; pass its resolve_neg()",
                     param->name);
    if (answer != Py_False || param->role == TILE_PARAM_IN)
        return answer == Py_False;
    answer = PyObject_CallOneArg(library->note_write, object);
    Py_XDECREF(answer);
    return answer != NULL;
}

// An unused capsule frees its tensor when it dies.
static bool open_capsule(PyObject *capsule, const tile_param_spec *param, Borrowed *borrowed) {
    borrowed->owner = capsule;
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
        if (managed)
            borrowed->tensor = managed->dl_tensor;
        return managed != NULL;
    }
    const Versioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    borrowed->tensor = versioned->tensor;
    if (param->role == TILE_PARAM_IN || !(versioned->flags & READ_ONLY))
        return true;
    PyErr_Format(PyExc_ValueError, "the kernel writes '%s', but it is read-only", param->name);
    return false;
}

static bool borrow_otherwise(PyObject *object, const tile_param_spec *param, Borrowed *borrowed) {
    PyErr_Clear();
    PyObject *pair = PyObject_CallFunction(python.export_otherwise, "Oss", object, param->name,
                                           param->type_name);
    PyObject *capsule = NULL;
    int holds_codes = 0;
    bool opened = pair && PyArg_ParseTuple(pair, "Op", &capsule, &holds_codes) &&
                  open_capsule(Py_NewRef(capsule), param, borrowed);
    if (holds_codes)
        borrowed->tensor.dtype.code = (uint8_t)param->type_code;
    Py_XDECREF(pair);
    return opened;
}

// No library has an array of single 4-bit elements, so they come as bytes that hold two each.
static bool unpack_last_axis(const tile_param_spec *param, Borrowed *borrowed) {
    DLTensor *tensor = &borrowed->tensor;
    bool fits = tensor->ndim == param->rank && tensor->ndim > 0 &&
                tensor->dtype.bits * tensor->dtype.lanes == 8;
    for (int64_t axis = tensor->ndim - 1, dense = 1; fits && axis >= 0;
         dense *= tensor->shape[axis--]) {
        fits = !tensor->strides || tensor->shape[axis] <= 1 || tensor->strides[axis] == dense ||
               !dense;
        borrowed->shape[axis] = tensor->shape[axis] * (axis == tensor->ndim - 1 ? 2 : 1);
    }
    if (!fits || (tensor->dtype.code != kDLUInt && tensor->dtype.code != param->type_code)) {
        PyErr_Format(PyExc_TypeError,
                     "'%s' is %s, so it takes a dense uint8 array of %d axes, with two elements in "
                     "each byte",
                     param->name, param->type_name, (int)param->rank);
        return false;
    }
    tensor->shape = borrowed->shape;
    tensor->strides = NULL;
    tensor->dtype = (DLDataType){(uint8_t)param->type_code, 4, 1};
    return true;
}

bool tensor_borrow(PyObject *object, bool is_new, const tile_param_spec *param,
                   Borrowed *borrowed) {
    Library library;
    if (!find_library(object, &library) || (!is_new && !settle(&library, object, param)))
        return false;
    const Exchange *exchange = library.exchange;
    PyObject *arguments[] = {object, python.version};
    PyObject *capsule =
        exchange ? NULL : PyObject_VectorcallMethod(python.dlpack, arguments, 1, python.keywords);
    bool is_open = (exchange && exchange->describe(object, &borrowed->tensor) == 0) ||
                   (capsule ? open_capsule(capsule, param, borrowed)
                            : borrow_otherwise(object, param, borrowed));
    return is_open && (param->type_bits != 4 || unpack_last_axis(param, borrowed));
}

PyObject *tuple_of_ints(const int64_t *numbers, int64_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int64_t i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        PyTuple_SET_ITEM(tuple, i, number);
        if (!number)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static void report_allocation(void *context, const char *kind, const char *message) {
    (void)context, (void)kind;
    PyErr_SetString(PyExc_MemoryError, message);
}

static PyObject *zeros_by_exchange(const Exchange *exchange, DLTensor *prototype) {
    Versioned *made = NULL;
    void *object = NULL;
    if (exchange->allocate(prototype, &made, NULL, report_allocation) != 0)
        return NULL;
    size_t bytes = prototype->dtype.bits / 8;
    for (int axis = 0; axis < prototype->ndim; axis++)
        bytes *= (size_t)prototype->shape[axis];
    if (bytes)
        memset((char *)made->tensor.data + made->tensor.byte_offset, 0, bytes);
    return exchange->import(made, &object) == 0 ? object : NULL;
}

PyObject *tensor_zeros(PyObject *like, const tile_param_spec *param, int64_t *shape) {
    DLDataType type = {(uint8_t)param->type_code, (uint8_t)param->type_bits, 1};
    if (type.bits == 4) {
        if (param->rank == 0 || shape[param->rank - 1] % 2)
            return PyErr_Format(PyExc_ValueError,
                                "the last axis of '%s' must be even, to fill whole bytes",
                                param->name);
        shape[param->rank - 1] /= 2;
        type = (DLDataType){kDLUInt, 8, 1};
    }
    Library library = {0};
    if (like && !find_library(like, &library))
        return NULL;
    if (library.exchange)
        return zeros_by_exchange(
            library.exchange,
            &(DLTensor){NULL, {kDLCPU, 0}, (int)param->rank, type, shape, NULL, 0});
    return PyObject_CallFunction(python.zeros, "ONs", like ? like : Py_None,
                                 tuple_of_ints(shape, param->rank), param->type_name);
}
