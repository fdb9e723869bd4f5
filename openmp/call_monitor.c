#include "call_monitor.h"

#include "base/futex.h"
#include "instructions.h"

/* The host takes over again once it has reported steps in this many periods in a row. */
enum { BUSY_PERIODS = 3 };

/* Returns false when the call has ended. */
static bool pause_for(struct call_monitor *monitor, int64_t ns)
{
    int64_t deadline_ns = monotonic_ns() + ns;
    while (!monitor->is_stopping && !futex_wait(&monitor->is_stopping, false, deadline_ns))
        continue;
    return !monitor->is_stopping;
}

static bool wait_for_silence(struct call_monitor *monitor)
{
    for (int64_t ns; (ns = monitor->last_report_ns + LONG_INTERVAL_NS - monotonic_ns()) > 0;)
        if (!pause_for(monitor, ns))
            return false;
    return !monitor->is_stopping;
}

static void measure_by(struct call_monitor *monitor, enum progress_measure measure)
{
    pthread_mutex_lock(&monitor->lock);
    monitor->measure_by(monitor->call, measure);
    pthread_mutex_unlock(&monitor->lock);
}

/* A period without progress is not reported, so the watchdog unpacks a team that only spins. */
static void follow_instructions(struct call_monitor *monitor, struct instruction_counters *counters)
{
    measure_by(monitor, PROGRESS_INSTRUCTIONS);
    instructions_progress(counters, monitor->packing);
    for (unsigned busy = 0; busy < BUSY_PERIODS;) {
        int64_t start_ns = monotonic_ns();
        if (!pause_for(monitor, monitor->period_ns))
            return;
        busy = monitor->last_report_ns > start_ns ? busy + 1 : 0;
        double progress = instructions_progress(counters, monitor->packing);
        pthread_mutex_lock(&monitor->lock);
        if (progress > 0)
            monitor->note_instructions(monitor->call, progress);
        pthread_mutex_unlock(&monitor->lock);
    }
    measure_by(monitor, PROGRESS_STEPS);
}

static void *run_monitor(void *context)
{
    struct call_monitor *monitor = context;
    if (monitor->first_measure == PROGRESS_STEPS && !wait_for_silence(monitor))
        return NULL;
    struct instruction_counters *counters =
        monitor->table->lacks_pmu ? NULL : instructions_open(monitor->max_threads);
    if (!counters)
        return NULL;
    do
        follow_instructions(monitor, counters);
    while (wait_for_silence(monitor));
    instructions_close(counters);
    return NULL;
}

void monitor_start(struct call_monitor *monitor)
{
    int error = errno;
    pthread_mutex_init(&monitor->lock, NULL);
    monitor->is_running = start_internal_thread(&monitor->thread, run_monitor, monitor);
    errno = error;
}

void monitor_stop(struct call_monitor *monitor)
{
    int error = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    monitor->is_stopping = true;
    futex_wake(&monitor->is_stopping);
    pthread_join(monitor->thread, NULL);
    monitor->is_running = false;
    pthread_setcancelstate(cancel_state, NULL);
    errno = error;
}
