/* A stretch of a region's call under one limit: chooses the limit, and accounts for the result.
 * Most calls are a single interval. */
#pragma once

#include "region.h"

#define RANDOM_PERIOD (2 * MILLISECOND) /* between changes of limit under --random */

struct call_interval {
    struct parallel_region *region;
    struct controller *controller; /* NULL if the policy is not consulted */
    unsigned limit, max_limit;     /* threads or CPUs, according to the method */
    bool samples_cpu;
    bool is_transient; /* its work is no measure of the limit's speed */
    int64_t start_ns, start_cpu_ns;
};

/* Needs the region, the controller, `max_limit` and `start_ns`. */
void interval_choose_limit(struct call_interval *interval);

/* Starts the CPU clock if this interval is sampled. */
void interval_start(struct call_interval *interval);

/* `work` is in any unit that is fixed for the controller. `was_applied` is false if the limit did
 * not hold throughout. */
void interval_end(const struct call_interval *interval, int64_t ns, double work, bool was_applied);
