#include "measure/run_mean.h"

#include "base/statistics.h"
#include "util/alloc.h"

#include <stdlib.h>

struct figure_stats {
    struct running_stats values, lows, highs;
};

static void add_figure(struct run_mean *mean, const struct figure *figure)
{
    struct figures *figures = &mean->report.figures;
    const struct figure *place = figures_find(figures, figure->record.name);
    if (!place) {
        size_t count = figures->count;
        PUSH(mean->stats, count);
        place = figures_add(figures, &figure->record, figure->value);
    }
    struct figure_stats *stats = &mean->stats[place - figures->items];
    running_stats_add(&stats->values, figure->value);
    running_stats_add(&stats->lows, figure->low);
    running_stats_add(&stats->highs, figure->high);
}

void run_mean_add(struct run_mean *mean, const struct run_report *run)
{
    struct run_report *report = &mean->report;
    report->ending = run->ending;
    if (report->runs > 0 && run->ending.interruption && run->ending.signal)
        return;

    report->runs++;
    for (size_t i = 0; i < run->figures.count; i++)
        add_figure(mean, &run->figures.items[i]);
    for (size_t i = 0; i < run->missing_count; i++)
        run_report_miss(report, run->missing[i].name, run->missing[i].reason,
                        run->missing[i].asked_for);
    for (enum disturbance kind = 0; kind < DISTURBANCES; kind++)
        if (run->warnings[kind] && mean->warned[kind]++ == 0)
            run_report_warn(report, kind, must(strdup(run->warnings[kind])));
}

/* What an early run lacked, a later one may have had. */
static void keep_truly_missing(struct run_report *report)
{
    struct run_report old = {.missing = report->missing, .missing_count = report->missing_count};
    report->missing = NULL;
    report->missing_count = 0;
    for (size_t i = 0; i < old.missing_count; i++)
        run_report_miss(report, old.missing[i].name, old.missing[i].reason,
                        old.missing[i].asked_for);
    run_report_free(&old);
}

struct run_report run_mean_finish(struct run_mean *mean)
{
    struct run_report report = mean->report;
    for (size_t i = 0; i < report.figures.count; i++) {
        struct figure *figure = &report.figures.items[i];
        const struct figure_stats *stats = &mean->stats[i];
        figure->value = is_peak(&figure->record) ? stats->values.max : stats->values.mean;
        figure->low = stats->lows.mean;
        figure->high = stats->highs.mean;
        figure->deviation = running_stats_stddev(&stats->values);
    }
    figures_sort(&report.figures);
    keep_truly_missing(&report);

    for (enum disturbance kind = 0; report.runs > 1 && kind < DISTURBANCES; kind++)
        if (report.warnings[kind])
            run_report_warn(&report, kind,
                            text_new("in %zu of %zu runs, %s", mean->warned[kind], report.runs,
                                     report.warnings[kind]));
    free(mean->stats);
    *mean = (struct run_mean){0};
    return report;
}
