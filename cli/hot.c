#include "hot/hot.h"
#include "command.h"

static bool json;

static const struct command_option options[] = {
    JSON_OPTION(json),
    {0},
};

static int run_hot(char **operands)
{
    if (*operands)
        return unexpected_operand(*operands);
    return show_hot(stdout, json) < 0 ? failure() : EXIT_SUCCESS;
}

const struct command hot_command = {
    .name = "hot",
    .summary = "show whether any CPU is thermally throttled",
    .usage = "[OPTION...]",
    .details =
        "PROCHOT is the temperature at which throttling starts. Flags is the sum, in hex, of the "
        "active conditions: 1 too hot, 4 throttled by another device, 10 critical temperature.",
    .example = "sudo prony hot",
    .options = options,
    .run = run_hot,
};
