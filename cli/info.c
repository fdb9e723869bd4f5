#include "command.h"
#include "info/survey.h"

static bool json;

static const struct command_option options[] = {
    JSON_OPTION(json),
    {0},
};

static int run_info(char **operands)
{
    if (*operands)
        return unexpected_operand(*operands);
    struct survey survey;
    if (survey_open(&survey) < 0)
        return failure();

    if (json)
        json_print(stdout, survey_to_json(&survey));
    else
        survey_print(stdout, &survey);
    survey_close(&survey);
    return EXIT_SUCCESS;
}

const struct command info_command = {
    .name = "info",
    .summary = "describe the machine, and say which sources work and how to get the rest",
    .usage = "[OPTION...]",
    .example = "prony info --json | jq .topology",
    .options = options,
    .run = run_info,
};
