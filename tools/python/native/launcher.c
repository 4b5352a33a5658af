// tilec._native: the call of a compiled kernel, which is all that must be fast.
#include "tools/python/native/tensors.h"

#include "runtime/shapes.h"

#include <stddef.h>

// The functions of libtilert.so, which Python has loaded.
static struct {
    __typeof__(tile_launch) *launch;
    __typeof__(tile_last_error) *last_error;
    __typeof__(tile_sequence_prepare) *prepare;
    __typeof__(tile_sequence_launch) *launch_plan;
    __typeof__(tile_plan_free) *free_plan;
    PyObject *error; // the class of a failed launch
} runtime;

// The dimensions that tensors have given so far.
typedef struct {
    int64_t values[TILE_MAX_DIMS];
    uint64_t known;
} Dimensions;

typedef struct {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    const tile_kernel *kernel;
    PyObject *places;      // from a parameter's name to its index
    int hidden;            // how many come first and can be given only by name: `blocks`, or none
    tile_plan *plan;       // with one, the weights are not given
    Dimensions dimensions; // of those weights
} Launcher;

typedef struct {
    const Launcher *launcher;
    bool prepares;
    PyObject *given[TILE_MAX_PARAMS]; // null for one that was left out
    PyObject *like;                   // the first tensor
    Borrowed borrowed[TILE_MAX_PARAMS];
    PyObject *made[TILE_MAX_PARAMS];
    Dimensions dimensions;
    tile_arg args[TILE_MAX_PARAMS];
} Call;

static PyTypeObject launcher_type;

static const tile_signature *signature_of(const Call *call) {
    return &call->launcher->kernel->signature;
}

static bool is_weight(const tile_kernel *kernel, int64_t index) {
    return ((const tile_sequence *)kernel)->is_weight[index];
}

static bool takes(const Call *call, int64_t index) {
    const Launcher *launcher = call->launcher;
    return (!call->prepares && !launcher->plan) ||
           is_weight(launcher->kernel, index) == call->prepares;
}

static bool refuse(const Call *call, PyObject *kind, const char *format, const char *name) {
    PyObject *reason = PyUnicode_FromFormat(format, name);
    if (reason)
        PyErr_Format(kind, "%s: %U", signature_of(call)->name, reason);
    Py_XDECREF(reason);
    return false;
}

static bool match_arguments(Call *call, PyObject *const *values, Py_ssize_t count,
                            PyObject *names) {
    const tile_signature *signature = signature_of(call);
    Py_ssize_t used = 0;
    for (int64_t i = call->launcher->hidden; i < signature->param_count && used < count; i++)
        if (takes(call, i))
            call->given[i] = values[used++];
    if (used < count)
        return refuse(call, PyExc_TypeError, "there are too many %s", "arguments");
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i);
        PyObject *place = PyDict_GetItem(call->launcher->places, name);
        long index = place ? PyLong_AsLong(place) : -1;
        if (index < 0 || !takes(call, index) || call->given[index]) {
            const char *text = PyUnicode_AsUTF8(name);
            return text && refuse(call, PyExc_TypeError,
                                  index >= 0 && call->given[index] ? "'%s' is given twice"
                                                                   : "this call takes no '%s'",
                                  text);
        }
        call->given[index] = values[count + i];
    }
    return true;
}

static bool rounds_to_infinity(const tile_param_spec *param, float value) {
    bool is_half = param->type_code == kDLFloat && param->type_bits == 16;
    return fabsf(value) >= (is_half                         ? 0x1.ffep15F
                            : param->type_code == kDLBfloat ? 0x1.ffp127F
                                                            : INFINITY);
}

