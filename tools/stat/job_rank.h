/* `prony stat --job`: records one rank of an MPI or Slurm job. */
#pragma once

#include "measure/measure.h"
#include "rank/rank_file.h"

struct job_rank {
    char *path;
    struct rank rank;
    struct prony_cursor *cursor; /* of the energy */
};

/* Creates this rank's file, and the directory if necessary, and sets the request to record an
 * energy series. Fails if another job has used the directory. Close it even after a failure. */
int job_rank_open(struct job_rank *job_rank, const char *directory, struct run_request *request);

int job_rank_save(struct job_rank *job_rank, struct run_report *report);
void job_rank_close(struct job_rank *job_rank);
