#include "measure/set_id.h"

#include "base/clock.h"
#include "machine/process_tree.h"
#include "process/executable.h"

#include <stdlib.h>

/* The task clock also misses the work of ending each process, so only a gross shortfall counts. */
#define LEAST_CLOCK_SHARE 0.4
#define CLOCK_SLACK_S     0.01

#define REASON                                                                                     \
    "the kernel stops perf's counters when a process runs a set-user-ID or set-group-ID program, " \
    "such as sudo (run prony itself under sudo instead)"

static bool changes_ids(const char *name)
{
    char *path = executable_find(name);
    bool changes = path && executable_gains_privilege(path);
    free(path);
    return changes;
}

/* NAN without one that ran from the start: a clock that is attached late can miss a child. */
static double task_clock_s(const struct subject *subject, const struct figures *figures)
{
    if (!subject->request.attach_late && process_tree_clock_status(subject->tree) == 0)
        return seconds_of((int64_t)process_tree_clock_ns(subject->tree));
    return figures_value(figures, "cmd.task_clock_ns") / (double)SECOND;
}

/* A set-ID descendant can come and go between two scans, and then shows only by its CPU time. */
static bool ran_set_id(const struct subject *subject, const struct figures *figures)
{
    if (process_tree_activity(subject->tree).saw_set_id)
        return true;
    double least_s = LEAST_CLOCK_SHARE * figures_value(figures, "cmd.cpu_s") - CLOCK_SLACK_S;
    return subject_usage(subject) &&
           (changes_ids(subject->request.argv[0]) || task_clock_s(subject, figures) < least_s);
}

/* The CPU time is perf's only where that is more than getrusage's. */
static bool is_perf_count(const struct figure *figure)
{
    return strcmp(figure->record.source, "perf") == 0 &&
           strcmp(figure->record.name, "cmd.cpu_s") != 0;
}

void drop_counts_cut_by_set_id(const struct subject *subject, struct run_report *report)
{
    struct figures *figures = &report->figures;
    bool has_counts = false;
    for (size_t i = 0; i < figures->count; i++)
        has_counts |= is_perf_count(&figures->items[i]);
    if (!has_counts || !subject->tree || subject->request.cgroup || !ran_set_id(subject, figures))
        return;

    for (size_t i = 0; i < figures->count;) {
        struct figure figure = figures->items[i];
        if (!is_perf_count(&figure)) {
            i++;
            continue;
        }
        memmove(&figures->items[i], &figures->items[i + 1], (--figures->count - i) * sizeof figure);
        run_report_miss(report, figure.record.name, REASON, true);
    }
}
