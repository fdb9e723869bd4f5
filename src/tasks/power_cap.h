/* Finds the largest number of workers that keeps power under a cap. It does no I/O. */
#pragma once

#include <stdint.h>

struct power_cap {
    double cap_w;
    unsigned workers, ceiling;
    int64_t changed_ns;

    /* From before the last change, to estimate the power of one worker. */
    unsigned earlier_running;
    double earlier_w, worker_w;
};

struct power_cap power_cap_new(double cap_w, unsigned workers);

/* `power_w` is the mean since `since_ns`, with `running` workers. NAN removes the ceiling. */
unsigned power_cap_step(struct power_cap *cap, double power_w, int64_t since_ns, unsigned running,
                        int64_t now_ns);
