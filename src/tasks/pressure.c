#include "tasks/pressure.h"

#include <math.h>

/* The least that a fully loaded package draws and queues, for each core. Without these a light
 * load would be its own maximum, and so count as high. */
#define LEAST_WATTS_PER_CORE    2.0
#define LEAST_REQUESTS_PER_CORE 4.0

enum level { LOW, MIDDLE, HIGH };

struct band {
    double low, high;
};

static const struct band power_band = {0.4, 0.6}, concurrency_band = {0.25, 0.75},
                         busy_band = {0.25, 0.6}, contention_pct_band = {10, 30};

static enum level level_of(double value, struct band band)
{
    return value >= band.high ? HIGH : value > band.low ? MIDDLE : LOW;
}

struct package_scale package_scale_of(unsigned cores, double rated_w)
{
    return (struct package_scale){
        .power_w = rated_w > 0 ? rated_w : LEAST_WATTS_PER_CORE * cores,
        .concurrency = LEAST_REQUESTS_PER_CORE * cores,
        .power_is_rated = rated_w > 0,
    };
}

enum pressure pressure_of(const struct package_meters *meters, struct package_scale *scale)
{
    if (meters->unknown)
        return PRESSURE_UNKNOWN;
    if (!scale->power_is_rated)
        scale->power_w = fmax(scale->power_w, meters->power_w);
    scale->concurrency = fmax(scale->concurrency, meters->concurrency);

    bool probed = isnan(meters->concurrency);
    enum level activity = isnan(meters->power_w)
                              ? level_of(meters->busy_share, busy_band)
                              : level_of(meters->power_w / scale->power_w, power_band);
    enum level memory = probed
                            ? level_of(meters->contention_pct, contention_pct_band)
                            : level_of(meters->concurrency / scale->concurrency, concurrency_band);

    if (activity == HIGH && memory == HIGH)
        return PRESSURE_HIGH;
    if (activity == HIGH && probed)
        return PRESSURE_POSSIBLE;
    return activity == LOW && memory == LOW ? PRESSURE_LOW : PRESSURE_MIXED;
}