static bool read_scalar(const Call *call, const tile_param_spec *param, PyObject *value,
                        tile_arg *arg) {
    bool is_bool = param->type_code == TILE_DLPACK_BOOL;
    bool is_real = !is_bool && param->type_code != kDLInt && param->type_code != kDLUInt;
    double real = is_real ? PyFloat_AsDouble(value) : 0;
    if (is_real)
        arg->f = (float)real;
    else
        arg->i =
            is_bool && PyNumber_Check(value) ? PyObject_IsTrue(value) : PyLong_AsLongLong(value);
    bool failed = PyErr_Occurred();
    if (failed && !PyErr_ExceptionMatches(PyExc_OverflowError)) {
        PyErr_Clear();
        return refuse(call, PyExc_TypeError,
                      is_real ? "'%s' takes a number" : "'%s' takes a whole number", param->name);
    }
    PyErr_Clear();
    int64_t bits = param->type_bits;
    int64_t least = param->type_code == kDLInt && bits < 64 ? -((int64_t)1 << (bits - 1)) : 0;
    bool fits = is_real ? !isfinite(real) || !rounds_to_infinity(param, arg->f)
                        : bits == 64 || ((uint64_t)arg->i - (uint64_t)least) >> bits == 0;
    return (!failed && fits) || refuse(call, PyExc_OverflowError,
                                       "the value does not fit the type of '%s'", param->name);
}

// The launch will explain a tensor that does not fit.
static void learn(Dimensions *dimensions, const tile_param_spec *param, const DLTensor *tensor) {
    for (int axis = 0; tensor->ndim == param->rank && axis < tensor->ndim; axis++) {
        const tile_axis_spec *spec = &param->axes[axis];
        if (!spec->formula && spec->dim >= 0 && !(dimensions->known >> spec->dim & 1) &&
            tilert_axis_solve(spec, tensor->shape[axis], &dimensions->values[spec->dim]))
            dimensions->known |= UINT64_C(1) << spec->dim;
    }
}

static bool read_given(Call *call, int64_t index) {
    const tile_param_spec *param = &signature_of(call)->params[index];
    PyObject *value =
        call->given[index] == Py_None ? call->given[index] = NULL : call->given[index];
    call->args[index] = param->default_value;
    if (!value)
        return param->has_default || param->role == TILE_PARAM_OUT ||
               refuse(call, PyExc_TypeError, "'%s' is missing", param->name);
    if (param->role == TILE_PARAM_SCALAR)
        return read_scalar(call, param, value, &call->args[index]);
    call->like = call->like ? call->like : value;
    call->args[index].tensor = &call->borrowed[index].tensor;
    if (!tensor_borrow(value, false, param, &call->borrowed[index]))
        return false;
    learn(&call->dimensions, param, call->args[index].tensor);
    return true;
}

// Whether an input that is given is the likelier cause of an unknown dimension.
static bool has_misfit(const Call *call) {
    const tile_signature *signature = signature_of(call);
    for (int64_t i = 0; i < signature->param_count; i++) {
        const tile_param_spec *param = &signature->params[i];
        for (int64_t axis = 0; call->given[i] && axis < param->rank; axis++)
            if (!param->axes[axis].formula &&
                tilert_axis_needs(&param->axes[axis]) & ~call->dimensions.known)
                return true;
    }
    return false;
}

static bool make_output(Call *call, int64_t index) {
    const tile_param_spec *param = &signature_of(call)->params[index];
    int64_t shape[TILE_MAX_RANK];
    for (int64_t axis = 0; axis < param->rank; axis++) {
        bool is_known = !(tilert_axis_needs(&param->axes[axis]) & ~call->dimensions.known);
        if (!is_known && !has_misfit(call))
            return refuse(call, PyExc_TypeError, "no input gives the shape of '%s', so pass it",
                          param->name);
        if (!is_known ||
            !tilert_axis_extent(&param->axes[axis], call->dimensions.values, &shape[axis]) ||
            shape[axis] < 0)
            shape[axis] = 0;
    }
    call->given[index] = call->made[index] = tensor_zeros(call->like, param, shape);
    call->args[index].tensor = &call->borrowed[index].tensor;
    return call->made[index] &&
           tensor_borrow(call->made[index], true, param, &call->borrowed[index]);
}

