/* Runs a command with its OpenMP teams under the governor. */
#pragma once

#include "measure/run_report.h"
#include "throttle/team_results.h"

#define SAVED_CPU    "cmd.saved_cpu_estimate_s"
#define ADDED_TIME   "cmd.added_time_estimate_s"
#define SAVED_ENERGY "cmd.saved_energy_estimate_j"

struct throttle_request {
    double max_slowdown_pct;
    bool dynamic_teams;   /* the program is correct with any team size */
    bool thread_locals;   /* and does not need them kept from one region to the next */
    bool runtime_tasks;   /* leave tasks to the program's runtime */
    uint64_t random_seed; /* if it is not 0, throttle at random */
};

struct throttled_run {
    struct throttle_request request;
    struct run_report run; /* its figures include the three above, where they are known */
    struct team_results regions;
    char **warnings;
    size_t warning_count;
};

/* Changes the environment. A command that fails, or cannot be run, is still a result. */
int throttle(char *const *argv, struct throttle_request request, struct throttled_run *result);
void throttled_run_free(struct throttled_run *result);

json_t *throttled_run_to_json(const struct throttled_run *result, const char *command);
void throttled_run_print(FILE *stream, const struct throttled_run *result, const char *command);
