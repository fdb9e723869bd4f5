/* Finds this process's job and rank in the environment that mpirun or srun sets. */
#pragma once

#include <stddef.h>

enum { MAX_RANKS = 200000, JOB_ID_SIZE = 256, HOST_SIZE = 256 };

struct launch {
    char job[JOB_ID_SIZE]; /* empty where the launcher gives no name */
    size_t rank, ranks;    /* `ranks` is 0 where it does not say */
};

/* Without a launcher, the job has one rank. */
int launch_read(struct launch *launch);

/* Slurm's name for this node, and the job step's hostlist. Both are NULL unless started by srun. */
struct slurm_placement {
    const char *node, *nodes;
};

struct slurm_placement launch_placement(const struct launch *launch);
