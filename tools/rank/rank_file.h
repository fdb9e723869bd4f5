/* One rank's file in a job's directory. Only that rank writes it: at its start, so that a crash can
 * be detected, and again with its results. */
#pragma once

#include "board/format.h"
#include "client/energy.h"
#include "measure/run_report.h"
#include "rank/energy_series.h"
#include "rank/launcher.h"

#define RANK_FILE_FORMAT "rank-%zu.json"

struct rank {
    struct launch launch;
    char node[HOST_SIZE], boot_id[BOOT_ID_SIZE];
    char *command;
    char *node_list; /* the job's Slurm hostlist; may be empty */

    bool finished; /* the fields below are valid only if set */
    double end_s;  /* by the node's monotonic clock */
    int exit_code;
    bool throttled;
    enum energy_kind energy_kind;
    struct energy_series series; /* empty if there is no energy meter */

    /* Set only by rank_load(). */
    struct figures figures;
    json_t *warnings;
    json_t *regions; /* an object with the keys of region/report_json.h; or NULL */
};

/* `report` is NULL for a rank that is starting. */
int rank_save(const char *path, const struct rank *rank, const struct run_report *report);

/* Returns -ENODATA if the rank created its file but never wrote it. Free the rank even after a
 * failure. */
int rank_load(const char *path, struct rank *rank);
void rank_free(struct rank *rank);

bool same_job(const struct launch *one, const struct launch *other);

/* Formats a title such as "job 812.0 of 64 ranks". The caller frees it. */
char *job_title(const struct launch *launch);
