/* The limit and estimated saving of each parallel region, merged over all processes. */
#pragma once

#include "openmp/shared_table.h"

/* Why a region was never tried with a lower limit. */
enum untried_reason {
    UNTRIED_TOO_BRIEF,
    UNTRIED_NO_PROGRESS,
    UNTRIED_NO_METERS,
    UNTRIED_NO_LOAD,
    UNTRIED_ONE_CPU,
    UNTRIED_INTERRUPTED,
    UNTRIED_REASONS
};

struct team_result {
    struct code_location location;
    char *function, *file; /* either may be NULL */
    unsigned line;

    enum task_scheduler tasks;
    enum region_decision decision;
    enum untried_reason reason; /* for DECISION_UNTRIED */

    /* At the end, in the process that spent longest there. */
    enum throttling_method method;
    enum progress_measure measure;
    unsigned max_threads, limit, max_limit;

    double counters[REGION_COUNTERS];
    double saved_cpu_s;
    bool idle_threads_spun; /* the threads that were left out kept their CPUs busy */
};

struct team_results {
    struct team_result *items; /* the longest first */
    size_t count;
};

/* The table is untrusted: the command can write anything to it, and may still be writing. */
struct team_results team_results_read(const struct shared_table *table);
void team_results_free(struct team_results *regions);

/* Fills in each region's function, file and line from its symbols and debug information. */
void team_results_symbolize(struct team_results *regions);

static inline double team_result_seconds(const struct team_result *region,
                                         enum region_counter counter)
{
    return region->counters[counter] * 1e-9;
}

/* "function (file:line)", or as much of it as is known. Free it. */
char *team_result_name(const struct team_result *region, bool with_parameters);
