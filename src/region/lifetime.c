#include "region/lifetime.h"

#include "base/clock.h"
#include "base/sized_options.h"
#include "machine/counters.h"
#include "prony/region.h"
#include "region/edges.h"
#include "region/handover.h"

#include <stdlib.h>

_Thread_local struct tenant *this_tenant;

/* Its lock is taken before the ledger's. */
static struct {
    pthread_mutex_t lock;
    int cancel_state; /* of the thread that holds the lock */
    pthread_key_t tenant_key;
    bool hooked;

    int64_t interval_ns; /* 0 until the settings are fixed */
    struct event_list events;
    bool counted[MAX_REGION_EVENTS];

    struct monitor *monitor;
    struct monitor *parents; /* its threads did not survive the fork, so it cannot be closed */
    bool held;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Its holder reads files and sleeps, and if it were cancelled there nobody could ever unlock. */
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

static void close_counters(struct tenant *tenant)
{
    counters_close(tenant->counters);
    tenant->counters = NULL;
}

/* The samplers' threads would keep alive a process whose own have all exited. */
static void on_thread_exit(void *tenant)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    leave_all_regions(tenant);
    this_tenant = NULL;
    lock_state();
    close_counters(tenant);
    pthread_mutex_lock(&ledger.lock);
    ledger_vacate(tenant);
    bool was_last = ledger.tenant_count == 0;
    pthread_mutex_unlock(&ledger.lock);
    if (was_last && state.monitor && !state.held)
        monitor_stop(state.monitor);
    unlock_state();
}

static void lock_all(void)
{
    lock_state();
    pthread_mutex_lock(&ledger.lock);
}

void books_close(void)
{
    pthread_mutex_unlock(&ledger.lock);
    unlock_state();
}

/* Starts nothing, since most children go on to exec. The next edge will. */
static void in_child(void)
{
    for (struct tenant *tenant = ledger.tenants; tenant; tenant = tenant->next)
        close_counters(tenant);
    ledger_restart(pthread_getspecific(state.tenant_key));
    state.parents = state.monitor ? state.monitor : state.parents;
    state.monitor = NULL;
    state.held = false;
    this_tenant = NULL;
    books_close();
}

/* Not on first use: another thread could fork while that use holds the lock. */
__attribute__((constructor)) static void set_hooks(void)
{
    state.hooked = pthread_key_create(&state.tenant_key, on_thread_exit) == 0 &&
                   pthread_atfork(lock_all, books_close, in_child) == 0 &&
                   atexit(hand_over_regions) == 0;
}

static int open_counters(const struct event_list *events, struct counters **counters)
{
    return counters_open(events->events, events->count,
                         (struct counter_target){.subject = COUNT_SELF}, counters);
}

/* Edges stay cheap unless the user asks for more. */
static bool counting_is_quick(const struct event_list *events)
{
    struct counters *counters = NULL;
    bool quick = open_counters(events, &counters) == 0 && counters_are_mapped(counters);
    counters_close(counters);
    return quick;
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

/* A slip in the environment costs the counters, and not the regions. */
static int choose_events(const char *names, const struct machine *machine)
{
    for (size_t i = 0; i < MAX_REGION_EVENTS; i++)
        state.counted[i] = true;
    if (names)
        return list_events(names, machine);

    if (!(names = secure_getenv("PRONY_REGION_EVENTS"))) {
        if (list_events("cycles,instructions", machine) == 0 && !counting_is_quick(&state.events))
            event_list_free(&state.events);
    } else if (list_events(names, machine) < 0) {
        error_set("PRONY_REGION_EVENTS: %s", error_text());
        note_mistake();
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
    state.interval_ns = interval_ns;
    state.monitor = monitor;
    return 0;
}

static int start(struct prony_region_options options)
{
    int status = state.monitor ? 0 : open_monitor(options);
    return status < 0 ? status : monitor_start(state.monitor);
}

static void start_counting(struct tenant *tenant)
{
    if (state.events.count == 0 || tenant->counters)
        return;
    open_counters(&state.events, &tenant->counters);
    for (size_t i = 0; i < state.events.count; i++)
        state.counted[i] &= tenant->counters && counters_counts(tenant->counters)[i].status == 0;
    tenant->event_count = state.events.count;
}

static int join(struct prony_region_options options)
{
    int status = start(options);
    if (status < 0)
        return status;

    pthread_mutex_lock(&ledger.lock);
    struct tenant *tenant = pthread_getspecific(state.tenant_key);
    tenant = tenant ? tenant : ledger_admit();
    pthread_mutex_unlock(&ledger.lock);
    if (!tenant || pthread_setspecific(state.tenant_key, tenant) != 0)
        return fail_no_memory();
    start_counting(tenant);
    this_tenant = tenant;
    return 0;
}

int lifetime_join(void)
{
    lock_state();
    int status = join((struct prony_region_options){.interval_ns = USUAL_REGION_INTERVAL});
    unlock_state();
    return status;
}

int lifetime_hold(int64_t interval_ns)
{
    lock_state();
    int status = start((struct prony_region_options){.interval_ns = interval_ns});
    state.held |= status == 0;
    unlock_state();
    return status;
}

int prony_region_setup(const struct prony_region_options *given)
{
    struct prony_region_options options;
    int status = sized_options_copy(&options, sizeof options, given);
    if (status < 0)
        return status;
    options.interval_ns = options.interval_ns ? options.interval_ns : USUAL_REGION_INTERVAL;
    if (options.interval_ns < SHORTEST_REGION_INTERVAL ||
        options.interval_ns > LONGEST_REGION_INTERVAL)
        return fail(-ERANGE, "the interval must be between 1 ms and 1 s");

    lock_state();
    status = state.interval_ns ? fail(-EBUSY, "regions are already being measured") : join(options);
    unlock_state();
    return status;
}

struct books books_open(void)
{
    lock_state();
    if (state.monitor)
        monitor_catch_up(state.monitor);
    pthread_mutex_lock(&ledger.lock);
    return (struct books){state.monitor, &state.events, state.counted};
}
