#include "base/futex.h"
#include "instructions.h"
#include "region_call.h"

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

/* An interval without progress is not ended, so the watchdog unpacks a team that only spins. */
static void follow_instructions(struct region_call *call, struct instruction_counters *counters)
{
    struct call_monitor *monitor = &call->monitor;
    instructions_progress(counters, call->packing);
    for (unsigned busy = 0; busy < BUSY_PERIODS;) {
        int64_t start_ns = monotonic_ns();
        if (!pause_for(monitor, MIN_INTERVAL))
            return;
        busy = monitor->last_report_ns > start_ns ? busy + 1 : 0;
        double progress = instructions_progress(counters, call->packing);
        if (progress > 0)
            call_note_instructions(call, progress);
    }
    call_measure_by(call, PROGRESS_STEPS);
}

static void *run_monitor(void *context)
{
    struct region_call *call = context;
    const struct shared_table *table = call->interval.region->table;
    struct instruction_counters *counters = NULL;
    while ((call->measure == PROGRESS_INSTRUCTIONS && !call->monitor.is_stopping) ||
           wait_for_silence(&call->monitor)) {
        if (!counters && (table->lacks_pmu || !(counters = instructions_open(call->max_threads))))
            break;
        call_measure_by(call, PROGRESS_INSTRUCTIONS);
        follow_instructions(call, counters);
    }
    instructions_close(counters);
    return NULL;
}

void monitor_start(struct region_call *call)
{
    struct call_monitor *monitor = &call->monitor;
    int error = errno;
    *monitor =
        (struct call_monitor){.last_report_ns = call->start_ns, .lock = PTHREAD_MUTEX_INITIALIZER};
    monitor->is_running = start_internal_thread(&monitor->thread, run_monitor, call);
    errno = error;
}

void monitor_stop(struct region_call *call)
{
    struct call_monitor *monitor = &call->monitor;
    int error = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    monitor->is_stopping = true;
    futex_wake(&monitor->is_stopping);
    pthread_join(monitor->thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    errno = error;
}