static bool launch(Call *call, tile_plan **prepared) {
    const Launcher *launcher = call->launcher;
    const tile_sequence *sequence = (const tile_sequence *)launcher->kernel;
    for (int64_t i = 0, next = 0; i < signature_of(call)->param_count; i++)
        if (takes(call, i))
            call->args[next++] = call->args[i];
    PyThreadState *thread = PyEval_SaveThread();
    tile_status status = call->prepares ? runtime.prepare(NULL, sequence, call->args, prepared)
                         : launcher->plan
                             ? runtime.launch_plan(NULL, sequence, call->args, launcher->plan)
                             : runtime.launch(NULL, launcher->kernel, call->args);
    PyEval_RestoreThread(thread);
    if (status == TILE_OK)
        return true;
    const char *text = runtime.last_error();
    PyObject *error = PyObject_CallFunction(
        runtime.error, "Ni", PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace"),
        status);
    if (error)
        PyErr_SetObject(runtime.error, error);
    Py_XDECREF(error);
    return false;
}

// None, the one `out` tensor, or a tuple of them.
static PyObject *results_of(const Call *call) {
    const tile_signature *signature = signature_of(call);
    PyObject *outputs[TILE_MAX_PARAMS];
    Py_ssize_t count = 0;
    for (int64_t i = 0; i < signature->param_count; i++)
        if (signature->params[i].role == TILE_PARAM_OUT)
            outputs[count++] = call->given[i];
    if (count <= 1)
        return Py_NewRef(count ? outputs[0] : Py_None);
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(outputs[i]));
    return tuple;
}

static PyObject *new_launcher(const Launcher *like, tile_plan *plan, const Dimensions *dimensions) {
    Launcher *launcher = PyObject_New(Launcher, &launcher_type);
    if (!launcher) {
        runtime.free_plan(plan);
        return NULL;
    }
    *launcher = (Launcher){launcher->ob_base, like->vectorcall,
                           like->kernel,      Py_NewRef(like->places),
                           like->hidden,      plan,
                           *dimensions};
    return (PyObject *)launcher;
}

static PyObject *perform(PyObject *self, bool prepares, PyObject *const *values, Py_ssize_t count,
                         PyObject *names) {
    Call call; // too large to zero for each call
    call.launcher = (const Launcher *)self;
    call.prepares = prepares;
    call.like = NULL;
    call.dimensions = call.launcher->dimensions;
    const tile_signature *signature = signature_of(&call);
    for (int64_t i = 0; i < signature->param_count; i++)
        call.given[i] = call.made[i] = call.borrowed[i].owner = NULL;
    bool fine = match_arguments(&call, values, count, names);
    for (int64_t i = 0; fine && i < signature->param_count; i++)
        fine = !takes(&call, i) || read_given(&call, i);
    for (int64_t i = 0; fine && !prepares && i < signature->param_count; i++)
        if (signature->params[i].role == TILE_PARAM_OUT && !call.given[i])
            fine = make_output(&call, i);
    tile_plan *plan = NULL;
    PyObject *result = !fine || !launch(&call, &plan) ? NULL
                       : prepares ? new_launcher(call.launcher, plan, &call.dimensions)
                                  : results_of(&call);
    for (int64_t i = 0; i < signature->param_count; i++) {
        Py_XDECREF(call.borrowed[i].owner);
        Py_XDECREF(call.made[i]);
    }
    return result;
}

static PyObject *launcher_call(PyObject *self, PyObject *const *values, size_t count,
                               PyObject *names) {
    return perform(self, false, values, PyVectorcall_NARGS(count), names);
}

// Python calls this only for a graph that has weights.
static PyObject *launcher_prepare(PyObject *self, PyObject *const *values, Py_ssize_t count,
                                  PyObject *names) {
    return perform(self, true, values, count, names);
}

