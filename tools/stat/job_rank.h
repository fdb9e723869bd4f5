/* Running as one rank of a job. */
#pragma once

#include "measure/measure.h"
#include "rank/rank_file.h"

struct member {
    char *path;
    struct rank rank;
    struct prony_cursor *cursor; /* of the energy */
};

/* Claims our file in the directory, which it makes if need be, and sets the request to leave a
 * trail. Refuses a directory that another job has used. Close the member even after a failure. */
int member_join(struct member *member, const char *directory, struct run_request *request);

int member_report(struct member *member, struct run_report *report);
void member_close(struct member *member);
