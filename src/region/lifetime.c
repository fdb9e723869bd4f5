#include "region/lifetime.h"

#include "base/sized_options.h"
#include "machine/counters.h"
#include "prony/region.h"
#include "region/edges.h"
#include "region/sink.h"
#include "region/spans.h"

#include <stdlib.h>

_Thread_local struct thread_state *this_thread;

/* Lock order: this lock, then the accounting's. */
static struct {
    pthread_mutex_t lock;
    int cancel_state; /* of the thread that holds the lock */
    pthread_key_t thread_key;
    bool hooked;

    int64_t interval_ns; /* 0 until the settings are fixed */
    struct event_list events;
    bool counted[MAX_REGION_EVENTS];

    struct monitor *monitor;
    struct monitor
        *inherited_monitor; /* its threads were lost in the fork, so it cannot be closed */
    bool keep_running;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Disables cancellation: the holder reads files and sleeps, which are cancellation points. */
static void lock_state(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&state.lock);
    state.cancel_state = cancel_state;
}

static void unlock_state(void)
{
    int cancel_state = state.cancel_state;
    pthread_mutex_unlock(&state.lock);
    pthread_setcancelstate(cancel_state, NULL);
}

static void close_counters(struct thread_state *thread)
{
    counters_close(thread->counters);
    thread->counters = NULL;
}

/* The last thread stops the monitor, whose threads would otherwise keep the process alive. */
static void on_thread_exit(void *argument)
{
    struct thread_state *thread = argument;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    while (thread->innermost != &thread->root)
        thread_leave(thread);
    this_thread = NULL;
    lock_state();
    close_counters(thread);
    pthread_mutex_lock(&accounting.lock);
    accounting_detach_thread(thread);
    bool was_last = accounting.thread_count == 0;
    pthread_mutex_unlock(&accounting.lock);
    if (was_last && state.monitor && !state.keep_running)
        monitor_stop(state.monitor);
    unlock_state();
}

static void lock_all(void)
{
    lock_state();
    pthread_mutex_lock(&accounting.lock);
}

void regions_unlock(void)
{
    pthread_mutex_unlock(&accounting.lock);
    unlock_state();
}

/* Starts nothing, since most children call exec. The next begin or end call restarts the monitor.
 */
static void after_fork_in_child(void)
{
    for (struct thread_state *thread = accounting.threads; thread; thread = thread->next)
        close_counters(thread);
    interval_reset();
    spans_reset();
    accounting_reset(pthread_getspecific(state.thread_key));
    state.inherited_monitor = state.monitor ? state.monitor : state.inherited_monitor;
    state.monitor = NULL;
    state.keep_running = false;
    this_thread = NULL;
    regions_unlock();
}

/* Not on first use: another thread could fork while that use holds the lock. */
__attribute__((constructor)) static void install_hooks(void)
{
    interval_reset();
    state.hooked = pthread_key_create(&state.thread_key, on_thread_exit) == 0 &&
                   pthread_atfork(lock_all, regions_unlock, after_fork_in_child) == 0;
}

static int open_counters(const struct event_list *events, struct counters **counters)
{
    return counters_open(events->events, events->count,
                         (struct counter_target){.subject = COUNT_SELF}, counters);
}

/* The default events are counted only if reading them needs no system call. */
static bool counters_are_cheap(const struct event_list *events)
{
    struct counters *counters = NULL;
    bool cheap = open_counters(events, &counters) == 0 && counters_are_mapped(counters);
    counters_close(counters);
    return cheap;
}

static int list_events(const char *names, const struct machine *machine)
{
    int status = *names ? event_list_add(&state.events, names, machine) : 0;
    if (status == 0 && state.events.count > MAX_REGION_EVENTS)
        status = fail(-E2BIG, "a region counts at most %d events", MAX_REGION_EVENTS);
    if (status < 0)
        event_list_free(&state.events);
    return status;
}

