/* One rank's file in a job's directory. Only that rank writes it: once as it starts, so that its
 * death can be seen, and again with its figures. */
#pragma once

#include "board/format.h"
#include "measure/run_report.h"
#include "rank/energy_series.h"
#include "rank/launcher.h"

#define RANK_FILE_FORM "rank-%zu.json"

/* What may stand for a node's energy, best first. Two kinds are never added together. */
enum { ENERGY_KINDS = 3 };
extern const struct energy_kind {
    const char *energy, *power, *words;
} energy_kinds[ENERGY_KINDS];

struct rank {
    struct launch launch;
    char node[HOST_SIZE], boot_id[BOOT_ID_SIZE];
    char *command;
    char *node_list; /* all of the job's, in Slurm's form; may be empty */

    bool finished; /* the rest is for one that has */
    double end_s;  /* by the node's monotonic clock */
    int exit_code;
    bool throttled;
    size_t energy_kind;
    struct energy_series trail; /* empty where nothing tells the energy */

    /* Only when read. */
    struct figures figures;
    json_t *warnings;
};

/* `report` is NULL for a rank that is starting. */
int rank_save(const char *path, const struct rank *rank, const struct run_report *report);

/* -ENODATA for the empty file of a rank that got no further. Free the rank even after a failure. */
int rank_load(const char *path, struct rank *rank);
void rank_free(struct rank *rank);

bool same_job(const struct launch *one, const struct launch *other);

/* "job 812.0 of 64 ranks", to be freed. */
char *job_title(const struct launch *launch);
