/* What a cgroup or a process has used since its table was opened or restarted. */
#pragma once

#include <math.h>

/* NAN where it is unknown. */
struct resource_usage {
    double cpu_s;
    double energy_j;    /* its share of the energy above idle */
    double wait_s;      /* runnable, but not on a CPU */
    double throttled_s; /* by its own CPU quota */
    double quota_periods, throttled_periods;
    double memory_bytes; /* at the last scan */
};

#define UNKNOWN_USAGE ((struct resource_usage){NAN, NAN, NAN, NAN, NAN, NAN, NAN})

/* A total is unknown until something known has been added to it. */
static inline void add_if_known(double *total, double amount)
{
    if (!isnan(amount))
        *total = isnan(*total) ? amount : *total + amount;
}
