#include "command.h"
#include "info/machine_info.h"

static bool json;

static const struct command_option options[] = {
    JSON_OPTION(json),
    {0},
};

static int run_info(char **operands)
{
    if (*operands)
        return unexpected_operand(*operands);
    struct machine_info info;
    if (machine_info_open(&info) < 0)
        return failure();

    if (json)
        json_print(stdout, machine_info_to_json(&info));
    else
        machine_info_print(stdout, &info);
    machine_info_close(&info);
    return EXIT_SUCCESS;
}

const struct command info_command = {
    .name = "info",
    .summary = "describe the machine, its available sources and how to enable others",
    .usage = "[OPTION...]",
    .example = "prony info --json | jq .topology",
    .options = options,
    .run = run_info,
};
