#include "compare/report.h"

#include "base/text.h"
#include "compare/significance.h"
#include "output/notice.h"
#include "output/table.h"
#include "util/alloc.h"

#include <stdlib.h>

struct change_text {
    char text[80];
};

/* Adding 0 turns -0.0 into 0.0. */
static double percent_of(double ratio)
{
    return round(1000 * (ratio - 1)) / 10 + 0.0;
}

/* "+10.2% [+8.9%, +11.4%]" */
static struct change_text change_of(struct interval ratio)
{
    struct change_text change = {""};
    if (!isnan(ratio.low))
        text_format(change.text, sizeof change.text, "%+.1f%% [%+.1f%%, %+.1f%%]",
                    percent_of(ratio.value), percent_of(ratio.low), percent_of(ratio.high));
    return change;
}

/* `contrast` may be NULL. */
static void print_rows(FILE *stream, const struct candidate *candidate,
                       const struct contrast *contrast)
{
    static const struct table_column columns[] = {{0}, {NULL, ALIGN_RIGHT, 15}, {0}};
    struct text_table table = TABLE(stream, 4, columns);
    for (enum compare_metric metric = 0; metric < COMPARE_METRICS; metric++) {
        struct figure median = candidate_median(candidate, metric);
        if (isnan(median.value))
            continue;
        TABLE_ADD_CELLS(&table, compare_metrics[metric].words, format_figure(&median).text);
        if (contrast)
            table_add_cell(&table, is_significant(contrast->ratios[metric]) ? SGR_BOLD : SGR_DIM,
                           "%s", change_of(contrast->ratios[metric]).text);
        table_end_row(&table);
    }
    table_print(&table);
}

static void print_candidate(FILE *stream, const struct comparison *comparison, size_t index)
{
    const struct candidate *candidate = &comparison->candidates[index];
    size_t disturbed = 0;
    for (size_t run = 0; run < candidate->runs; run++)
        disturbed += candidate->disturbed[run];

    print_styled(stream, SGR_BOLD, "#%zu  %s\n", index + 1, candidate->command);
    print_styled(stream, SGR_DIM, "    medians of %zu runs", candidate->runs);
    if (disturbed)
        print_styled(stream, SGR_DIM, ", %zu of them disturbed", disturbed);

    const struct contrast *contrast = NULL;
    if (comparison->baseline) {
        print_styled(stream, SGR_DIM, "; change from the baseline");
        contrast = &candidate->to_baseline;
    } else if (index != comparison->reference) {
        print_styled(stream, SGR_DIM, "; change from #%zu", comparison->reference + 1);
        contrast = &candidate->to_reference;
    }
    fputc('\n', stream);
    print_rows(stream, candidate, contrast);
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
    if (ratio.low <= 1)
        return text_new("No difference found in %s: #%zu is within %+.1f%% to %+.1f%% of #%zu "
                        "(%d%% confidence).",
                        what, other, percent_of(ratio.low), percent_of(ratio.high), reference,
                        CONFIDENCE_PCT);
    int digits = ratio.low < 1.05 ? 3 : 2;
    return text_new("#%zu %s #%zu, which takes %.*f times the %s (%.*f to %.*f, %d%% confidence).",
                    reference, comparison->by == METRIC_WALL ? "is faster than" : "beats", other,
                    digits, ratio.value, what, digits, ratio.low, digits, ratio.high,
                    CONFIDENCE_PCT);
}

static char *describe_baseline_change(const struct comparison *comparison, size_t index)
{
    const struct candidate *candidate = &comparison->candidates[index];
    struct interval ratio = candidate->to_baseline.ratios[comparison->by];
    double tolerated = 1 + comparison->tolerance_pct / 100;
    const char *finding = candidate->regressed         ? "has regressed"
                          : ratio.high < 1 / tolerated ? "has improved"
                          : ratio.high <= tolerated    ? "has not regressed"
                                                       : "has no significant regression";
    return text_new("#%zu %s: %s %s (%d%% confidence, %g%% tolerance).", index + 1, finding,
                    compare_metrics[comparison->by].words, change_of(ratio).text, CONFIDENCE_PCT,
                    comparison->tolerance_pct);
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
        if (i != comparison->reference)
            print_sentence(stream, comparison->has_winner ? SGR_GOOD : SGR_BOLD,
                           describe_difference(comparison, i));
    if (comparison->count == 2 && !comparison->baseline)
        print_clock_note(stream, comparison, 1 - comparison->reference);
    for (size_t i = 0; comparison->baseline && i < comparison->count; i++)
        print_sentence(stream, comparison->candidates[i].regressed ? SGR_WARNING : SGR_BOLD,
                       describe_baseline_change(comparison, i));
}

static void print_notes(FILE *stream, const struct comparison *comparison)
{
    json_t *warnings = comparison_warnings(comparison);
    print_warnings(stream, 0, warnings);
    json_decref(warnings);

    const struct metric_series *series = comparison->candidates[0].series;
    if (series[METRIC_CYCLES].record.quality == PRONY_ESTIMATED)
        print_wrapped(stream, SGR_DIM,
                      "~ No cycle counter is available: cycles are CPU time x real clock.");
    if (series[METRIC_ENERGY].record.quality == PRONY_ESTIMATED)
        print_wrapped(stream, SGR_DIM,
                      "~ No energy sensor is available: energy is estimated from CPU time.");
    else if (*series[METRIC_ENERGY].record.name)
        print_wrapped(stream, SGR_DIM, "Energy is for the whole machine during each run.");
}

void comparison_print(FILE *stream, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++)
        print_candidate(stream, comparison, i);
    print_conclusion(stream, comparison);
    print_notes(stream, comparison);
}
