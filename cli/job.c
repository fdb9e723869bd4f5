#include "job/job.h"
#include "carbon_options.h"
#include "command.h"

static bool json;
static struct text_list waits;
static struct carbon_options carbon_given;

static const struct command_option options[] = {
    {"wait", 0, "GLOB", "name no rank as slow in these regions, where ranks wait; may be repeated",
     .texts = &waits},
    CARBON_OPTIONS(carbon_given),
    JSON_OPTION(json),
    {0},
};

static int run_job(char **operands)
{
    if (!operands[0] || operands[1])
        return usage_error("name one directory that 'prony stat --job' has written");
    struct carbon carbon;
    if (carbon_parse(carbon_given.intensity, carbon_given.pue, &carbon) < 0)
        return usage_error("%s", error_text());

    struct job job;
    int status = job_load(operands[0], waits.items, &job);
    if (status == 0)
        job_add_carbon(&job, &carbon);
    if (status == 0 && json)
        json_print(stdout, job_to_json(&job));
    else if (status == 0)
        job_print(stdout, &job);
    job_free(&job);
    return status < 0 ? failure() : EXIT_SUCCESS;
}

const struct command job_command = {
    .name = "job",
    .summary = "summarise an MPI or Slurm job, and find slow nodes, ranks and threads",
    .usage = "[OPTION...] DIR",
    .details = "Reads the files that 'prony stat --job DIR' wrote under mpirun or srun, and totals "
               "them by rank, by node, by region and for the job. Each node's energy is counted "
               "once, however many ranks ran on it.",
    .example = "mpirun prony stat --job run1 -- ./solver; prony job run1",
    .options = options,
    .omits = NO_BOARD | NO_SYSROOT,
    .run = run_job,
};