/* An invalid PRONY_REGION_EVENTS disables the counters, but regions are still measured. */
static int choose_events(const char *names, const struct machine *machine)
{
    for (size_t i = 0; i < MAX_REGION_EVENTS; i++)
        state.counted[i] = true;
    if (names)
        return list_events(names, machine);

    if (!(names = secure_getenv("PRONY_REGION_EVENTS"))) {
        if (list_events("cycles,instructions", machine) == 0 && !counters_are_cheap(&state.events))
            event_list_free(&state.events);
    } else if (list_events(names, machine) < 0) {
        error_set("PRONY_REGION_EVENTS: %s", error_text());
        record_misuse();
    }
    return 0;
}

/* A forked child keeps its parent's settings. */
static int open_monitor(struct prony_region_options options)
{
    struct monitor *monitor;
    int64_t interval_ns = state.interval_ns ? state.interval_ns : options.interval_ns;
    int status = state.hooked ? monitor_open(interval_ns, &monitor) : fail_no_memory();
    if (status < 0)
        return status;
    if (!state.interval_ns && (status = choose_events(options.events, &monitor->machine)) < 0) {
        monitor_close(monitor);
        return status;
    }
    const char *nesting = secure_getenv("PRONY_REGION_NESTING");
    if (!state.interval_ns)
        accounting.nests_threads = !nesting || strcmp(nesting, "0") != 0;
    state.interval_ns = interval_ns;
    state.monitor = monitor;
    sink_send_start();
    pthread_mutex_lock(&accounting.lock);
    spans_open();
    pthread_mutex_unlock(&accounting.lock);
    return 0;
}

static int start(struct prony_region_options options)
{
    int status = state.monitor ? 0 : open_monitor(options);
    return status < 0 ? status : monitor_start(state.monitor);
}

static void start_counting(struct thread_state *thread)
{
    if (state.events.count == 0 || thread->counters)
        return;
    open_counters(&state.events, &thread->counters);
    for (size_t i = 0; i < state.events.count; i++)
        state.counted[i] &= thread->counters && counters_counts(thread->counters)[i].status == 0;
    thread->event_count = state.events.count;
}

static int attach_thread(struct prony_region_options options)
{
    int status = start(options);
    if (status < 0)
        return status;

    struct thread_label label = {0};
    if (is_in_openmp_team() && omp_get_thread_num() > 0)
        label = (struct thread_label){(uint32_t)omp_get_thread_num(), .is_openmp = true};
    pthread_mutex_lock(&accounting.lock);
    struct thread_state *thread = pthread_getspecific(state.thread_key);
    thread = thread ? thread : accounting_attach_thread(label);
    pthread_mutex_unlock(&accounting.lock);
    if (!thread || pthread_setspecific(state.thread_key, thread) != 0)
        return fail_no_memory();
    start_counting(thread);
    this_thread = thread;
    return 0;
}

int lifetime_attach_thread(void)
{
    lock_state();
    int status =
        attach_thread((struct prony_region_options){.interval_ns = DEFAULT_REGION_INTERVAL});
    unlock_state();
    return status;
}

int lifetime_keep_running(int64_t interval_ns)
{
    lock_state();
    int status = start((struct prony_region_options){.interval_ns = interval_ns});
    state.keep_running |= status == 0;
    unlock_state();
    return status;
}

int prony_region_setup(const struct prony_region_options *given)
{
    struct prony_region_options options;
    int status = sized_options_copy(&options, sizeof options, given);
    if (status < 0)
        return status;
    options.interval_ns = options.interval_ns ? options.interval_ns : DEFAULT_REGION_INTERVAL;
    if (options.interval_ns < MIN_REGION_INTERVAL || options.interval_ns > MAX_REGION_INTERVAL)
        return fail(-ERANGE, "the interval must be between 1 ms and 1 s");

    lock_state();
    status = state.interval_ns ? fail(-EBUSY, "regions are already being measured")
                               : attach_thread(options);
    unlock_state();
    return status;
}

struct region_context regions_lock(void)
{
    lock_state();
    if (state.monitor)
        monitor_flush(state.monitor);
    pthread_mutex_lock(&accounting.lock);
    if (state.monitor && state.monitor->running)
        monitor_catch_up(state.monitor);
    else
        interval_close(monotonic_ns(), SEARCH_ALWAYS);
    return (struct region_context){state.monitor, &state.events, state.counted};
}
