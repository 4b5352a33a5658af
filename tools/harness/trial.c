#include "tools/harness/trial.h"

#include "tools/harness/random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    GUARD_BYTES = 1024 // on each side of a tensor
};

typedef struct {
    Tensor tensor;
    DLTensor descriptor;
    uint8_t guard[GUARD_BYTES];
} Guarded;

typedef struct {
    Context *context;
    const tile_signature *signature;
    const Argument *arguments;
    Guarded *copies;
    int pass;
    Verdict verdict;
} Trial;

static void add_finding(Trial *trial, const char *finding) {
    if (finding && trial->verdict.findings)
        trial->verdict.findings =
            arena_printf(&trial->context->arena, "%s\n%s", trial->verdict.findings, finding);
    else if (finding)
        trial->verdict.findings = finding;
}

// Around a float input lie NaNs, which spoil any result that reads them. Elsewhere the bytes are
// never 0 or 1, and differ by tensor, so that copying one guard to another shows, and by pass.
static void make_guard(Trial *trial, int index) {
    uint8_t *guard = trial->copies[index].guard;
    uint64_t state = (uint64_t)index;
    for (int i = 0; i < GUARD_BYTES; i++)
        guard[i] = (uint8_t)(2 + random_next(&state) % 125 + (uint64_t)trial->pass * 128);
    if (trial->signature->params[index].role == TILE_PARAM_IN &&
        type_is(trial->arguments[index].start.type, KIND_FLOAT))
        memset(guard, 0xFF, GUARD_BYTES);
}

static bool make_copy(Trial *trial, int index) {
    const Argument *argument = &trial->arguments[index];
    Guarded *copy = &trial->copies[index];
    size_t bytes = tensor_bytes(&argument->start);
    void *memory = NULL;
    if (posix_memalign(&memory, 64, bytes + 2 * GUARD_BYTES) != 0) {
        add_finding(trial, "not enough memory for a copy of the arguments");
        return false;
    }
    copy->tensor = argument->start;
    copy->tensor.allocation = memory;
    copy->tensor.data = (char *)memory + GUARD_BYTES;
    copy->descriptor = tensor_descriptor(&copy->tensor);
    make_guard(trial, index);
    memcpy(memory, copy->guard, GUARD_BYTES);
    memcpy((char *)copy->tensor.data + bytes, copy->guard, GUARD_BYTES);
    if (argument->poisoned && argument->expected.data)
        compare_poison(&copy->tensor, &argument->expected);
    else
        memcpy(copy->tensor.data, argument->start.data, bytes);
    return true;
}

static void check_guard(Trial *trial, int index, const uint8_t *found, const char *side) {
    int changed = 0;
    for (int i = 0; i < GUARD_BYTES; i++)
        changed += found[i] != trial->copies[index].guard[i];
    if (changed > 0)
        add_finding(trial, arena_printf(&trial->context->arena, "%s: %d %s written %s",
                                        trial->signature->params[index].name, changed,
                                        changed == 1 ? "byte was" : "bytes were", side));
}

static void check_unchanged(Trial *trial, const char *name, const Tensor *now, const Tensor *was) {
    const char *bytes = now->data;
    const char *original = was->data;
    if (memcmp(bytes, original, tensor_bytes(now)) == 0)
        return;
    int64_t offset = 0;
    while (bytes[offset] == original[offset])
        offset++;
    int64_t bit = 8 * offset + __builtin_ctz((unsigned)(bytes[offset] ^ original[offset]));
    int64_t index = MIN(bit / type_table[now->type].bits, tensor_count(now) - 1);
    add_finding(trial,
                arena_printf(&trial->context->arena, "%s: the input was changed, first at %s", name,
                             element_text(trial->context, name, now, index)));
}

static void check_tensor(Trial *trial, int index) {
    const tile_param_spec *param = &trial->signature->params[index];
    const Argument *argument = &trial->arguments[index];
    const Tensor *tensor = &trial->copies[index].tensor;
    check_guard(trial, index, tensor->allocation, "before its start");
    check_guard(trial, index, (uint8_t *)tensor->data + tensor_bytes(tensor), "past its end");
    if (param->role == TILE_PARAM_IN) {
        check_unchanged(trial, param->name, tensor, &argument->start);
    } else if (trial->verdict.launched && argument->expected.data) {
        const char *difference =
            compare_tensors(trial->context, param->name, tensor, &argument->expected,
                            &argument->tolerance, argument->poisoned);
        trial->verdict.values_differ |= difference != NULL;
        add_finding(trial, difference);
    }
}

const char *trial_judge_error(Context *context, const char *error, const char *failure) {
    if (!failure)
        return arena_printf(&context->arena, "expected an error with '%s', but there was none",
                            error);
    if (!strstr(failure, error))
        return arena_printf(&context->arena, "expected an error with '%s', but got: %s", error,
                            failure);
    return NULL;
}

static void run_pass(Trial *trial, const tile_kernel *kernel, const char *error) {
    int count = (int)trial->signature->param_count;
    tile_arg args[TILE_MAX_PARAMS];
    for (int i = 0; i < count; i++) {
        args[i] = trial->arguments[i].scalar;
        if (trial->signature->params[i].role == TILE_PARAM_SCALAR)
            continue;
        if (!make_copy(trial, i))
            return;
        args[i].tensor = &trial->copies[i].descriptor;
    }
    const char *failure = NULL;
    if (tile_launch(NULL, kernel, args) != TILE_OK)
        failure = arena_printf(&trial->context->arena, "%s", tile_last_error());
    trial->verdict.launched = !failure;
    add_finding(trial, error ? trial_judge_error(trial->context, error, failure) : failure);
    for (int i = 0; i < count; i++) {
        if (trial->copies[i].tensor.data)
            check_tensor(trial, i);
    }
}

// A single stray byte could equal the guard that it lands on, but not two different guards.
static int pass_count(const tile_signature *signature) {
    for (int i = 0; i < signature->param_count; i++) {
        const tile_param_spec *param = &signature->params[i];
        if (param_is_output(param) && param->type_bits <= 8)
            return 2;
    }
    return 1;
}

Verdict trial_verdict(Context *context, const tile_kernel *kernel, const Argument *arguments,
                      const char *error) {
    const tile_signature *signature = &kernel->signature;
    Trial trial = {.context = context, .signature = signature, .arguments = arguments};
    trial.copies = ARENA_ARRAY(&context->arena, Guarded, signature->param_count);
    for (; trial.pass < pass_count(signature) && !trial.verdict.findings; trial.pass++) {
        run_pass(&trial, kernel, error);
        for (int i = 0; i < signature->param_count; i++)
            tensor_free(&trial.copies[i].tensor);
    }
    return trial.verdict;
}

const char *trial_run(Context *context, const tile_kernel *kernel, const Argument *arguments,
                      const char *error) {
    return trial_verdict(context, kernel, arguments, error).findings;
}
