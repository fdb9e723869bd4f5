#include "chart/disturbed_periods.h"

#include "base/text.h"
#include "measure/thresholds.h"
#include "util/alloc.h"

#include <math.h>
#include <string.h>

#define WINDOW_S       1.0
#define MIN_WINDOW_S   0.2
#define MIN_BUSY_CPUS  0.5
#define MIN_STEAL_CPUS 0.05

static const struct {
    const char *glob, *cause;
} indicators[INDICATOR_COUNT] = {
    [INDICATOR_BUSY] = {"system.busy_pct"},
    [INDICATOR_CLOCK] = {"system.clock_mhz", "clock"},
    [INDICATOR_STEAL] = {"system.steal_pct", "steal"},
    [INDICATOR_QUOTA] = {"cgroup.throttled_periods", "quota"},
    [INDICATOR_HEAT] = {"*throttles", "heat"},
    [INDICATOR_SWAP] = {"system.memory_stall_pct", "swap"},
    [INDICATOR_MEMORY] = {"system.mem_contention_pct", "memory"},
    [INDICATOR_NEIGHBOUR] = {"system.mem_neighbour_pct", "hog"},
    [INDICATOR_CORE] = {"system.core_contention_pct", "core"},
};

enum indicator indicator_of(const char *meter_name)
{
    for (enum indicator indicator = INDICATOR_BUSY;
         indicator < INDICATOR_COUNT && !starts_with(meter_name, "app."); indicator++)
        if (matches_globs((const char *[]){indicators[indicator].glob, NULL}, meter_name))
            return indicator;
    return INDICATOR_NONE;
}

static void remove_periods(struct disturbed_periods *self, enum indicator indicator, size_t first,
                           size_t count)
{
    struct disturbed_period *at = &self->periods[indicator][first];
    self->counts[indicator] -= count;
    memmove(at, at + count, (self->counts[indicator] - first) * sizeof *at);
}

static void merge_closest(struct disturbed_periods *self, enum indicator indicator)
{
    struct disturbed_period *all = self->periods[indicator];
    size_t best = 1;
    for (size_t i = 2; i < self->counts[indicator]; i++)
        if (all[i].to_s - all[i - 1].from_s < all[best].to_s - all[best - 1].from_s)
            best = i;
    all[best - 1].to_s = all[best].to_s;
    remove_periods(self, indicator, best, 1);
}

static void mark_disturbed(struct disturbed_periods *self, enum indicator indicator)
{
    const struct indicator_sum *pending = &self->pending[indicator];
    struct disturbed_period *all = self->periods[indicator];
    size_t *count = &self->counts[indicator];
    if (*count > 0 && pending->from_s <= all[*count - 1].to_s) {
        all[*count - 1].to_s = pending->to_s;
        return;
    }
    if (*count == MAX_PERIODS)
        merge_closest(self, indicator);
    all[(*count)++] = (struct disturbed_period){pending->from_s, pending->to_s};
}

void disturbances_evaluate(struct disturbed_periods *self, size_t cpu_count)
{
    double mean[INDICATOR_COUNT], cpus_per_pct = fmax((double)cpu_count, 1) / 100;
    for (enum indicator indicator = INDICATOR_BUSY; indicator < INDICATOR_COUNT; indicator++) {
        const struct indicator_sum *pending = &self->pending[indicator];
        bool is_event = indicator == INDICATOR_QUOTA || indicator == INDICATOR_HEAT;
        bool has_data =
            pending->count && (is_event || pending->to_s - pending->from_s >= MIN_WINDOW_S);
        mean[indicator] = has_data ? pending->sum / (double)pending->count : NAN;
    }

    /* An idle CPU's clock varies, which slows nothing down. */
    bool is_busy = mean[INDICATOR_BUSY] * cpus_per_pct >= MIN_BUSY_CPUS;
    if (is_busy)
        self->highest_mhz = fmax(self->highest_mhz, mean[INDICATOR_CLOCK]);
    double wanted_pct =
        mean[INDICATOR_STEAL] + (isnan(mean[INDICATOR_BUSY]) ? 100 : mean[INDICATOR_BUSY]);
    const bool disturbed[INDICATOR_COUNT] = {
        [INDICATOR_CLOCK] =
            is_busy && mean[INDICATOR_CLOCK] < (1 - CLOCK_SHIFT_SHARE) * self->highest_mhz,
        [INDICATOR_STEAL] = mean[INDICATOR_STEAL] * cpus_per_pct >= MIN_STEAL_CPUS &&
                            mean[INDICATOR_STEAL] >= STEAL_SHARE * wanted_pct,
        [INDICATOR_QUOTA] = mean[INDICATOR_QUOTA] > 0,
        [INDICATOR_HEAT] = mean[INDICATOR_HEAT] > 0,
        [INDICATOR_SWAP] = mean[INDICATOR_SWAP] >= STALL_PCT,
        [INDICATOR_MEMORY] = mean[INDICATOR_MEMORY] >= CONTENDED_PCT,
        [INDICATOR_NEIGHBOUR] = mean[INDICATOR_NEIGHBOUR] >= SLOWDOWN_PCT,
        [INDICATOR_CORE] = is_busy && mean[INDICATOR_CORE] >= SHARED_CORE_PCT,
    };
    for (enum indicator indicator = INDICATOR_CLOCK; indicator < INDICATOR_COUNT; indicator++)
        if (disturbed[indicator])
            mark_disturbed(self, indicator);
    memset(self->pending, 0, sizeof self->pending);
    self->has_pending = false;
}

void disturbances_add(struct disturbed_periods *self, enum indicator indicator, double from_s,
                      double to_s, double level, size_t cpu_count)
{
    if (self->has_pending && to_s >= self->since_s + WINDOW_S)
        disturbances_evaluate(self, cpu_count);
    if (!self->has_pending)
        self->since_s = to_s;
    self->has_pending = true;

    struct indicator_sum *pending = &self->pending[indicator];
    if (pending->count++ == 0)
        pending->from_s = from_s;
    pending->to_s = to_s;
    pending->sum += level;
}

void disturbances_forget_before(struct disturbed_periods *self, double time_s)
{
    for (enum indicator indicator = INDICATOR_CLOCK; indicator < INDICATOR_COUNT; indicator++) {
        while (self->counts[indicator] > 0 && self->periods[indicator][0].to_s <= time_s)
            remove_periods(self, indicator, 0, 1);
        self->periods[indicator][0].from_s = fmax(self->periods[indicator][0].from_s, time_s);
    }
}

json_t *disturbances_to_json(const struct disturbed_periods *self)
{
    json_t *array = must(json_array());
    for (enum indicator indicator = INDICATOR_CLOCK; indicator < INDICATOR_COUNT; indicator++) {
        const struct disturbed_period *all = self->periods[indicator];
        for (size_t i = 0; i < self->counts[indicator]; i++)
            json_array_append_new(
                array, json_pack("{ss so so}", "cause", indicators[indicator].cause, "from_s",
                                 json_quantity(all[i].from_s), "to_s", json_quantity(all[i].to_s)));
    }
    return array;
}
