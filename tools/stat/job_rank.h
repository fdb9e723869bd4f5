/* `prony stat --job`: records one rank of an MPI or Slurm job. */
#pragma once

#include "measure/measure.h"
#include "rank/rank_file.h"

struct member {
    char *path;
    struct rank rank;
    struct prony_cursor *cursor; /* of the energy */
};

/* Creates this rank's file, and the directory if necessary, and sets the request to record an
 * energy series. Fails if another job has used the directory. Close it even after a failure. */
int member_join(struct member *member, const char *directory, struct run_request *request);

int member_report(struct member *member, struct run_report *report);
void member_close(struct member *member);
