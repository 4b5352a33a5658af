#include "tools/tune/expect.h"

#include "compiler/ref/work.h"
#include "tools/harness/tolerance.h"
#include "tools/measure/launch_args.h"

#include <math.h>

// Operations and bytes that take the interpreter a few seconds.
static const double most_interpreted = 5e7;
// Other tiles sum in another order, which costs more than a case file allows by default.
static const double least_share = 1e-4;
static const double default_steps = 2;
// Of quantised values, this percentage may round the other way.
static const double off_by_one_percent = 1;

// The mean magnitude of the finite elements.
static double typical_size(const Tensor *tensor) {
    double total = 0;
    int64_t finite = 0;
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        double value = scalar_to_double(tensor->type, scalar_load(tensor->type, tensor->data, i));
        if (isfinite(value)) {
            total += fabs(value);
            finite++;
        }
    }
    return finite ? total / (double)finite : 0;
}

static void set_tolerance(Context *context, const tile_signature *signature, int index,
                          double share, Argument *argument) {
    const tile_param_spec *param = &signature->params[index];
    Tolerance *tolerance = &argument->tolerance;
    tolerance_for(context, NULL, signature, param, tolerance);
    if (share < 0 && type_is(param_type(param), KIND_FLOAT))
        share = fmax(least_share, default_steps * tolerance->rtol);
    else if (share < 0 && param->type_bits <= 8 && type_is(param_type(param), KIND_INTEGER))
        tolerance->off_by_one_percent = off_by_one_percent;
    double typical = typical_size(&argument->expected);
    tolerance->rtol = fmax(share, 0);
    tolerance->atol = tolerance->rtol * typical;
    if (typical == 0)
        diag_warning(
            context, (Span){0},
            "'%s' holds only zeros, infinities or NaNs for these inputs, so it says little "
            "of a candidate",
            param->name);
}

static Target choose_target(Context *context, const Kernel *kernel, const tile_signature *signature,
                            const TargetOptions *options, const Argument *arguments) {
    LaunchArgs *given = ARENA_NEW(&context->arena, LaunchArgs);
    Work work;
    bool is_small =
        launch_args_open(context, signature, arguments, given) &&
        !work_count(context, target_as_written(context, kernel, options), given->args, &work) &&
        work_operations(&work) + work.bytes_touched <= most_interpreted;
    launch_args_close(given);
    return is_small ? TARGET_REF : TARGET_HOST;
}

Target expect_outputs(Context *context, const Kernel *kernel, const tile_signature *signature,
                      const TargetOptions *options, double share, Argument *arguments) {
    TargetOptions oracle = {.target = choose_target(context, kernel, signature, options, arguments),
                            .blocks = options->blocks};
    LoadedKernel loaded = {0};
    LaunchArgs *given = ARENA_NEW(&context->arena, LaunchArgs);
    bool ran = target_load(context, kernel, &oracle, &loaded) &&
               launch_args_open(context, signature, arguments, given);
    if (ran && tile_launch(NULL, loaded.kernel, given->args) != TILE_OK) {
        diag_error(context, (Span){0}, "%s", tile_last_error());
        ran = false;
    }
    for (int i = 0; ran && i < signature->param_count; i++) {
        if (!param_is_output(&signature->params[i]))
            continue;
        arguments[i].expected = given->copies[i];
        given->copies[i] = (Tensor){0};
        set_tolerance(context, signature, i, share, &arguments[i]);
    }
    launch_args_close(given);
    target_unload(&loaded);
    return ran ? oracle.target : TARGET_NONE;
}
