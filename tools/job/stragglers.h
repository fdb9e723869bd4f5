#pragma once

#include "job/job.h"

/* Marks the nodes that were slow, hot or missing, and collects their ranks' warnings. */
void job_find_stragglers(struct job *job);
