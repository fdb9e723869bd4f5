#include "compare/comparison.h"

#include "base/statistics.h"
#include "base/text.h"
#include "util/alloc.h"

#include <stdlib.h>

/* An outlier passes the median by both: about five standard deviations, and a real amount. */
#define OUTLIER_DEVIATIONS 7.5 /* median absolute ones */
#define OUTLIER_SHARE      0.1
enum { FEWEST_FOR_OUTLIERS = 5 };

const struct aspect_names aspect_names[ASPECTS] = {
    [ASPECT_WALL] = {"wall", "wall time", {"cmd.wall_s"}},
    [ASPECT_CPU] = {"cpu", "CPU time", {"cmd.cpu_s"}},
    [ASPECT_CYCLES] = {"cycles", "cycles", {"cmd.cycles"}},
    [ASPECT_ENERGY] = {"energy",
                       "energy",
                       {"system.energy_j", "system.platform_energy_j",
                        "cmd.wall_energy_estimate_j"}},
    [ASPECT_CLOCK] = {"clock", "real clock", {"cmd.clock_mhz", "system.clock_mhz"}},
};

struct contender *comparison_add(struct comparison *comparison, const char *command, size_t room)
{
    struct contender *contender = PUSH(comparison->contenders, comparison->count);
    contender->command = must(strdup(command));
    contender->disturbed = must(calloc(room, sizeof *contender->disturbed));
    for (struct series *series = contender->series; series < contender->series + ASPECTS;
         series++) {
        series->values = must(calloc(room, sizeof *series->values));
        for (size_t run = 0; run < room; run++)
            series->values[run] = NAN;
    }
    return contender;
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++) {
        struct contender *contender = &comparison->contenders[i];
        for (enum aspect aspect = 0; aspect < ASPECTS; aspect++)
            free(contender->series[aspect].values);
        for (enum disturbance kind = 0; kind < DISTURBANCES; kind++)
            free(contender->warnings[kind].first);
        free(contender->disturbed);
        free(contender->command);
    }
    free(comparison->contenders);
    *comparison = (struct comparison){0};
}

/* The first meter to appear stands for the aspect from then on: no series mixes two. */
static double take_value(struct series *series, enum aspect aspect, const struct figures *figures)
{
    for (const char *const *name = aspect_names[aspect].meters; *name && !*series->record.name;
         name++) {
        const struct figure *figure = figures_find(figures, *name);
        if (figure)
            series->record = figure->record;
        if (figure && figure->value > 0 && !isnan(figure->low)) {
            series->record.low = figure->low / figure->value;
            series->record.high = figure->high / figure->value;
        }
    }
    return figures_value(figures, series->record.name);
}

static void estimate_cycles(struct contender *contender, size_t run)
{
    struct series *cycles = &contender->series[ASPECT_CYCLES];
    double estimate = round(contender->series[ASPECT_CPU].values[run] * 1e6 *
                            contender->series[ASPECT_CLOCK].values[run]);
    if (!*cycles->record.name && !isnan(estimate)) {
        meter_record_init(&cycles->record, SCOPE(CMD, 0), "cycles");
        cycles->record.quality = PRONY_ESTIMATED;
        text_copy(cycles->record.source, sizeof cycles->record.source, "time-and-clock");
        text_copy(cycles->record.note, sizeof cycles->record.note, "CPU time x real clock");
    }
    if (cycles->record.quality == PRONY_ESTIMATED)
        cycles->values[run] = estimate;
}

void contender_record(struct contender *contender, const struct run_report *report)
{
    size_t run = contender->runs++;
    for (enum aspect aspect = 0; aspect < ASPECTS; aspect++)
        contender->series[aspect].values[run] =
            take_value(&contender->series[aspect], aspect, &report->figures);
    estimate_cycles(contender, run);

    for (enum disturbance kind = 0; kind < DISTURBANCES; kind++) {
        if (!report->warnings[kind])
            continue;
        contender->disturbed[run] = true;
        if (contender->warnings[kind].runs++ == 0)
            contender->warnings[kind].first = must(strdup(report->warnings[kind]));
    }
}

void contender_mark_outliers(struct contender *contender)
{
    if (contender->runs < FEWEST_FOR_OUTLIERS)
        return;
    const double *times = contender->series[ASPECT_WALL].values;
    double median = median_of(times, contender->runs);
    double *offsets = must(calloc(contender->runs, sizeof *offsets));
    for (size_t run = 0; run < contender->runs; run++)
        offsets[run] = fabs(times[run] - median);
    double limit = median + fmax(OUTLIER_DEVIATIONS * median_of(offsets, contender->runs),
                                 OUTLIER_SHARE * median);
    free(offsets);

    for (size_t run = 0; run < contender->runs; run++)
        contender->disturbed[run] |= times[run] > limit;
}

struct figure contender_figure(const struct contender *contender, enum aspect aspect)
{
    const struct series *series = &contender->series[aspect];
    struct running_stats tally = {0};
    for (size_t run = 0; run < contender->runs; run++)
        if (!isnan(series->values[run]))
            running_stats_add(&tally, series->values[run]);
    return (struct figure){
        .record = series->record,
        .value = median_of(series->values, contender->runs),
        .deviation = running_stats_stddev(&tally),
    };
}
