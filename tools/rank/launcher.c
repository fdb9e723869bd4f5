#include "rank/launcher.h"

#include "base/array.h"
#include "base/number.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct launcher {
    const char *rank;
    const char *ranks[3]; /* the first that is set */
    const char *job[3];   /* all that are set */
};

/* The innermost first: mpirun's ranks within an allocation inherit Slurm's variables too. */
enum { OPEN_MPI, PMI, PMIX, SLURM };
static const struct launcher launchers[] = {
    [OPEN_MPI] = {.rank = "OMPI_COMM_WORLD_RANK",
                  .ranks = {"OMPI_COMM_WORLD_SIZE"},
                  .job = {"PMIX_NAMESPACE"}},
    [PMI] = {.rank = "PMI_RANK", .ranks = {"PMI_SIZE"}, .job = {"PMI_JOBID", "PMI_KVSNAME"}},
    [PMIX] = {.rank = "PMIX_RANK", .job = {"PMIX_NAMESPACE"}},
    [SLURM] = {.rank = "SLURM_PROCID",
               .ranks = {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"},
               .job = {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
};

static const char *env_value(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const struct launcher *find_launcher(void)
{
    /* Under srun --mpi=pmix, only Slurm's own variables give the size. */
    const char *space = env_value("PMIX_NAMESPACE");
    if (space && starts_with(space, "slurm") && env_value(launchers[SLURM].rank))
        return &launchers[SLURM];
    for (size_t i = 0; i < LENGTH(launchers); i++)
        if (env_value(launchers[i].rank))
            return &launchers[i];
    return NULL;
}

static int read_number(const char *name, size_t min, size_t max, size_t *number)
{
    uint64_t value;
    if (!parse_u64(env_value(name), &value) || value < min || value > max)
        return fail(-EINVAL, "%s is '%s', not a number from %zu to %zu", name, env_value(name), min,
                    max);
    *number = value;
    return 0;
}

int launch_read(struct launch *launch)
{
    const struct launcher *launcher = find_launcher();
    *launch = (struct launch){.ranks = launcher ? 0 : 1};
    if (!launcher)
        return 0;

    for (const char *const *name = launcher->job; *name; name++) {
        size_t length = strlen(launch->job);
        if (env_value(*name))
            text_format(launch->job + length, sizeof launch->job - length, "%s%s",
                        length ? "." : "", env_value(*name));
    }
    for (const char *const *name = launcher->ranks; *name && !launch->ranks; name++)
        if (env_value(*name) && read_number(*name, 1, MAX_RANKS, &launch->ranks) < 0)
            return -EINVAL;
    return read_number(launcher->rank, 0, (launch->ranks ? launch->ranks : MAX_RANKS) - 1,
                       &launch->rank);
}

static bool env_equals(const char *name, size_t number)
{
    uint64_t value;
    return env_value(name) && parse_u64(env_value(name), &value) && value == number;
}

struct slurm_placement launch_placement(const struct launch *launch)
{
    /* What mpirun's ranks inherit from Slurm may describe the node that mpirun ran on. */
    const struct launcher *launcher = find_launcher();
    bool by_srun = launcher == &launchers[SLURM] ||
                   (launcher == &launchers[PMI] && env_equals("SLURM_PROCID", launch->rank) &&
                    env_equals("SLURM_STEP_NUM_TASKS", launch->ranks));
    return by_srun ? (struct slurm_placement){env_value("SLURMD_NODENAME"),
                                              env_value("SLURM_STEP_NODELIST")}
                   : (struct slurm_placement){0};
}
