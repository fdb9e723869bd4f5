#include "compare/report.h"

#include "compare/significance.h"
#include "output/json.h"
#include "util/alloc.h"

#include <stdlib.h>

#define FULL_CLOCK_SHARE 0.8

static void add_clock(json_t *list, size_t index, const struct contrast *contrast,
                      const char *other)
{
    if (contrast->clock_share < MIN_REPORTED_CLOCK_SHARE)
        return;
    double clock = contrast->ratios[METRIC_CLOCK].value;
    char *part = contrast->clock_share >= FULL_CLOCK_SHARE
                     ? must(strdup(""))
                     : text_new("about %.0f%% of ", 100 * contrast->clock_share);
    json_append_text(
        list,
        text_new("#%zu ran at a %.1f%% %s clock than %s, which explains %sthe gap in time; "
                 "--by cycles compares the work alone",
                 index + 1, 100 * fabs(clock - 1), clock < 1 ? "lower" : "higher", other, part));
    free(part);
}

static void add_obstacle(json_t *list, size_t index, const struct contrast *contrast)
{
    static const char *const reasons[] = {
        [OBSTACLE_NO_READINGS] = "too few runs have probe readings",
        [OBSTACLE_PROCESSOR] = "readings from different processors are not comparable",
        [OBSTACLE_PARALLELISM] = "the two keep different numbers of CPUs busy, which may itself "
                                 "cause contention",
        [OBSTACLE_IMBALANCE] = "the probes read differently under the two commands, which may be "
                               "their own doing",
    };
    if (contrast && contrast->obstacle != OBSTACLE_NONE)
        json_append_text(list, text_new("the change in #%zu is that of the raw CPU time, since %s",
                                        index + 1, reasons[contrast->obstacle]));
}

static void add_disturbances(json_t *list, size_t index, const struct candidate *candidate)
{
    for (enum disturbance kind = 0; kind < DISTURBANCES; kind++)
        if (candidate->warnings[kind].runs)
            json_append_text(list, text_new("#%zu: in %zu of %zu runs, %s", index + 1,
                                            candidate->warnings[kind].runs, candidate->runs,
                                            candidate->warnings[kind].first));
}

static void add_failures(json_t *list, size_t index, const struct candidate *candidate)
{
    size_t failures = 0;
    int first = 0;
    for (size_t run = 0; run < candidate->runs; run++) {
        failures += candidate->exit_codes[run] != 0;
        first = first ? first : candidate->exit_codes[run];
    }
    if (failures)
        json_append_text(list, text_new("#%zu failed in %zu of %zu runs, first with exit status %d",
                                        index + 1, failures, candidate->runs, first));
}

static void add_changes(json_t *list, const struct comparison *now, const struct comparison *then)
{
    if (strcmp(now->processor, then->processor) != 0 || now->cpus != then->cpus)
        json_append_text(
            list, text_new("the baseline is from another kind of machine: %zu CPUs, %s", then->cpus,
                           *then->processor ? then->processor : "of an unknown model"));
    if (now->shell && !then->shell)
        json_append_text(
            list, text_new("these times include a shell's start, and the baseline's do not"));
    if (!now->shell && then->shell)
        json_append_text(
            list, text_new("the baseline's times include a shell's start, and these do not"));
}

json_t *comparison_warnings(const struct comparison *comparison)
{
    json_t *list = must(json_array());
    char *reference = text_new("#%zu", comparison->reference + 1);
    for (size_t i = 0; i < comparison->count; i++) {
        add_clock(list, i, &comparison->candidates[i].to_reference, reference);
        add_clock(list, i, &comparison->candidates[i].to_baseline, "the baseline");
        if (comparison->by == METRIC_ADJUSTED)
            add_obstacle(list, i, reported_contrast(comparison, i));
    }
    free(reference);
    if (comparison->baseline)
        add_changes(list, comparison, comparison->baseline);
    for (size_t i = 0; i < comparison->count; i++) {
        add_failures(list, i, &comparison->candidates[i]);
        add_disturbances(list, i, &comparison->candidates[i]);
    }
    return list;
}
