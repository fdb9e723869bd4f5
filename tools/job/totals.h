#pragma once

#include "job/job.h"

/* Fills the figures of each node, and of the job. */
void job_aggregate(struct job *job);
