#include "client/slowdown.h"

#include "base/clock.h"
#include "base/text.h"
#include "machine/quiet_levels.h"

#include <math.h>

#define QUIET_FILE "quiet-run"

/* The mean readings of a shorter run are too noisy to be remembered as the best. */
#define SHORTEST_REMEMBERED_S 0.1

/* So that they adapt within a day or two to a move to a slower host. */
#define QUIET_RISE_PER_HOUR 0.01

/* CPU time is proportional to each reading to this power. bench/noise_fit.py derives them. */
static const double exponents[SLOWDOWN_CAUSES] = {
    [CAUSE_CORE] = 0.55,
    [CAUSE_CACHE] = 0.1,
    [CAUSE_MEMORY] = 0.4,
    [CAUSE_CLOCK] = 1.0,
};

/* The range, in the logarithm of the factor: a constant, and a share of the correction. */
#define ERROR_FLOOR 0.05
#define ERROR_SHARE 0.6

const char *slowdown_cause_name(enum slowdown_cause cause)
{
    static const char *const names[SLOWDOWN_CAUSES] = {"core", "cache", "memory", "clock"};
    return names[cause];
}

double slowdown_reading(const struct figures *figures, enum slowdown_cause cause)
{
    switch (cause) {
    case CAUSE_CORE:
        return 1 / figures_value(figures, "system.core_adds_per_cycle");
    case CAUSE_CACHE:
        return 1 + figures_value(figures, "system.cache_contention_pct") / 100;
    case CAUSE_MEMORY:
        return figures_value(figures, "system.mem_latency_ns");
    default:
        return 1 / figures_value(figures, "system.clock_mhz");
    }
}

static bool remembers(enum slowdown_cause cause)
{
    return cause == CAUSE_MEMORY || cause == CAUSE_CLOCK;
}

/* A reading over its quiet value: at least 1, and 1 if either is unknown. */
static double excess_of(const struct figures *figures, enum slowdown_cause cause,
                        struct quiet_readings *quiet)
{
    double reading = slowdown_reading(figures, cause), *best = &quiet->of[cause];
    if (cause == CAUSE_CORE)
        return 1 + figures_value(figures, "system.core_contention_pct") / 100;
    if (!remembers(cause))
        return fmax(reading, 1);
    if (figures_value(figures, "cmd.cpu_s") >= SHORTEST_REMEMBERED_S && reading > 0 &&
        (*best == 0 || reading < *best))
        *best = reading;
    return *best > 0 ? fmax(reading / *best, 1) : 1;
}

struct slowdown slowdown_estimate(const struct figures *figures, struct quiet_readings *quiet)
{
    struct slowdown slowdown = {.factor = 1};
    for (enum slowdown_cause cause = 0; cause < SLOWDOWN_CAUSES; cause++) {
        slowdown.factors[cause] = pow(excess_of(figures, cause, quiet), exponents[cause]);
        slowdown.factor *= slowdown.factors[cause];
    }
    double error = exp(ERROR_FLOOR + ERROR_SHARE * log(slowdown.factor));
    slowdown.low = slowdown.factor / error < 1 ? 1 : slowdown.factor / error;
    slowdown.high = slowdown.factor * error;
    return slowdown;
}

/* The file holds thousandths, which would lose the clock's reading of some 0.0003. */
#define STORED_SCALE 1e6

static struct slowdown estimate_with_stored_readings(const struct figures *figures)
{
    double stored[SLOWDOWN_CAUSES];
    double hours = seconds_of(quiet_levels_load(QUIET_FILE, stored, SLOWDOWN_CAUSES)) / 3600;
    struct quiet_readings before, after;
    for (size_t i = 0; i < SLOWDOWN_CAUSES; i++)
        before.of[i] = after.of[i] = stored[i] / STORED_SCALE * (1 + QUIET_RISE_PER_HOUR * hours);

    struct slowdown slowdown = slowdown_estimate(figures, &after);
    bool has_changed = false;
    for (size_t i = 0; i < SLOWDOWN_CAUSES; i++) {
        has_changed |= after.of[i] != before.of[i];
        stored[i] = after.of[i] * STORED_SCALE;
    }
    if (has_changed)
        quiet_levels_save(QUIET_FILE, stored, SLOWDOWN_CAUSES);
    return slowdown;
}

static void add_estimate(struct figures *figures, const char *quantity, double value, double low,
                         double high)
{
    struct figure *figure = figures_add_own(figures, SCOPE(CMD, 0), quantity, "probes", value);
    if (figure) {
        figure->record.quality = PRONY_ESTIMATED;
        figure->low = low;
        figure->high = high;
    }
}

void slowdown_add_figures(struct figures *figures)
{
    double cpu_s = figures_value(figures, "cmd.cpu_s");
    if (!(cpu_s > 0) || !figures_find(figures, "system.core_contention_pct"))
        return;
    struct slowdown slowdown = estimate_with_stored_readings(figures);
    add_estimate(figures, "adjusted_cpu_estimate_s", cpu_s / slowdown.factor, cpu_s / slowdown.high,
                 cpu_s / slowdown.low);
    double pct = 100 * (slowdown.factor - 1);
    double low_pct = 100 * (slowdown.low - 1), high_pct = 100 * (slowdown.high - 1);
    add_estimate(figures, "slowdown_estimate_pct", pct, low_pct, high_pct);

    /* The factors multiply. Shares of the logarithm make parts that add up. */
    for (enum slowdown_cause cause = 0; cause < SLOWDOWN_CAUSES; cause++) {
        char quantity[METER_NAME_SIZE];
        double share = pct > 0 ? log(slowdown.factors[cause]) / log(slowdown.factor) : 0;
        text_format(quantity, sizeof quantity, "%s_slowdown_estimate_pct",
                    slowdown_cause_name(cause));
        add_estimate(figures, quantity, share * pct, share * low_pct, share * high_pct);
    }
}
