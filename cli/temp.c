#include "temp/temp.h"
#include "command.h"

static struct temp_request given = {.schedule = {.interval_ns = SECOND, .count = 1}};

static const struct command_option options[] = {
    {"average", 'a', NULL, "show only the average of the CPUs", .flag = &given.average},
    {"util", 'u', NULL, "also show CPU utilisation", .flag = &given.util},
    {"json", 0, NULL, "report each row as a line of JSON", .flag = &given.json},
    {0},
};

static int run_temp(char **operands)
{
    if (row_schedule_parse(operands, &given.schedule) < 0)
        return usage_error("%s", error_text());
    return show_temp(stdout, &given) < 0 ? failure() : EXIT_SUCCESS;
}

const struct command temp_command = {
    .name = "temp",
    .summary = "show each CPU's temperature",
    .usage = "[-a] [-u] [INTERVAL [COUNT]]",
    .details = "Prints one row, in degrees Celsius. With INTERVAL (in seconds, or with a unit as "
               "in 250ms), prints a row every INTERVAL, COUNT times or until interrupted.",
    .example = "prony temp -au 5",
    .options = options,
    .run = run_temp,
};