static void launcher_free(PyObject *self) {
    runtime.free_plan(((Launcher *)self)->plan);
    Py_DECREF(((Launcher *)self)->places);
    PyObject_Free(self);
}

static PyObject *describe_param(const tile_param_spec *param) {
    PyObject *axes = PyList_New(0);
    for (int64_t i = 0; axes && i < param->rank; i++) {
        const tile_axis_spec *axis = &param->axes[i];
        PyObject *item = Py_BuildValue(
            "LLLN", (long long)axis->dim, (long long)axis->scale, (long long)axis->offset,
            tuple_of_ints(axis->formula, tilert_formula_words(axis->formula)));
        if (!item || PyList_Append(axes, item) < 0)
            Py_CLEAR(axes);
        Py_XDECREF(item);
    }
    return Py_BuildValue("sN", param->type_name, axes);
}

static PyObject *launcher_describe(PyObject *self, PyObject *name) {
    const Launcher *launcher = (const Launcher *)self;
    PyObject *place = PyObject_GetItem(launcher->places, name);
    long index = place ? PyLong_AsLong(place) : -1;
    Py_XDECREF(place);
    return index < 0 ? NULL : describe_param(&launcher->kernel->signature.params[index]);
}

static PyTypeObject launcher_type = {
    .ob_base = {.ob_base = {.ob_refcnt = 1}},
    .tp_name = "tilec._native.Launcher",
    .tp_basicsize = sizeof(Launcher),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(Launcher, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_dealloc = launcher_free,
    .tp_methods = (PyMethodDef[]){{"_prepare", (PyCFunction)(void (*)(void))launcher_prepare,
                                   METH_FASTCALL | METH_KEYWORDS, NULL},
                                  {"describe", launcher_describe, METH_O, NULL},
                                  {0}},
};

static int as_pointer(PyObject *number, void **pointer) {
    *pointer = PyLong_AsVoidPtr(number);
    return *pointer != NULL || !PyErr_Occurred();
}

static PyObject *make_launcher(PyObject *module, PyObject *arguments) {
    (void)module;
    Launcher like = {.vectorcall = launcher_call};
    int declared;
    if (!PyArg_ParseTuple(arguments, "O&i", as_pointer, &like.kernel, &declared))
        return NULL;
    if (like.kernel->abi_version > TILE_ABI_VERSION)
        return PyErr_Format(PyExc_ImportError,
                            "this package is older than the compiler; install it again");
    const tile_signature *signature = &like.kernel->signature;
    like.hidden = (int)signature->param_count - declared;
    like.places = PyDict_New();
    for (int64_t i = 0; like.places && i < signature->param_count; i++) {
        PyObject *place = PyLong_FromLongLong(i);
        if (!place || PyDict_SetItemString(like.places, signature->params[i].name, place) < 0)
            Py_CLEAR(like.places);
        Py_XDECREF(place);
    }
    PyObject *launcher = like.places ? new_launcher(&like, NULL, &like.dimensions) : NULL;
    Py_XDECREF(like.places);
    return launcher;
}

static PyObject *use_runtime(PyObject *module, PyObject *arguments) {
    (void)module;
    if (!PyArg_ParseTuple(arguments, "OO&O&O&O&O&", &runtime.error, as_pointer, &runtime.launch,
                          as_pointer, &runtime.last_error, as_pointer, &runtime.prepare, as_pointer,
                          &runtime.launch_plan, as_pointer, &runtime.free_plan))
        return NULL;
    Py_INCREF(runtime.error);
    Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit__native(void) {
    static PyMethodDef functions[] = {{"launcher", make_launcher, METH_VARARGS, NULL},
                                      {"use_runtime", use_runtime, METH_VARARGS, NULL},
                                      {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tilec._native", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = tensors_begin() ? PyModule_Create(&definition) : NULL;
    if (module && PyModule_AddType(module, &launcher_type) < 0)
        Py_CLEAR(module);
    return module;
}
