#include "job/job.h"
#include "command.h"

static bool json;

static const struct command_option options[] = {
    JSON_OPTION(json),
    {0},
};

static int run_job(char **operands)
{
    if (!operands[0] || operands[1])
        return usage_error("name one directory that 'prony stat --job' has written");

    struct job job;
    int status = job_load(operands[0], &job);
    if (status == 0 && json)
        json_print(stdout, job_to_json(&job));
    else if (status == 0)
        job_print(stdout, &job);
    job_free(&job);
    return status < 0 ? failure() : EXIT_SUCCESS;
}

const struct command job_command = {
    .name = "job",
    .summary = "summarise an MPI or Slurm job, and find slow, hot or missing nodes",
    .usage = "[OPTION...] DIR",
    .details = "Reads the files that 'prony stat --job DIR' wrote under mpirun or srun, and totals "
               "them by node and for the job. Each node's energy is counted once, however many "
               "ranks ran on it.",
    .example = "mpirun prony stat --job run1 -- ./solver; prony job run1",
    .options = options,
    .omits = NO_BOARD | NO_SYSROOT,
    .run = run_job,
};
