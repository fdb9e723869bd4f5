#include "load_capture/time_bins.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct binned_meter *time_bins_add_meter(struct time_bins *bins, const struct meter_record *record)
{
    struct binned_meter *binned = must(calloc(1, sizeof *binned));
    binned->record = *record;
    binned->last_s = binned->last = NAN;
    return *PUSH(bins->meters, bins->count) = binned;
}

void time_bins_free(struct time_bins *bins)
{
    for (size_t i = 0; i < bins->count; i++)
        free(bins->meters[i]);
    free(bins->meters);
}

static void downsample(double *values)
{
    for (size_t i = 0; i < MAX_BINS; i++)
        values[i] = i < MAX_BINS / 2 ? values[2 * i] + values[2 * i + 1] : 0;
}

static void make_room(struct time_bins *bins, double time_s)
{
    while (time_s >= bins->step_s * (MAX_BINS - 1)) {
        for (size_t i = 0; i < bins->count; i++) {
            downsample(bins->meters[i]->sums);
            downsample(bins->meters[i]->seconds);
        }
        bins->step_s *= 2;
    }
    bins->end_s = fmax(bins->end_s, time_s);
}

void time_bins_spread(struct time_bins *bins, double *values, double from_s, double to_s,
                      double amount)
{
    make_room(bins, to_s);
    double step_s = bins->step_s;
    for (size_t i = (size_t)(from_s / step_s); (double)i * step_s < to_s; i++) {
        double overlap_s = fmin(to_s, (double)(i + 1) * step_s) - fmax(from_s, (double)i * step_s);
        values[i] += amount * overlap_s / (to_s - from_s);
    }
}

void time_bins_add_sample(struct time_bins *bins, struct binned_meter *binned, double time_s,
                          double value)
{
    time_s = fmax(time_s, 0);
    if (!isfinite(value) || !isfinite(time_s))
        return;
    double elapsed_s = time_s - binned->last_s;
    double amount = binned->record.kind == PRONY_COUNTER ? value - binned->last : value * elapsed_s;

    /* A counter that decreased has been reset. */
    if (elapsed_s > 0 && amount >= 0) {
        time_bins_spread(bins, binned->sums, binned->last_s, time_s, amount);
        time_bins_spread(bins, binned->seconds, binned->last_s, time_s, elapsed_s);
    }
    if (elapsed_s != 0 || time_s == 0) {
        binned->last_s = time_s;
        binned->last = value;
    }
}

double binned_meter_rate(const struct binned_meter *binned, size_t first, size_t last)
{
    double sum = 0, seconds = 0;
    for (size_t i = first; binned && i <= last; i++) {
        sum += binned->sums[i];
        seconds += binned->seconds[i];
    }
    return seconds > 0 ? sum / seconds : NAN;
}

struct binned_meter *time_bins_find(const struct time_bins *bins, const char *name)
{
    for (size_t i = 0; i < bins->count; i++)
        if (strcmp(bins->meters[i]->record.name, name) == 0 &&
            !isnan(binned_meter_rate(bins->meters[i], 0, MAX_BINS - 1)))
            return bins->meters[i];
    return NULL;
}
