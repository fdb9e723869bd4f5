#include "boost/boost.h"
#include "command.h"
#include "per_cpu/choose_cpu.h"

static struct {
    const char *cpu;
    bool json;
} given;

static const struct command_option options[] = {
    {"cpu", 'C', "CPU", "monitor this CPU (default: the first allowed CPU)", .text = &given.cpu},
    {"json", 0, NULL, "report each row as a line of JSON", .flag = &given.json},
    {0},
};

static int run_boost(char **operands)
{
    struct row_schedule schedule = {.interval_ns = SECOND};
    if (row_schedule_parse(operands, &schedule) < 0)
        return usage_error("%s", error_text());
    struct machine machine;
    if (machine_open(&machine) < 0)
        return failure();

    const struct cpu *cpu;
    int status = choose_cpu(&machine, given.cpu, &cpu);
    bool misused = status == -EINVAL;
    if (status == 0)
        status = show_boost(stdout, &machine, cpu, schedule, given.json);
    machine_close(&machine);
    if (misused)
        return usage_error("%s", error_text());
    return status < 0 ? failure() : EXIT_SUCCESS;
}

const struct command boost_command = {
    .name = "boost",
    .summary = "show a CPU's actual clock against its base clock and turbo table",
    .usage = "[-C CPU] [INTERVAL [COUNT]]",
    .details = "Prints a row every INTERVAL (in seconds, or with a unit as in 250ms; default 1), "
               "COUNT times or until interrupted. C0_MCYC and C0_ACYC are the busy cycles at the "
               "base clock (MPERF) and at the actual clock (APERF). UTIL is the CPU's utilisation, "
               "and RATIO is the actual clock divided by the base clock. Without a cycle counter, "
               "as in most virtual machines, a timing probe measures the clock.",
    .example = "prony boost -C 1 5 12",
    .options = options,
    .run = run_boost,
};
