/* Which rank of which job we are, from the variables that launchers set. */
#pragma once

#include <stddef.h>

enum { MAX_RANKS = 200000, JOB_ID_SIZE = 256, HOST_SIZE = 256 };

struct launch {
    char job[JOB_ID_SIZE]; /* empty where the launcher gives no name */
    size_t rank, ranks;    /* `ranks` is 0 where it does not say */
};

/* With no launcher, we are the only rank. */
int launch_read(struct launch *launch);

/* Slurm's name for this node, and its list of the step's nodes. NULL unless srun started us. */
struct placement {
    const char *node, *nodes;
};

struct placement launch_placement(const struct launch *launch);
