#pragma once

#include "job/job.h"

/* Names the nodes that were slow, hot or missing, and passes on their ranks' warnings. */
void find_stragglers(struct job *job);
