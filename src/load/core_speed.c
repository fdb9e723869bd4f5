#include "load/core_speed.h"

#include "arch/kernels.h"
#include "base/clock.h"
#include "base/statistics.h"
#include "base/text.h"
#include "machine/clock_chains.h"

#include <math.h>
#include <string.h>

enum { TIMINGS = 200, ITERATIONS = 1024 };

/* A busy SMT sibling slows many of the timings, and a wrong clock flatters a few. */
#define QUIET_QUANTILE 0.95

static struct core_speed identify(const struct machine *machine)
{
    const struct identity *identity = &machine->identity;
    struct core_speed speed = {0};
    text_format(speed.model, sizeof speed.model, "%d-%u-%u", (int)identity->vendor,
                identity->family, identity->model);
    return speed;
}

struct core_speed core_speed_measure(const struct machine *machine)
{
    struct core_speed speed = identify(machine);
    struct clock_timer timer = {0};
    double timings[TIMINGS];
    size_t count = 0;
    for (size_t i = 0; i < TIMINGS; i++) {
        double mhz = clock_timer_read(&timer);
        int64_t start_ns = monotonic_ns();
        arch_instructions(ITERATIONS);
        double cycles = (double)(monotonic_ns() - start_ns) * mhz / 1e3;
        if (cycles > 0)
            timings[count++] = ITERATIONS * INSTRUCTIONS_PER_ITERATION / cycles;
    }
    sort_doubles(timings, count);
    double ipc = count ? quantile(timings, count, QUIET_QUANTILE) : 0;
    speed.ipc = ipc >= MIN_CORE_IPC && ipc <= MAX_CORE_IPC ? ipc : 0;
    return speed;
}

double core_speed_cycle_ratio(const struct core_speed *original, const struct machine *machine)
{
    /* Between equal cores, a measurement could only add noise. */
    if (original->ipc == 0 || strcmp(original->model, identify(machine).model) == 0)
        return 1;
    double ipc = core_speed_measure(machine).ipc;
    return ipc > 0 ? original->ipc / ipc : 1;
}
