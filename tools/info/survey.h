/* The machine, and how each source fares on it. */
#pragma once

#include "machine/base_clock.h"
#include "machine/turbo.h"
#include "output/json.h"
#include "sampler/sampler.h"

struct survey {
    struct machine machine;
    struct sampler *sampler; /* opened, and never started */
    struct base_clock base;  /* this and the next are the first CPU's */
    struct turbo turbo;
};

/* The survey must not move while it is open. */
int survey_open(struct survey *survey);
void survey_close(struct survey *survey);

size_t allowed_cpus(const struct machine *machine);

json_t *survey_to_json(const struct survey *survey);
void survey_print(FILE *stream, const struct survey *survey);
