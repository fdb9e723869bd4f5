#include "compare/compare_text.h"

#include "base/text.h"
#include "compare/caveats.h"
#include "compare/verdict.h"
#include "output/notice.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { LABEL_WIDTH = 11, VALUE_WIDTH = 16 };

struct change {
    char text[80];
};

/* Adding 0 turns -0.0 into 0.0. */
static double percent_of(double ratio)
{
    return round(1000 * (ratio - 1)) / 10 + 0.0;
}

/* "+10.2% [+8.9%, +11.4%]" */
static struct change change_of(struct interval ratio)
{
    struct change change = {""};
    if (!isnan(ratio.low))
        text_format(change.text, sizeof change.text, "%+.1f%% [%+.1f%%, %+.1f%%]",
                    percent_of(ratio.value), percent_of(ratio.low), percent_of(ratio.high));
    return change;
}

/* `contrast` may be NULL. */
static void print_rows(FILE *stream, const struct contender *contender,
                       const struct contrast *contrast)
{
    const struct palette *colours = palette_for(stream);
    for (enum aspect aspect = 0; aspect < ASPECTS; aspect++) {
        struct figure median = contender_figure(contender, aspect);
        if (isnan(median.value))
            continue;
        fprintf(stream, "    %-*s%*s", LABEL_WIDTH, aspect_names[aspect].words, VALUE_WIDTH,
                figure_amount(&median).text);
        if (contrast && !isnan(contrast->ratios[aspect].low)) {
            struct interval ratio = contrast->ratios[aspect];
            fprintf(stream, "   %s%s%s", is_real(ratio) ? colours->bold : colours->dim,
                    change_of(ratio).text, colours->reset);
        }
        fputc('\n', stream);
    }
}

static void print_contender(FILE *stream, const struct comparison *comparison, size_t index)
{
    const struct palette *colours = palette_for(stream);
    const struct contender *contender = &comparison->contenders[index];
    size_t disturbed = 0;
    for (size_t run = 0; run < contender->runs; run++)
        disturbed += contender->disturbed[run];

    fprintf(stream, "%s#%zu  ", colours->bold, index + 1);
    print_sanitized(stream, contender->command);
    fprintf(stream, "%s\n    %smedians of %zu runs", colours->reset, colours->dim, contender->runs);
    if (disturbed)
        fprintf(stream, ", %zu of them disturbed", disturbed);

    const struct contrast *contrast = NULL;
    if (comparison->baseline) {
        fputs("; change from the baseline", stream);
        contrast = &contender->to_baseline;
    } else if (index != comparison->leader) {
        fprintf(stream, "; change from #%zu", comparison->leader + 1);
        contrast = &contender->to_leader;
    }
    fprintf(stream, "%s\n", colours->reset);
    print_rows(stream, contender, contrast);
    fputc('\n', stream);
}

/* Takes over the text. */
static void print_sentence(FILE *stream, const char *colour, char *text)
{
    fputs(colour, stream);
    print_wrapped(stream, 0, text);
    fputs(palette_for(stream)->reset, stream);
    free(text);
}

static char *gap_in_words(const struct comparison *comparison, size_t index)
{
    struct interval ratio = comparison->contenders[index].to_leader.ratios[comparison->by];
    const char *what = aspect_names[comparison->by].words;
    size_t leader = comparison->leader + 1, other = index + 1;
    if (isnan(ratio.low))
        return text_new("No difference found between #%zu and #%zu: the runs are too short to "
                        "tell their %s.",
                        leader, other, what);
    if (ratio.low <= 1)
        return text_new("No difference found in %s: #%zu is within %+.1f%% to %+.1f%% of #%zu "
                        "(%d%% confidence).",
                        what, other, percent_of(ratio.low), percent_of(ratio.high), leader,
                        CONFIDENCE_PCT);
    int digits = ratio.low < 1.05 ? 3 : 2;
    return text_new("#%zu %s #%zu, which takes %.*f times the %s (%.*f to %.*f, %d%% confidence).",
                    leader, comparison->by == ASPECT_WALL ? "is faster than" : "beats", other,
                    digits, ratio.value, what, digits, ratio.low, digits, ratio.high,
                    CONFIDENCE_PCT);
}

static char *change_in_words(const struct comparison *comparison, size_t index)
{
    const struct contender *contender = &comparison->contenders[index];
    struct interval ratio = contender->to_baseline.ratios[comparison->by];
    double tolerated = 1 + comparison->tolerance_pct / 100;
    const char *finding = contender->regressed         ? "has regressed"
                          : ratio.high < 1 / tolerated ? "has improved"
                          : ratio.high <= tolerated    ? "has not regressed"
                                                       : "has no proved regression";
    return text_new("#%zu %s: %s %s (%d%% confidence, %g%% tolerance).", index + 1, finding,
                    aspect_names[comparison->by].words, change_of(ratio).text, CONFIDENCE_PCT,
                    comparison->tolerance_pct);
}

/* Where the clock does explain the gap, a warning says so. */
static void clear_the_clock(FILE *stream, const struct comparison *comparison, size_t index)
{
    const struct interval *ratios = comparison->contenders[index].to_leader.ratios;
    struct interval clock = ratios[ASPECT_CLOCK], wall = ratios[ASPECT_WALL];
    if (wall.low > 1 && (1 / clock.low - 1) < CLOCK_WORTH_TELLING * (wall.value - 1))
        print_sentence(stream, "",
                       text_new("Turbo does not explain it: the real clock of #%zu is %s.",
                                index + 1, change_of(clock).text));
}

static void print_verdict(FILE *stream, const struct comparison *comparison)
{
    const struct palette *colours = palette_for(stream);
    for (size_t i = 0; i < comparison->count; i++)
        if (i != comparison->leader)
            print_sentence(stream, comparison->decided ? colours->good : colours->bold,
                           gap_in_words(comparison, i));
    if (comparison->count == 2 && !comparison->baseline)
        clear_the_clock(stream, comparison, 1 - comparison->leader);
    for (size_t i = 0; comparison->baseline && i < comparison->count; i++)
        print_sentence(stream,
                       comparison->contenders[i].regressed ? colours->warning : colours->bold,
                       change_in_words(comparison, i));
}

static void print_notes(FILE *stream, const struct comparison *comparison)
{
    const struct palette *colours = palette_for(stream);
    json_t *caveats = caveats_of(comparison);
    for (size_t i = 0; i < json_array_size(caveats); i++)
        print_warning(stream, 0, json_string_value(json_array_get(caveats, i)));
    json_decref(caveats);

    const struct series *series = comparison->contenders[0].series;
    if (series[ASPECT_CYCLES].record.quality == PRONY_ESTIMATED)
        print_sentence(stream, colours->dim,
                       text_new("~ Nothing counts cycles here: they are CPU time x real clock."));
    if (series[ASPECT_ENERGY].record.quality == PRONY_ESTIMATED)
        print_sentence(stream, colours->dim,
                       text_new("~ Nothing measures energy here: it is modelled on CPU time."));
    else if (*series[ASPECT_ENERGY].record.name)
        print_sentence(stream, colours->dim,
                       text_new("Energy is the whole machine's, during each run."));
}

void comparison_print(FILE *stream, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++)
        print_contender(stream, comparison, i);
    print_verdict(stream, comparison);
    print_notes(stream, comparison);
}
