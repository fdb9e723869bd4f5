/* A job's regions: their sums over the ranks, and how evenly ranks and threads shared the time. */
#pragma once

#include "measure/region_merge.h"

#include <jansson.h>
#include <stdio.h>

struct slow_thread {
    struct thread_label label;
    double time_s, typical_s, imbalance_pct; /* all 0 unless there were several threads */
};

/* What is kept of one rank's row, since a job's whole reports might not fit in memory. */
struct rank_region {
    uint32_t rank, row;
    double wall_s, cpu_s, measured_j;
    struct slow_thread thread;
};

/* Of the ranks' times in a region. The spread leaves out those that may be outliers. */
struct usual_time {
    double typical_s, spread_s;
};

struct job_region {
    struct balance ranks; /* of their wall times; its members are rank numbers */
    struct usual_time wall, cpu;
    bool is_wait;                          /* the other ranks wait here for the slowest */
    const struct rank_region *most_uneven; /* where a thread lagged the most; or NULL */
};

struct job_regions {
    struct region_merge merge;
    struct rank_region *parts; /* by rank, and a rank's outer regions first */
    size_t part_count;
    size_t unreported_ranks; /* with a process that never sent its regions */
    struct job_region *rows; /* beside the sum's; set by job_regions_finish() */
};

void job_regions_free(struct job_regions *regions);

/* Add the ranks in ascending order. */
void job_regions_add(struct job_regions *regions, size_t rank, struct region_report *report);

/* A sensor gives each rank its whole node's energy, of which `energy_shares` has each rank's part.
 * `node_ranks` is the most that one node has, or 0 if there is only one node. */
void job_regions_finish(struct job_regions *regions, const double *energy_shares,
                        size_t node_ranks);

/* The caller frees the text. */
char *job_region_path(const struct job_regions *regions, size_t row);

/* With an even count, the lower of the middle values, so that one of two can be an outlier. It
 * sorts the values, and gives NAN for none. */
double typical_value(double *values, size_t count);

void job_regions_print(FILE *stream, const struct job_regions *regions);
json_t *job_regions_to_json(const struct job_regions *regions);
json_t *slow_thread_to_json(const struct rank_region *part);
