#include "tasks/power_cap.h"

#include <math.h>

/* Hysteresis: workers are added only if this fraction of the cap would remain unused. */
#define HEADROOM 0.03

struct power_cap power_cap_new(double cap_w, unsigned workers)
{
    return (struct power_cap){.cap_w = cap_w, .workers = workers, .ceiling = workers};
}

/* The estimate is at most an equal share of total power, which includes idle power. */
static double worker_watts(struct power_cap *cap, double power_w, unsigned running)
{
    if (cap->earlier_running && cap->earlier_running != running)
        cap->worker_w = (power_w - cap->earlier_w) / ((double)running - cap->earlier_running);
    cap->earlier_running = 0;
    return cap->worker_w > 0 ? fmin(cap->worker_w, power_w / running) : power_w / running;
}

unsigned power_cap_step(struct power_cap *cap, double power_w, int64_t since_ns, unsigned running,
                        int64_t now_ns)
{
    if (!(power_w > 0)) {
        *cap = power_cap_new(cap->cap_w, cap->workers);
        return cap->ceiling;
    }
    if (since_ns < cap->changed_ns)
        return cap->ceiling;

    running = running < cap->ceiling ? running : cap->ceiling; /* any others are idle */
    double each_w = worker_watts(cap, power_w, running);
    double spare_w = cap->cap_w * (1 - HEADROOM) - power_w;
    double fitting = power_w > cap->cap_w ? running - ceil((power_w - cap->cap_w) / each_w)
                                          : fmax(cap->ceiling, running + floor(spare_w / each_w));
    unsigned ceiling = (unsigned)fmax(1, fmin(fitting, cap->workers));
    if (ceiling != cap->ceiling) {
        cap->ceiling = ceiling;
        cap->changed_ns = now_ns;
        cap->earlier_running = running;
        cap->earlier_w = power_w;
    }
    return ceiling;
}
