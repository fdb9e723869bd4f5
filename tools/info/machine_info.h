/* What `prony info` reports: what can be measured, the machine, and the status of each source. */
#pragma once

#include "machine/base_clock.h"
#include "machine/turbo.h"
#include "output/json.h"
#include "sampler/sampler.h"

struct machine_info {
    struct machine machine;
    struct sampler *sampler; /* opened, and never started */
    struct base_clock base;  /* this and the next are the first CPU's */
    struct turbo turbo;
};

/* The struct must not move while it is open. */
int machine_info_open(struct machine_info *info);
void machine_info_close(struct machine_info *info);

json_t *machine_info_to_json(const struct machine_info *info);
void machine_info_print(FILE *stream, const struct machine_info *info);
void machine_info_print_sources(FILE *stream, const struct machine_info *info);
