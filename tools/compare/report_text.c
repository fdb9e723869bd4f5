#include "compare/report.h"

#include "base/text.h"
#include "compare/significance.h"
#include "compare/summary.h"
#include "output/notice.h"
#include "util/alloc.h"

#include <stdlib.h>

/* "+10.2% (+8.9% to +11.4%)" */
static struct value_text change_of(struct interval ratio)
{
    struct value_text change;
    text_format(change.text, sizeof change.text, "%s (%s)", format_change(ratio.value).text,
                format_change_interval(ratio).text);
    return change;
}

static void print_commands(FILE *stream, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++) {
        const struct candidate *candidate = &comparison->candidates[i];
        size_t disturbed = 0;
        for (size_t run = 0; run < candidate->runs; run++)
            disturbed += candidate->disturbed[run];

        print_styled(stream, SGR_BOLD, "#%-*zu  %s", comparison->count < 10 ? 1 : 2, i + 1,
                     candidate_label(candidate));
        if (disturbed)
            print_styled(stream, SGR_DIM, "  (%zu disturbed)", disturbed);
        fputc('\n', stream);
    }
}

static void print_caption(FILE *stream, const struct comparison *comparison)
{
    print_styled(stream, SGR_DIM, "\nmedians of %zu runs", comparison->candidates[0].runs);
    if (comparison->baseline)
        print_styled(stream, SGR_DIM, "; change from the baseline");
    else if (comparison->count > 1)
        print_styled(stream, SGR_DIM, "; change from #%zu",
                     comparison->against_first ? 1 : comparison->reference + 1);
    fputc('\n', stream);
}

/* Takes ownership of the text. */
static void print_sentence(FILE *stream, const char *style, char *text)
{
    print_wrapped(stream, style, text);
    free(text);
}

static char *describe_difference(const struct comparison *comparison, size_t index)
{
    struct interval ratio = comparison->candidates[index].to_reference.ratios[comparison->by];
    const char *what = compare_metrics[comparison->by].words;
    size_t reference = comparison->reference + 1, other = index + 1;
    if (isnan(ratio.low))
        return text_new("No difference found between #%zu and #%zu: the runs are too short to "
                        "measure their %s.",
                        reference, other, what);
    if (!is_informative(ratio) && ratio.low <= 1)
        return text_new(
            "No difference found in %s: %zu runs are too few to compare #%zu with #%zu.", what,
            comparison->candidates[index].runs, other, reference);
    if (ratio.low <= 1)
        return text_new("No difference found in %s: #%zu is within %s of #%zu (%d%% confidence).",
                        what, other, format_change_interval(ratio).text, reference, CONFIDENCE_PCT);

    const char *verb = comparison->by == METRIC_WALL ? "is faster than" : "beats";
    int digits = ratio.low < 1.05 ? 3 : 2;
    if (!is_informative(ratio))
        return text_new("#%zu %s #%zu, which takes at least %.*f times the %s (%d%% confidence).",
                        reference, verb, other, digits, ratio.low, what, CONFIDENCE_PCT);
    return text_new("#%zu %s #%zu, which takes %.*f times the %s (%.*f to %.*f, %d%% confidence).",
                    reference, verb, other, digits, ratio.value, what, digits, ratio.low, digits,
                    ratio.high, CONFIDENCE_PCT);
}

static char *describe_regression_test(const struct comparison *comparison, size_t index)
{
    const struct candidate *candidate = &comparison->candidates[index];
    struct interval ratio = reported_contrast(comparison, index)->ratios[comparison->by];
    double tolerated = tolerated_ratio(comparison);
    const char *finding = candidate->regressed         ? "has regressed"
                          : ratio.high < 1 / tolerated ? "has improved"
                          : ratio.high <= tolerated    ? "has not regressed"
                                                       : "has no significant regression";
    return text_new("#%zu %s: %s %s, with a tolerance of %g%%.", index + 1, finding,
                    compare_metrics[comparison->by].words, change_of(ratio).text,
                    comparison->tolerance_pct);
}

static void print_machine_note(FILE *stream, const struct comparison *comparison, size_t index)
{
    const struct contrast *contrast = &comparison->candidates[index].to_baseline;
    double slowdown_pct = 100 * expm1(contrast->machine_shift);
    if (fabs(slowdown_pct) >= 1)
        print_sentence(stream, NULL,
                       text_new("Its raw CPU time changed by %s, on a machine that made it about "
                                "%.0f%% %s than for the baseline.",
                                format_change(contrast->ratios[METRIC_CPU].value).text,
                                fabs(slowdown_pct), slowdown_pct > 0 ? "slower" : "faster"));
}

/* If the clock does explain the difference, a warning says so instead. */
static void print_clock_note(FILE *stream, const struct comparison *comparison, size_t index)
{
    const struct interval *ratios = comparison->candidates[index].to_reference.ratios;
    struct interval clock = ratios[METRIC_CLOCK], wall = ratios[METRIC_WALL];
    if (wall.low > 1 && (1 / clock.low - 1) < MIN_REPORTED_CLOCK_SHARE * (wall.value - 1))
        print_sentence(stream, NULL,
                       text_new("Turbo does not explain it: the real clock of #%zu is %s.",
                                index + 1, change_of(clock).text));
}

static void print_conclusion(FILE *stream, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++)
        if (i != comparison->reference && !comparison->against_first)
            print_sentence(stream, comparison->has_winner ? SGR_GOOD : SGR_BOLD,
                           describe_difference(comparison, i));
    if (comparison->count == 2 && !comparison_is_gate(comparison))
        print_clock_note(stream, comparison, 1 - comparison->reference);
    for (size_t i = comparison->against_first;
         comparison_is_gate(comparison) && i < comparison->count; i++) {
        print_sentence(stream, comparison->candidates[i].regressed ? SGR_WARNING : SGR_BOLD,
                       describe_regression_test(comparison, i));
        if (comparison->by == METRIC_ADJUSTED)
            print_machine_note(stream, comparison, i);
    }
}

static void print_notes(FILE *stream, const struct comparison *comparison)
{
    json_t *warnings = comparison_warnings(comparison);
    print_warnings(stream, 0, warnings);
    json_decref(warnings);

    const struct metric_series *series = comparison->candidates[0].series;
    if (comparison->by == METRIC_ADJUSTED)
        print_wrapped(stream, SGR_DIM,
                      "~ Adjusted time is CPU time, corrected for the contention and clock that "
                      "the probes read.");
    if (comparison->by == METRIC_CYCLES && series[METRIC_CYCLES].record.quality == PRONY_ESTIMATED)
        print_wrapped(stream, SGR_DIM,
                      "~ No cycle counter is available: cycles are CPU time x real clock.");
    bool is_modelled = series[METRIC_ENERGY].record.quality == PRONY_ESTIMATED;
    if (comparison->by == METRIC_ENERGY && is_modelled)
        print_wrapped(stream, SGR_DIM,
                      "~ No energy sensor is available: energy is estimated from CPU time.");
    else if (*series[METRIC_ENERGY].record.name && !is_modelled)
        print_wrapped(stream, SGR_DIM, "Energy is for the whole machine during each run.");
}

void comparison_print(FILE *stream, const struct comparison *comparison)
{
    print_commands(stream, comparison);
    print_caption(stream, comparison);
    summary_print(stream, comparison);
    if (comparison->count > 1 || comparison->baseline)
        fputc('\n', stream);
    print_conclusion(stream, comparison);
    print_notes(stream, comparison);
}
