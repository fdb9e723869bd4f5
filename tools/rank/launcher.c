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

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const struct launcher *find_launcher(void)
{
    /* Under srun --mpi=pmix, only Slurm's own variables give the size. */
    const char *space = setting("PMIX_NAMESPACE");
    if (space && starts_with(space, "slurm") && setting(launchers[SLURM].rank))
        return &launchers[SLURM];
    for (size_t i = 0; i < LENGTH(launchers); i++)
        if (setting(launchers[i].rank))
            return &launchers[i];
    return NULL;
}

static int read_number(const char *name, size_t least, size_t most, size_t *number)
{
    uint64_t value;
    if (!parse_u64(setting(name), &value) || value < least || value > most)
        return fail(-EINVAL, "%s is '%s', not a number from %zu to %zu", name, setting(name), least,
                    most);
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
        if (setting(*name))
            text_format(launch->job + length, sizeof launch->job - length, "%s%s",
                        length ? "." : "", setting(*name));
    }
    for (const char *const *name = launcher->ranks; *name && !launch->ranks; name++)
        if (setting(*name) && read_number(*name, 1, MAX_RANKS, &launch->ranks) < 0)
            return -EINVAL;
    return read_number(launcher->rank, 0, (launch->ranks ? launch->ranks : MAX_RANKS) - 1,
                       &launch->rank);
}

static bool setting_is(const char *name, size_t number)
{
    uint64_t value;
    return setting(name) && parse_u64(setting(name), &value) && value == number;
}

struct placement launch_placement(const struct launch *launch)
{
    /* What mpirun's ranks inherit from Slurm may describe the node that mpirun ran on. */
    const struct launcher *launcher = find_launcher();
    bool by_srun = launcher == &launchers[SLURM] ||
                   (launcher == &launchers[PMI] && setting_is("SLURM_PROCID", launch->rank) &&
                    setting_is("SLURM_STEP_NUM_TASKS", launch->ranks));
    return by_srun ? (struct placement){setting("SLURMD_NODENAME"), setting("SLURM_STEP_NODELIST")}
                   : (struct placement){0};
}
