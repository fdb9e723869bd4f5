/* The most workers that keep power under a cap. Pure, like the policy. */
#pragma once

#include <stdint.h>

struct power_cap {
    double cap_w;
    unsigned workers, ceiling;
    int64_t moved_ns;

    /* Before the last move, which tells what one worker draws. */
    unsigned earlier_running;
    double earlier_w, worker_w;
};

struct power_cap power_cap_new(double cap_w, unsigned workers);

/* `power_w` is the mean since `since_ns`, with `running` workers; NAN lifts the ceiling. */
unsigned power_cap_step(struct power_cap *cap, double power_w, int64_t since_ns, unsigned running,
                        int64_t now_ns);
