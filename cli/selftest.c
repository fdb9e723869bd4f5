#include "selftest/selftest.h"
#include "base/clock.h"
#include "command.h"
#include "load_run/stop_signals.h"
#include "output/output.h"

static struct {
    bool json;
    const char *output;
    int64_t duration_ns;
} given = {.duration_ns = 3 * SECOND};

static const struct command_option options[] = {
    {"duration", 0, "TIME",
     "length of each source check, from 200ms to 1min (default 3s); the other checks scale with it",
     .duration_ns = &given.duration_ns},
    JSON_OPTION(given.json),
    {"output", 'o', "FILE", "write the report to FILE instead of standard output",
     .text = &given.output},
    {0},
};

static int run(char **operands)
{
    if (check_part_names(operands) < 0)
        return usage_error("%s", error_text());
    if (given.duration_ns < 200 * MILLISECOND || given.duration_ns > 60 * SECOND)
        return usage_error("--duration: it must be from 200ms to 1min");

    struct output output;
    if (output_open(&output, given.output, stdout) < 0)
        return failure();
    signals_stop_loads();
    FILE *stream = output_begin(&output);
    struct selftest test = {given.duration_ns, given.json ? NULL : stream};
    int status = run_selftest(&test, operands, stream) < 0 ? failure() : EXIT_SUCCESS;
    if (output_close(&output) < 0)
        return failure();
    if (test.signal)
        return exit_after_signal(test.signal);
    return test.differed > 0 ? EXIT_FAILURE : status;
}

const struct command selftest_command = {
    .name = "selftest",
    .summary = "check this machine's sources against each other",
    .usage = "[OPTION...] [clock|power|heat|counts|triggers|replay]...",
    .details = "Loads the machine for up to a minute. Run it as root on an idle machine. The exit "
               "status is 1 if two measurements differ by more than their tolerance.",
    .example = "sudo prony selftest",
    .options = options,
    .omits = NO_BOARD | NO_SYSROOT,
    .run = run,
};
