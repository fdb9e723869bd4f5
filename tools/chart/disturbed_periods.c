#include "chart/disturbed_periods.h"

#include "base/text.h"
#include "measure/thresholds.h"
#include "util/alloc.h"

#include <math.h>
#include <string.h>

#define WINDOW_S         1.0
#define SHORTEST_S       0.2
#define LEAST_BUSY_CPUS  0.5
#define LEAST_STEAL_CPUS 0.05

static const struct {
    const char *glob, *cause;
} signs[SIGNS] = {
    [SIGN_BUSY] = {"system.busy_pct"},
    [SIGN_CLOCK] = {"system.clock_mhz", "clock"},
    [SIGN_STEAL] = {"system.steal_pct", "steal"},
    [SIGN_QUOTA] = {"cgroup.throttled_periods", "quota"},
    [SIGN_HEAT] = {"*throttles", "heat"},
    [SIGN_SWAP] = {"system.memory_stall_pct", "swap"},
    [SIGN_MEMORY] = {"system.mem_contention_pct", "memory"},
};

enum sign sign_of(const char *meter_name)
{
    for (enum sign sign = SIGN_BUSY; sign < SIGNS && !starts_with(meter_name, "app."); sign++)
        if (matches_globs((const char *[]){signs[sign].glob, NULL}, meter_name))
            return sign;
    return SIGN_NONE;
}

static void remove_stretches(struct disturbances *self, enum sign sign, size_t first, size_t count)
{
    struct stretch *at = &self->stretches[sign][first];
    self->counts[sign] -= count;
    memmove(at, at + count, (self->counts[sign] - first) * sizeof *at);
}

static void join_closest(struct disturbances *self, enum sign sign)
{
    struct stretch *all = self->stretches[sign];
    size_t best = 1;
    for (size_t i = 2; i < self->counts[sign]; i++)
        if (all[i].to_s - all[i - 1].from_s < all[best].to_s - all[best - 1].from_s)
            best = i;
    all[best - 1].to_s = all[best].to_s;
    remove_stretches(self, sign, best, 1);
}

static void mark(struct disturbances *self, enum sign sign)
{
    const struct evidence *evidence = &self->evidence[sign];
    struct stretch *all = self->stretches[sign];
    size_t *count = &self->counts[sign];
    if (*count > 0 && evidence->from_s <= all[*count - 1].to_s) {
        all[*count - 1].to_s = evidence->to_s;
        return;
    }
    if (*count == MAX_STRETCHES)
        join_closest(self, sign);
    all[(*count)++] = (struct stretch){evidence->from_s, evidence->to_s};
}

void disturbances_judge(struct disturbances *self, size_t cpu_count)
{
    double mean[SIGNS], cpus_per_pct = fmax((double)cpu_count, 1) / 100;
    for (enum sign sign = SIGN_BUSY; sign < SIGNS; sign++) {
        const struct evidence *evidence = &self->evidence[sign];
        bool is_event = sign == SIGN_QUOTA || sign == SIGN_HEAT;
        bool tells =
            evidence->count && (is_event || evidence->to_s - evidence->from_s >= SHORTEST_S);
        mean[sign] = tells ? evidence->sum / (double)evidence->count : NAN;
    }

    /* An idle CPU's clock wanders, and costs nobody anything. */
    bool working = mean[SIGN_BUSY] * cpus_per_pct >= LEAST_BUSY_CPUS;
    if (working)
        self->highest_mhz = fmax(self->highest_mhz, mean[SIGN_CLOCK]);
    double wanted_pct = mean[SIGN_STEAL] + (isnan(mean[SIGN_BUSY]) ? 100 : mean[SIGN_BUSY]);
    const bool disturbed[SIGNS] = {
        [SIGN_CLOCK] = working && mean[SIGN_CLOCK] < (1 - CLOCK_SHIFT_SHARE) * self->highest_mhz,
        [SIGN_STEAL] = mean[SIGN_STEAL] * cpus_per_pct >= LEAST_STEAL_CPUS &&
                       mean[SIGN_STEAL] >= STEAL_SHARE * wanted_pct,
        [SIGN_QUOTA] = mean[SIGN_QUOTA] > 0,
        [SIGN_HEAT] = mean[SIGN_HEAT] > 0,
        [SIGN_SWAP] = mean[SIGN_SWAP] >= STALL_PCT,
        [SIGN_MEMORY] = mean[SIGN_MEMORY] >= CONTENDED_PCT,
    };
    for (enum sign sign = SIGN_CLOCK; sign < SIGNS; sign++)
        if (disturbed[sign])
            mark(self, sign);
    memset(self->evidence, 0, sizeof self->evidence);
    self->gathering = false;
}

void disturbances_note(struct disturbances *self, enum sign sign, double from_s, double to_s,
                       double level, size_t cpu_count)
{
    if (self->gathering && to_s >= self->since_s + WINDOW_S)
        disturbances_judge(self, cpu_count);
    if (!self->gathering)
        self->since_s = to_s;
    self->gathering = true;

    struct evidence *evidence = &self->evidence[sign];
    if (evidence->count++ == 0)
        evidence->from_s = from_s;
    evidence->to_s = to_s;
    evidence->sum += level;
}

void disturbances_forget_before(struct disturbances *self, double time_s)
{
    for (enum sign sign = SIGN_CLOCK; sign < SIGNS; sign++) {
        while (self->counts[sign] > 0 && self->stretches[sign][0].to_s <= time_s)
            remove_stretches(self, sign, 0, 1);
        self->stretches[sign][0].from_s = fmax(self->stretches[sign][0].from_s, time_s);
    }
}

json_t *disturbances_to_json(const struct disturbances *self)
{
    json_t *array = must(json_array());
    for (enum sign sign = SIGN_CLOCK; sign < SIGNS; sign++) {
        const struct stretch *all = self->stretches[sign];
        for (size_t i = 0; i < self->counts[sign]; i++)
            json_array_append_new(array, json_pack("{ss so so}", "cause", signs[sign].cause,
                                                   "from_s", json_quantity(all[i].from_s), "to_s",
                                                   json_quantity(all[i].to_s)));
    }
    return array;
}
