#include "throttle/governor_thread.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "machine/perf_access.h"
#include "tasks/governor.h"

#define POLL_PERIOD (50 * MILLISECOND)

struct poll_state {
    struct prony_governor *governor;
    unsigned workers;

    /* Values at the last poll. */
    const struct shared_row *row;
    int64_t calls;
    unsigned cuts, undos;
};

static unsigned clamp(unsigned value, unsigned min, unsigned max)
{
    return value < min ? min : value > max ? max : value;
}

/* Returns false when the thread should stop. A wake-up since `wakeups` was read is not lost. */
static bool wait_for_wakeup(struct governor_thread *self, unsigned wakeups, int64_t ns)
{
    struct timespec timeout = timespec_of(ns);
    if (!self->stopping)
        syscall(SYS_futex, &self->table->wakeups, FUTEX_WAIT, wakeups, &timeout, NULL, 0);
    return !self->stopping;
}

/* The region's policy is in another process, so the governor is given a reconstruction of it. */
static struct policy_input query_governor(const struct poll_state *state, int64_t now_ns)
{
    struct policy replica = governor_new_policy(state->governor);
    unsigned max_limit = replica.input.max_workers =
        clamp(state->row->max_limit, 1, state->workers);
    replica.limit = replica.committed = clamp(state->row->limit, 1, max_limit);
    replica.slowdown = state->row->slowdown;
    governor_decide(state->governor, &replica, max_limit, now_ns);
    return replica.input;
}

static void poll_table(struct governor_thread *self, struct poll_state *state)
{
    struct shared_table *table = self->table;
    const struct shared_row *row = &table->rows[table->latest % SHARED_TABLE_ROWS];
    int64_t now_ns = monotonic_ns(), calls = row->counters[COUNTER_CALLS];
    bool in_region = row != state->row || calls != state->calls || row->policy_locked;
    state->row = row;
    state->calls = calls;

    unsigned cuts = table->cuts, undos = table->undos;
    governor_count_changes(state->governor, cuts - state->cuts, undos - state->undos);
    state->cuts = cuts;
    state->undos = undos;

    /* Readings from a serial phase do not apply to the regions, which keep their last input. */
    struct policy_input input = query_governor(state, now_ns);
    if (in_region) {
        table->min_workers = input.min_workers;
        table->pressure = input.pressure;
        self->max_pressure =
            input.pressure > self->max_pressure ? input.pressure : self->max_pressure;
    } else {
        governor_pause(state->governor, now_ns);
    }
    table->pressure_ns = now_ns;
}

/* Asking here spares the command a thread and a system call that it cannot use. */
static bool may_count_instructions(void)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_HARDWARE,
                                         .config = PERF_COUNT_HW_INSTRUCTIONS,
                                         .disabled = true,
                                         .exclude_kernel = true,
                                         .exclude_hv = true};
    int fd = perf_open(&attributes, 0, -1, -1, 0);
    return fd >= 0 && close(fd) == 0;
}

static void *run_governor(void *context)
{
    struct governor_thread *self = context;
    self->table->lacks_pmu = !may_count_instructions();
    for (unsigned wakeups; wakeups = self->table->wakeups, !self->table->claimed;)
        if (!wait_for_wakeup(self, wakeups, SECOND))
            return NULL;

    struct poll_state state = {.workers = (unsigned)machine_allowed_cpus(self->machine)};
    state.workers = clamp(state.workers, 1, MAX_GOVERNED_WORKERS);
    struct prony_governor_options options = {.size = sizeof options, .name = "throttle"};
    if (governor_open_on(self->machine, state.workers, NULL, &options, &state.governor) < 0) {
        text_copy(self->failure, sizeof self->failure, error_text());
        return NULL;
    }
    do
        poll_table(self, &state);
    while (wait_for_wakeup(self, self->table->wakeups, POLL_PERIOD));
    prony_governor_close(state.governor);
    return NULL;
}

int governor_thread_start(struct governor_thread *self, const struct machine *machine,
                          struct shared_table *table)
{
    *self = (struct governor_thread){.machine = machine, .table = table};
    int error = thread_start(&self->thread, 0, run_governor, self);
    return error ? as_failure(error_set_system(error, "cannot start the governor")) : 0;
}

void governor_thread_stop(struct governor_thread *self)
{
    self->stopping = true;
    shared_table_wake(self->table);
    pthread_join(self->thread, NULL);
}
