/* An MPI or Slurm job, aggregated from its ranks' files. */
#pragma once

#include "client/carbon.h"
#include "job/job_regions.h"
#include "rank/rank_file.h"

enum { MAX_REPORT_ROWS = 32 };

enum node_problem { PROBLEM_MISSING, PROBLEM_SLOW, PROBLEM_HOT, PROBLEM_COUNT };

struct job_node {
    const char *name;
    const struct rank *ranks; /* points into the job's array */
    size_t rank_count, finished_count;
    struct figures figures;
    double longest_s;              /* wall time of its slowest rank */
    char *problems[PROBLEM_COUNT]; /* a description of each, or NULL */
};

/* Rank numbers in ascending order. */
struct rank_list {
    size_t *numbers;
    size_t count;
};

struct job_rank_entry {
    const struct rank *rank; /* NULL if it has no usable file */
    bool is_damaged, is_slow;
};

/* A rank, or one of its threads, that took longer in a region than the others did. */
struct laggard {
    const struct rank_region *part;
    double time_s, typical_s;
};

/* The longest delay first. */
struct laggards {
    struct laggard *items;
    size_t count;
};

struct job {
    struct rank *ranks; /* grouped by node; there is at least one */
    size_t rank_count;
    size_t size;                    /* the launcher's rank count, or else a lower bound */
    struct job_rank_entry *entries; /* by rank number, up to `size` */
    struct job_node *nodes;
    size_t node_count;
    json_t *absent; /* names of the nodes that Slurm listed but that wrote no file */

    struct figures figures;
    struct job_regions regions;
    struct laggards slow_ranks, slow_threads;
    struct rank_list missing, without_file, damaged, failed; /* the first includes the next two */
    json_t *warnings;
};

/* `waits` has globs for the names of regions in which ranks wait for one another. It ends with
 * NULL, or is NULL. Free the job even after a failure. */
int job_load(const char *directory, const char *const *waits, struct job *job);
void job_free(struct job *job);

/* Formats a list as "ranks 0-3, 7", truncated if it is long. The caller frees the text. */
char *rank_list_text(const struct rank_list *list);

/* Expands a Slurm hostlist, such as "login,rack[1-2]n[01-16,20]", to an object with a key for each
 * name, in order. Returns NULL if the list is malformed or has more than `max_names` names. */
json_t *host_list_expand(const char *list, size_t max_names);

/* Adds each node's emissions, and their sum. */
void job_add_carbon(struct job *job, const struct carbon *carbon);

void job_print(FILE *stream, const struct job *job);
json_t *job_to_json(const struct job *job);

/* Parts of those two. */
void job_print_ranks(FILE *stream, const struct job *job);
json_t *job_ranks_to_json(const struct job *job);

/* The last steps of job_load(). */

/* Fills the figures of each node, of the job, and of its regions. */
void job_aggregate(struct job *job);
void job_node_add_gpus(struct job_node *node);

/* Marks the nodes that were slow, hot or missing, and collects their ranks' warnings. */
void job_find_stragglers(struct job *job);

/* Fills slow_ranks and slow_threads. */
void job_find_laggards(struct job *job, const char *const *waits);
