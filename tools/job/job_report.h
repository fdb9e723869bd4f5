#pragma once

#include "job/job.h"

void job_print(FILE *stream, const struct job *job);
json_t *job_to_json(const struct job *job);
