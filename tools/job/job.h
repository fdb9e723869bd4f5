/* A job, summed from its ranks' files. */
#pragma once

#include "rank/rank_file.h"

enum trouble { TROUBLE_MISSING, TROUBLE_SLOW, TROUBLE_HOT, TROUBLES };

extern const char *const trouble_names[TROUBLES];

struct node {
    const char *name;
    const struct rank *ranks; /* within the job's */
    size_t rank_count, finished_count;
    struct figures figures;
    double longest_s;         /* of its ranks */
    char *troubles[TROUBLES]; /* in words; NULL for each that it lacks */
};

/* Rising. */
struct rank_list {
    size_t *numbers;
    size_t count;
};

struct job {
    struct rank *ranks; /* node by node; there is at least one */
    size_t rank_count;
    size_t size; /* the launcher's count, or else the least that it can have been */
    struct node *nodes;
    size_t node_count;
    json_t *absent; /* the names of nodes that Slurm listed, and from which nothing came */

    struct figures figures;
    struct rank_list missing, unheard, failed; /* the unheard, of no known node, are missing too */
    json_t *warnings;
};

/* Free the job even after a failure. */
int job_load(const char *directory, struct job *job);
void job_free(struct job *job);

/* "ranks 0-3, 7", cut short if it is long; to be freed. */
char *rank_list_text(const struct rank_list *list);
