#include "compare/significance.h"

#include "base/error.h"
#include "compare/adjustment.h"
#include "util/alloc.h"

#include <stdlib.h>

#define ALPHA         (1 - CONFIDENCE_PCT / 100.0)
#define INTERIM_ALPHA (ALPHA / 10)

/* Interleaved runs decide whether the adjusted test or the raw one applies, so the two share alpha.
 */
#define FALLBACK_SHARE 0.2

/* A meter that is 0 or unknown in more runs than this is too coarse or patchy to compare. */
#define MAX_UNUSABLE_SHARE 0.2

static const size_t interim_looks[] = {15, 30, 60, 120};

/* Noise and drift multiply times, so all the statistics are of logarithms. */
static double *logarithms(const struct candidate *candidate, enum compare_metric metric)
{
    double *logs = must(calloc(candidate->runs + 1, sizeof *logs));
    size_t unusable = 0;
    for (size_t run = 0; run < candidate->runs; run++) {
        logs[run] = log(candidate->series[metric].values[run]);
        unusable += !isfinite(logs[run]);
    }
    if ((double)unusable > MAX_UNUSABLE_SHARE * (double)candidate->runs)
        for (size_t run = 0; run < candidate->runs; run++)
            logs[run] = NAN;
    return logs;
}

static struct interval shift_in_rounds(const double *from, double *to, size_t rounds, double alpha)
{
    size_t pairs = 0;
    for (size_t run = 0; run < rounds; run++)
        if (isfinite(to[run] - from[run]))
            to[pairs++] = to[run] - from[run];
    return paired_shift(to, pairs, alpha);
}

/* `from` and `to` are logarithms, and may be overwritten. */
static struct interval ratio_of_logs(struct candidate_pair pair, double *from, double *to,
                                     double common_error)
{
    struct interval shift =
        pair.interleaved
            ? shift_in_rounds(from, to, pair.to->runs, pair.alpha)
            : series_shift(from, pair.from->runs, to, pair.to->runs, common_error, pair.alpha);
    return (struct interval){exp(shift.value), exp(shift.low), exp(shift.high)};
}

static struct interval raw_ratio(struct candidate_pair pair, enum compare_metric metric)
{
    const struct meter_record *one = &pair.from->series[metric].record;
    const struct meter_record *other = &pair.to->series[metric].record;
    if (strcmp(one->name, other->name) != 0 || one->quality != other->quality)
        return (struct interval){NAN, NAN, NAN};

    double *from = logarithms(pair.from, metric), *to = logarithms(pair.to, metric);
    struct interval ratio = ratio_of_logs(pair, from, to, 0);
    free(from);
    free(to);
    return ratio;
}

static void add_adjusted_ratio(struct candidate_pair pair, struct contrast *contrast)
{
    struct adjustment adjustment = adjust_pair(&pair);
    if (adjustment.obstacle == OBSTACLE_IMBALANCE)
        pair.alpha *= FALLBACK_SHARE;
    else if (adjustment.obstacle == OBSTACLE_NONE && pair.interleaved)
        pair.alpha *= 1 - FALLBACK_SHARE;

    struct interval *ratio = &contrast->ratios[METRIC_ADJUSTED];
    if (adjustment.obstacle == OBSTACLE_NONE)
        *ratio = ratio_of_logs(pair, adjustment.from, adjustment.to, adjustment.shift_error);
    else if (adjustment.obstacle == OBSTACLE_NO_READINGS)
        *ratio = (struct interval){NAN, NAN, NAN};
    else
        *ratio = raw_ratio(pair, METRIC_CPU);
    contrast->machine_shift = adjustment.shift;
    contrast->obstacle = adjustment.obstacle;
    adjustment_free(&adjustment);
}

static struct interval ratio_of(struct candidate_pair pair, enum compare_metric metric)
{
    if (metric != METRIC_ADJUSTED)
        return raw_ratio(pair, metric);
    struct contrast contrast;
    add_adjusted_ratio(pair, &contrast);
    return contrast.ratios[metric];
}

