#include "tasks/pressure.h"

#include <math.h>

/* Lower bounds on the full-scale values, per core. Without them, a light load would be its own
 * maximum and so count as high. */
#define MIN_WATTS_PER_CORE    2.0
#define MIN_REQUESTS_PER_CORE 4.0

/* A process that only reads adds little latency, even when it takes much of the bandwidth. */
#define HOG_SLOWDOWN_PCT 5.0

enum band_level { LOW, MIDDLE, HIGH };

struct threshold_band {
    double low, high;
};

static const struct threshold_band power_band = {0.4, 0.6}, concurrency_band = {0.25, 0.75},
                                   busy_band = {0.25, 0.6}, contention_pct_band = {10, 30};

static enum band_level level_of(double value, struct threshold_band band)
{
    return value >= band.high ? HIGH : value > band.low ? MIDDLE : LOW;
}

struct package_scale package_scale_of(unsigned cores, double rated_w)
{
    return (struct package_scale){
        .power_w = rated_w > 0 ? rated_w : MIN_WATTS_PER_CORE * cores,
        .concurrency = MIN_REQUESTS_PER_CORE * cores,
        .power_is_rated = rated_w > 0,
    };
}

enum pressure_level pressure_of(const struct package_meters *meters, struct package_scale *scale)
{
    if (meters->unknown)
        return PRESSURE_UNKNOWN;
    if (!scale->power_is_rated)
        scale->power_w = fmax(scale->power_w, meters->power_w);
    scale->concurrency = fmax(scale->concurrency, meters->concurrency);

    bool probed = isnan(meters->concurrency);
    enum band_level activity = isnan(meters->power_w)
                                   ? level_of(meters->busy_share, busy_band)
                                   : level_of(meters->power_w / scale->power_w, power_band);
    enum band_level memory =
        probed ? level_of(meters->contention_pct, contention_pct_band)
               : level_of(meters->concurrency / scale->concurrency, concurrency_band);
    if (probed && meters->neighbour_pct >= HOG_SLOWDOWN_PCT)
        memory = HIGH;

    if (activity == HIGH && memory == HIGH)
        return PRESSURE_HIGH;
    if (activity == HIGH && probed)
        return PRESSURE_POSSIBLE;
    return activity == LOW && memory == LOW ? PRESSURE_LOW : PRESSURE_MIXED;
}
