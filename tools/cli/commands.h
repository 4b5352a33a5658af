// The commands. Each reports what goes wrong and returns whether it succeeded.
#ifndef TILEC_CLI_COMMANDS_H
#define TILEC_CLI_COMMANDS_H

#include "tools/cli/options.h"
#include "tools/harness/harness.h"

bool command_build(Context *context, const Options *options);
bool command_check(Context *context, const Options *options);
bool command_run(Context *context, const Options *options);
bool command_test(Context *context, const Options *options);
bool command_profile(Context *context, const Options *options);
bool command_bench(Context *context, const Options *options);
bool command_estimate(Context *context, const Options *options);
bool command_fmt(Context *context, const Options *options);
bool command_tune(Context *context, const Options *options);

HarnessOptions harness_options(const Options *options);

#endif