static struct contrast contrast_of(struct candidate_pair pair, enum compare_metric by)
{
    struct contrast contrast = {0};
    for (enum compare_metric metric = 0; metric < COMPARE_METRICS; metric++)
        if (metric != METRIC_ADJUSTED)
            contrast.ratios[metric] = raw_ratio(pair, metric);
    add_adjusted_ratio(pair, &contrast);

    enum compare_metric timed =
        by == METRIC_CPU || by == METRIC_ADJUSTED ? METRIC_CPU : METRIC_WALL;
    struct interval time = contrast.ratios[timed], clock = contrast.ratios[METRIC_CLOCK];
    if (is_significant(time) && is_significant(clock)) {
        /* The clock speed affects only the time that is spent on a CPU. */
        double computing = fmin(1, candidate_median(pair.to, METRIC_CPU).value /
                                       candidate_median(pair.to, timed).value);
        contrast.clock_share = fmin(1, fmax(0, -computing * log(clock.value) / log(time.value)));
    }
    return contrast;
}

/* The reference is chosen from the data, so the correction must cover every pair of commands. */
static struct candidate_pair pair_with_reference(const struct comparison *comparison, size_t index,
                                                 double alpha)
{
    size_t pairs = comparison->count * (comparison->count - 1) / 2;
    return (struct candidate_pair){
        .from = &comparison->candidates[comparison->reference],
        .to = &comparison->candidates[index],
        .interleaved = true,
        .alpha = alpha / (double)pairs,
    };
}

static void find_reference(struct comparison *comparison, double alpha)
{
    comparison->reference = 0;
    for (size_t i = 1; i < comparison->count; i++)
        if (ratio_of(pair_with_reference(comparison, i, alpha), comparison->by).value < 1)
            comparison->reference = i;
}

static struct candidate_pair pair_with_first(const struct comparison *comparison, size_t index,
                                             double alpha)
{
    return (struct candidate_pair){
        .from = &comparison->candidates[0],
        .to = &comparison->candidates[index],
        .interleaved = true,
        .alpha = alpha / (double)(comparison->count - 1),
    };
}

double tolerated_ratio(const struct comparison *comparison)
{
    return 1 + comparison->tolerance_pct / 100;
}

static bool is_winner_clear(struct comparison *comparison)
{
    find_reference(comparison, INTERIM_ALPHA);
    for (size_t i = 0; i < comparison->count; i++) {
        if (i == comparison->reference)
            continue;
        /* Stopping at the first significant difference would overstate it, so half of it must be
         * significant. */
        struct interval ratio =
            ratio_of(pair_with_reference(comparison, i, INTERIM_ALPHA), comparison->by);
        if (!(ratio.low > 1 && ratio.low >= sqrt(ratio.value)))
            return false;
    }
    return true;
}

static bool is_gate_decided(const struct comparison *comparison)
{
    for (size_t i = 1; i < comparison->count; i++) {
        struct interval ratio =
            ratio_of(pair_with_first(comparison, i, INTERIM_ALPHA), comparison->by);
        if (!(ratio.low > tolerated_ratio(comparison) || ratio.high <= tolerated_ratio(comparison)))
            return false;
    }
    return true;
}

bool comparison_can_stop_early(struct comparison *comparison, struct alpha_budget *budget)
{
    bool due = false;
    for (size_t i = 0; i < LENGTH(interim_looks); i++)
        due |= comparison->candidates[0].runs == interim_looks[i];
    if (!due || comparison->count < 2)
        return false;

    budget->spent += INTERIM_ALPHA;
    if (!(comparison->against_first ? is_gate_decided(comparison) : is_winner_clear(comparison)))
        return false;
    budget->of_last_look = INTERIM_ALPHA;
    return true;
}

