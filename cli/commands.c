#include "command.h"

#include <string.h>

extern const struct command stat_command, compare_command, job_command, info_command, get_command,
    boost_command, temp_command, hot_command, msr_command, capture_command, selftest_command,
    ps_command, top_command, daemon_command, log_command, view_command, serve_command,
    profile_command, throttle_command, trigger_command, clone_command, replay_command,
    model_command;

const struct listed_command commands[] = {
    {&stat_command, "Measure a run"},
    {&compare_command},
    {&job_command},
    {&info_command, "Inspect the machine"},
    {&get_command},
    {&boost_command},
    {&temp_command},
    {&hot_command},
    {&msr_command},
    {&capture_command},
    {&selftest_command},
    {&model_command},
    {&ps_command, "Monitor and record"},
    {&top_command},
    {&daemon_command},
    {&log_command},
    {&view_command},
    {&serve_command},
    {&profile_command, "Profile and tune a program"},
    {&throttle_command},
    {&trigger_command, "Generate load"},
    {&clone_command},
    {&replay_command},
    {0},
};

const struct command *command_named(const char *name)
{
    const struct listed_command *listed = commands;
    while (listed->command && strcmp(name, listed->command->name) != 0)
        listed++;
    return listed->command;
}
