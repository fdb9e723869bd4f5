#include "client/slowdown.h"

#include "base/clock.h"
#include "base/text.h"
#include "machine/clock_chains.h"
#include "machine/quiet_levels.h"

#include <math.h>

#define QUIET_FILE "quiet-run"

/* The mean readings of a shorter run are too noisy to be remembered as the best. */
#define SHORTEST_REMEMBERED_S 0.1

/* The most by which one run lowers a remembered reading. A rare wrong clock would otherwise be
 * blamed for hours. */
static const double largest_fall[SLOWDOWN_CAUSES] = {[CAUSE_MEMORY] = 1, [CAUSE_CLOCK] = 0.02};

/* So that they adapt within a day or two to a move to a slower host. */
#define QUIET_RISE_PER_HOUR 0.01

/* CPU time is proportional to each cause's term to this power. bench/noise_fit.py derives them. */
static const double exponents[SLOWDOWN_CAUSES] = {
    [CAUSE_CORE] = 0.23,
    [CAUSE_CACHE] = 0.19,
    [CAUSE_MEMORY] = 0.56,
    [CAUSE_CLOCK] = 1.0,
};

/* The range. Programs differ in how much the same readings slow them, and runs in other ways. */
#define LEAST_SENSITIVITY 0.5
#define MOST_SENSITIVITY  1.6
#define RUN_NOISE         1.05

/* A run that kept more CPUs busy may have caused the memory traffic and the low clock itself. */
#define SERIAL_CPUS 1.2

/* A clock that recovers by this much when the run ends was lowered by the run, as wide vectors do.
 */
#define CLOCK_RECOVERY 1.05

const char *slowdown_cause_name(enum slowdown_cause cause)
{
    static const char *const names[SLOWDOWN_CAUSES] = {"core", "cache", "memory", "clock"};
    return names[cause];
}

double slowdown_exponent(enum slowdown_cause cause)
{
    return exponents[cause];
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

static double over_quiet(const struct figures *figures, enum slowdown_cause cause,
                         struct quiet_readings *quiet)
{
    double reading = slowdown_reading(figures, cause), *best = &quiet->of[cause];
    if (figures_value(figures, "cmd.cpu_s") >= SHORTEST_REMEMBERED_S && reading > 0 &&
        (*best == 0 || reading < *best))
        *best = fmax(reading, *best * (1 - largest_fall[cause]));
    return *best > 0 ? fmax(reading / *best, 1) : 1;
}

/* A cause that the run may have brought on itself is left out of the estimate, and only widens its
 * range. Otherwise a version that uses more cache, threads or vectors would be excused. */
struct slowdown slowdown_estimate(const struct figures *figures, double after_mhz,
                                  struct quiet_readings *quiet)
{
    double shared = figures_value(figures, "system.core_contention_pct") / 100;
    double evicted = fmax(figures_value(figures, "system.cache_contention_pct") / 100, 0);
    const double seen[SLOWDOWN_CAUSES] = {
        [CAUSE_CORE] = exp(shared),
        [CAUSE_CACHE] = exp(evicted),
        [CAUSE_MEMORY] = over_quiet(figures, CAUSE_MEMORY, quiet),
        [CAUSE_CLOCK] = over_quiet(figures, CAUSE_CLOCK, quiet),
    };
    bool is_parallel =
        figures_value(figures, "cmd.cpu_s") > SERIAL_CPUS * figures_value(figures, "cmd.wall_s");
    bool lowered_clock = after_mhz > CLOCK_RECOVERY * figures_value(figures, "system.clock_mhz");
    const double blamed[SLOWDOWN_CAUSES] = {
        [CAUSE_CORE] = seen[CAUSE_CORE],
        /* Only the core's reading proves that others were there to evict the lines. */
        [CAUSE_CACHE] = exp(evicted * shared),
        [CAUSE_MEMORY] = is_parallel ? 1 : seen[CAUSE_MEMORY],
        [CAUSE_CLOCK] = is_parallel || lowered_clock ? 1 : seen[CAUSE_CLOCK],
    };

    struct slowdown slowdown = {.factor = 1};
    double most = 1;
    for (enum slowdown_cause cause = 0; cause < SLOWDOWN_CAUSES; cause++) {
        slowdown.factors[cause] = pow(blamed[cause], exponents[cause]);
        slowdown.factor *= slowdown.factors[cause];
        most *= pow(seen[cause], exponents[cause]);
    }
    slowdown.low = pow(slowdown.factor, LEAST_SENSITIVITY) / RUN_NOISE;
    slowdown.high = pow(most, MOST_SENSITIVITY) * RUN_NOISE;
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

    struct slowdown slowdown = slowdown_estimate(figures, time_clock_chains(), &after);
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
    double low_pct = 100 * fmax(slowdown.low - 1, 0), high_pct = 100 * (slowdown.high - 1);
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
