#include "load_run/disturbance_watch.h"

#include "base/clock.h"
#include "measure/competition.h"
#include "measure/disturbances.h"

#include <unistd.h>

/* No probes: their events would count as the load's, and the load itself shifts the clock and
 * contends for memory. */
static const char *const watched_meters[] = {
    "system.busy_s",   "system.steal_s",     "system.*throttles",  "system.memory_stall_pct",
    "cgroup.*periods", "cgroup.throttled_s", SENSOR_ENERGY_METERS, NULL,
};

int disturbance_watch_start(struct disturbance_watch *watch, const struct machine *machine)
{
    *watch = (struct disturbance_watch){0};
    struct source_options sources = {.globs = watched_meters};
    int status = measurement_open(&watch->measurement, machine, &sources, SECOND);
    if (status < 0 || (status = process_tree_open(getpid(), false, &watch->poller.tree)) < 0)
        return status;
    other_processes_update(&watch->poller.others, watch->poller.tree);
    status = connection_start(&watch->measurement.connection);
    watch->start_ns = monotonic_ns();
    watch->start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    return status;
}

int disturbance_watch_stop(struct disturbance_watch *watch, struct run_report *report)
{
    int64_t wall_ns = monotonic_ns() - watch->start_ns;
    int64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - watch->start_cpu_ns;
    connection_stop(&watch->measurement.connection);
    int status = measurement_figures(&watch->measurement, wall_ns, NULL, &report->figures);
    if (status < 0)
        return status;
    figures_add_own(&report->figures, SCOPE(CMD, 0), "cpu_s", "clock", seconds_of(cpu_ns));
    find_disturbances(&watch->measurement, &(struct subject){0}, false, report);
    name_competitors(&watch->poller, report);
    return 0;
}

void disturbance_watch_close(struct disturbance_watch *watch)
{
    process_poller_free(&watch->poller);
    process_tree_close(watch->poller.tree);
    measurement_close(&watch->measurement);
}
