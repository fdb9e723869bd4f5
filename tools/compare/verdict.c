#include "compare/verdict.h"

#include "util/alloc.h"

#include <stdlib.h>

#define RISK       (1 - CONFIDENCE_PCT / 100.0)
#define EARLY_RISK (RISK / 10)

/* A meter that is 0 or unknown in more runs than this is too coarse or patchy to compare. */
#define MAX_UNUSABLE_SHARE 0.2

static const size_t early_looks[] = {15, 30, 60, 120};

/* Noise and drift multiply times, so all the statistics are of logarithms. */
static double *logarithms(const struct contender *contender, enum aspect aspect)
{
    double *logs = must(calloc(contender->runs + 1, sizeof *logs));
    size_t unusable = 0;
    for (size_t run = 0; run < contender->runs; run++) {
        logs[run] = log(contender->series[aspect].values[run]);
        unusable += !isfinite(logs[run]);
    }
    if ((double)unusable > MAX_UNUSABLE_SHARE * (double)contender->runs)
        for (size_t run = 0; run < contender->runs; run++)
            logs[run] = NAN;
    return logs;
}

static struct interval shift_in_rounds(const double *from, double *to, size_t rounds, double risk)
{
    size_t pairs = 0;
    for (size_t run = 0; run < rounds; run++)
        if (isfinite(to[run] - from[run]))
            to[pairs++] = to[run] - from[run];
    return paired_shift(to, pairs, risk);
}

struct pairing {
    const struct contender *from, *to;
    bool interleaved;
    double risk;
};

static struct interval ratio_of(struct pairing pair, enum aspect aspect)
{
    const struct meter_record *one = &pair.from->series[aspect].record;
    const struct meter_record *other = &pair.to->series[aspect].record;
    if (strcmp(one->name, other->name) != 0 || one->quality != other->quality)
        return (struct interval){NAN, NAN, NAN};

    double *from = logarithms(pair.from, aspect), *to = logarithms(pair.to, aspect);
    struct interval shift = pair.interleaved
                                ? shift_in_rounds(from, to, pair.to->runs, pair.risk)
                                : series_shift(from, pair.from->runs, to, pair.to->runs, pair.risk);
    free(from);
    free(to);
    return (struct interval){exp(shift.value), exp(shift.low), exp(shift.high)};
}

static struct contrast contrast_of(struct pairing pair, enum aspect by)
{
    struct contrast contrast = {0};
    for (enum aspect aspect = 0; aspect < ASPECTS; aspect++)
        contrast.ratios[aspect] = ratio_of(pair, aspect);

    enum aspect timed = by == ASPECT_CPU ? ASPECT_CPU : ASPECT_WALL;
    struct interval time = contrast.ratios[timed], clock = contrast.ratios[ASPECT_CLOCK];
    if (is_real(time) && is_real(clock)) {
        /* The clock stretches only the time that is spent computing. */
        double computing = fmin(1, contender_figure(pair.to, ASPECT_CPU).value /
                                       contender_figure(pair.to, timed).value);
        contrast.clock_share = fmin(1, fmax(0, -computing * log(clock.value) / log(time.value)));
    }
    return contrast;
}

/* The data choose the leader, so every pair is a chance to be wrong, not only those with it. */
static struct pairing with_leader(const struct comparison *comparison, size_t index, double risk)
{
    size_t pairs = comparison->count * (comparison->count - 1) / 2;
    return (struct pairing){
        .from = &comparison->contenders[comparison->leader],
        .to = &comparison->contenders[index],
        .interleaved = true,
        .risk = risk / (double)pairs,
    };
}

static void find_leader(struct comparison *comparison, double risk)
{
    comparison->leader = 0;
    for (size_t i = 1; i < comparison->count; i++)
        if (ratio_of(with_leader(comparison, i, risk), comparison->by).value < 1)
            comparison->leader = i;
}

bool verdict_is_clear(struct comparison *comparison, struct risk_account *account)
{
    bool due = false;
    for (size_t i = 0; i < LENGTH(early_looks); i++)
        due |= comparison->contenders[0].runs == early_looks[i];
    if (!due || comparison->count < 2)
        return false;

    account->spent += EARLY_RISK;
    find_leader(comparison, EARLY_RISK);
    for (size_t i = 0; i < comparison->count; i++) {
        if (i == comparison->leader)
            continue;
        /* Stopping as soon as a gap is proved would overstate it. Half of it must be. */
        struct interval ratio = ratio_of(with_leader(comparison, i, EARLY_RISK), comparison->by);
        if (!(ratio.low > 1 && ratio.low >= sqrt(ratio.value)))
            return false;
    }
    account->of_last_look = EARLY_RISK;
    return true;
}

void verdict_reach(struct comparison *comparison, const struct risk_account *account)
{
    double risk = account->of_last_look > 0 ? account->of_last_look : RISK - account->spent;
    find_leader(comparison, risk);
    comparison->decided = comparison->count > 1;
    for (size_t i = 0; i < comparison->count; i++) {
        struct contrast *contrast = &comparison->contenders[i].to_leader;
        if (i != comparison->leader) {
            *contrast = contrast_of(with_leader(comparison, i, risk), comparison->by);
            comparison->decided &= contrast->ratios[comparison->by].low > 1;
        }
    }
}

const struct contender *verdict_counterpart(const struct comparison *comparison,
                                            const struct contender *contender)
{
    const struct comparison *baseline = comparison->baseline;
    for (size_t i = 0; i < baseline->count; i++)
        if (strcmp(baseline->contenders[i].command, contender->command) == 0)
            return &baseline->contenders[i];
    return baseline->count == 1 && comparison->count == 1 ? baseline->contenders : NULL;
}

bool verdict_against_baseline(struct comparison *comparison)
{
    bool any = false;
    for (size_t i = 0; i < comparison->count; i++) {
        struct contender *now = &comparison->contenders[i];
        struct pairing pair = {.from = verdict_counterpart(comparison, now),
                               .to = now,
                               .risk = RISK / (double)comparison->count};
        if (!pair.from)
            continue;
        now->to_baseline = contrast_of(pair, comparison->by);
        now->regressed =
            now->to_baseline.ratios[comparison->by].low > 1 + comparison->tolerance_pct / 100;
        any |= now->regressed;
    }
    return any;
}
