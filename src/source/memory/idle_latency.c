#include "source/memory/idle_latency.h"

#include "base/clock.h"
#include "machine/quiet_levels.h"

#define RISE_PER_HOUR 0.2

double idle_latency_aged(double ns, int64_t age_ns)
{
    return ns * (1 + RISE_PER_HOUR * seconds_of(age_ns) / 3600);
}

double idle_latency_load(void)
{
    double ns;
    int64_t age_ns = quiet_levels_load("quiet-memory", &ns, 1);
    return idle_latency_aged(ns, age_ns);
}

void idle_latency_save(double ns)
{
    quiet_levels_save("quiet-memory", &ns, 1);
}