void comparison_conclude(struct comparison *comparison, const struct alpha_budget *budget)
{
    double alpha = budget->of_last_look > 0 ? budget->of_last_look : ALPHA - budget->spent;
    enum compare_metric by = comparison->by;
    find_reference(comparison, alpha);
    comparison->has_winner = comparison->count > 1;
    for (size_t i = 0; i < comparison->count; i++) {
        struct candidate *candidate = &comparison->candidates[i];
        if (i != comparison->reference) {
            candidate->to_reference = contrast_of(pair_with_reference(comparison, i, alpha), by);
            comparison->has_winner &= candidate->to_reference.ratios[by].low > 1;
        }
        if (i > 0 && comparison->against_first) {
            candidate->to_first = contrast_of(pair_with_first(comparison, i, alpha), by);
            candidate->regressed = candidate->to_first.ratios[by].low > tolerated_ratio(comparison);
        }
        const struct contrast *contrast =
            comparison->baseline ? NULL : reported_contrast(comparison, i);
        candidate_adjust(candidate, contrast ? contrast->machine_shift : 0);
    }
}

/* Two commands with different names differ, if only in their setup. */
static int likeness(const struct candidate *one, const struct candidate *other)
{
    if (one->name && other->name)
        return same_text(one->name, other->name) ? 2 : 0;
    return same_text(one->command, other->command);
}

/* Returns the command in the baseline with the same name, else with the same text; or NULL. Two
 * single commands always match. */
static const struct candidate *baseline_candidate(const struct comparison *comparison,
                                                  const struct candidate *candidate)
{
    const struct comparison *baseline = comparison->baseline;
    /* Among equally good matches, prefer the one in the same position. */
    const struct candidate *match = NULL;
    int best = baseline->count == 1 && comparison->count == 1 ? -1 : 0;
    for (size_t i = 0; i < baseline->count; i++) {
        int score = 2 * likeness(&baseline->candidates[i], candidate);
        score += score && i == (size_t)(candidate - comparison->candidates);
        if (score > best) {
            best = score;
            match = &baseline->candidates[i];
        }
    }
    return match;
}

void comparison_test_baseline(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++) {
        struct candidate *now = &comparison->candidates[i];
        struct candidate_pair pair = {
            .from = baseline_candidate(comparison, now),
            .to = now,
            .processors_differ =
                strcmp(comparison->processor, comparison->baseline->processor) != 0,
            .alpha = ALPHA / (double)comparison->count};
        if (!pair.from)
            continue;
        now->to_baseline = contrast_of(pair, comparison->by);
        candidate_adjust(now, now->to_baseline.machine_shift);
        now->regressed = now->to_baseline.ratios[comparison->by].low > tolerated_ratio(comparison);
    }
}

bool comparison_has_regression(const struct comparison *comparison)
{
    bool any = false;
    for (size_t i = 0; i < comparison->count; i++)
        any |= comparison->candidates[i].regressed;
    return any;
}

int baseline_check_commands(const struct comparison *comparison, const char *path)
{
    for (size_t i = 0; i < comparison->count; i++) {
        const struct candidate *now = &comparison->candidates[i];
        const struct candidate *then = baseline_candidate(comparison, now);
        if (!then)
            return fail(-ENOENT, "%s has no runs of '%.150s'; its first command is '%.150s'", path,
                        candidate_label(now), candidate_label(comparison->baseline->candidates));
        if (comparison->by == METRIC_ADJUSTED && !can_adjust(then))
            return fail(
                -ENODATA,
                "%s has no probe readings, which --by adjusted needs: Prony 1.0 saved none, "
                "and runs of a few milliseconds have none; save it again, or use --by cpu",
                path);
        if (!*then->series[comparison->by].record.name)
            return fail(-ENODATA, "%s has no measurements of the %s", path,
                        compare_metrics[comparison->by].words);
    }
    return 0;
}

int baseline_check_result(const struct comparison *comparison, const char *path)
{
    const char *what = compare_metrics[comparison->by].words;
    for (size_t i = 0; i < comparison->count; i++) {
        const struct contrast *contrast = reported_contrast(comparison, i);
        if (!contrast || !isnan(contrast->ratios[comparison->by].low))
            continue;
        if (!comparison->baseline)
            return fail(-ENODATA, "cannot compare the %s of #%zu with #1: too many runs read 0",
                        what, i + 1);
        return fail(-ENODATA,
                    "cannot compare the %s with %s: it was measured another way there, or too "
                    "many runs read 0",
                    what, path);
    }
    return 0;
}
