#include "command.h"
#include "info/machine_info.h"

static bool json, sources;

static const struct command_option options[] = {
    {"sources", 0, NULL, "also list every source, and why any is unavailable", .flag = &sources},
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
    if (sources && !json)
        machine_info_print_sources(stdout, &info);
    machine_info_close(&info);
    return EXIT_SUCCESS;
}

const struct command info_command = {
    .name = "info",
    .summary = "show what can be measured on this machine, and how to enable more",
    .usage = "[OPTION...]",
    .example = "prony info --json | jq .topology",
    .options = options,
    .run = run_info,
};
