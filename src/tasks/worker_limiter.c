#include "tasks/worker_limiter.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "tasks/governor.h"
#include "tasks/sleep.h"

#include <stdlib.h>

#define TICK (10 * MILLISECOND)

/* A loop is measured by whole calls, unless a call runs for longer than this. */
#define LONG_LOOP (50 * MILLISECOND)

/* Fewer tasks than this give no reliable rate. If that persists, the policy is reset, so that
 * workers do not stay parked without measurement. */
enum { MIN_TASKS_PER_WORKER = 32 };
#define MAX_UNMEASURED_TIME (100 * MILLISECOND)

enum { POLICY_SLOTS = 256, MAX_PROBES = 8 };

struct policy_entry {
    uintptr_t code;
    struct policy policy;
};

struct work_counters {
    int64_t time_ns;
    uint64_t spawned, iterations;
};

struct worker_limiter {
    struct prony_tasks *pool;
    struct prony_governor *governor;
    pthread_mutex_t lock;
    unsigned user_limit, limit; /* the user's limit, and the one in force */
    bool running;
    int64_t counted_ns, parked_ns;

    uintptr_t root;
    struct policy_entry *entry; /* NULL in a serial phase */
    bool in_loop;
    struct work_counters since;
    struct policy_entry entries[POLICY_SLOTS];

    pthread_t timer_thread;
    pthread_cond_t change;
    bool timer_started, timer_idle, closing;
};

static void count_parked_time(struct worker_limiter *self, int64_t now_ns)
{
    if (self->running)
        self->parked_ns += (now_ns - self->counted_ns) * (self->pool->worker_count - self->limit);
    self->counted_ns = now_ns;
}

static void apply_limit(struct worker_limiter *self, int64_t now_ns)
{
    count_parked_time(self, now_ns);
    self->limit = self->entry ? governor_decide(self->governor, &self->entry->policy,
                                                self->user_limit, now_ns)
                              : self->user_limit;
    for (unsigned i = 1; i < self->pool->worker_count; i++) {
        struct task_worker *worker = &self->pool->workers[i];
        bool parked = self->entry ? !prony_governor_admits(self->governor, i) : i >= self->limit;
        if (parked != worker->parked) {
            worker->parked = parked;
            STORE_SEQ_CST(worker->stack.attention, 1);
            wake_worker(worker);
        }
    }
}

static struct work_counters read_counters(const struct prony_tasks *pool)
{
    struct work_counters now = {.time_ns = monotonic_ns()};
    for (unsigned i = 0; i < pool->worker_count; i++) {
        now.spawned += LOAD_SEQ_CST(pool->workers[i].stack.spawned);
        now.iterations += pool->workers[i].iterations;
    }
    return now;
}

static bool has_enough_tasks(const struct worker_limiter *self, struct work_counters now)
{
    return now.spawned - self->since.spawned >= MIN_TASKS_PER_WORKER * self->limit;
}

static void end_interval(struct worker_limiter *self, struct work_counters now)
{
    uint64_t work =
        self->in_loop ? now.iterations - self->since.iterations : now.spawned - self->since.spawned;
    if (self->entry)
        governor_record(self->governor, &self->entry->policy, (double)work,
                        now.time_ns - self->since.time_ns);
    self->since = now;
}

static void tick(struct worker_limiter *self)
{
    struct work_counters now = read_counters(self->pool);
    int64_t elapsed_ns = now.time_ns - self->since.time_ns;
    if (elapsed_ns >= (self->in_loop ? LONG_LOOP : TICK / 2) && has_enough_tasks(self, now)) {
        end_interval(self, now);
    } else if (!self->in_loop && elapsed_ns > MAX_UNMEASURED_TIME) {
        self->entry->policy = governor_new_policy(self->governor);
        self->since = now;
    }
    unsigned before = self->limit;
    apply_limit(self, now.time_ns);
    if (self->limit != before)
        self->since = now;
}

static void *run_timer(void *argument)
{
    struct worker_limiter *self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->closing) {
        struct timespec next = timespec_of(monotonic_ns() + TICK);
        if ((self->timer_idle = !self->running))
            pthread_cond_wait(&self->change, &self->lock);
        else if (pthread_cond_timedwait(&self->change, &self->lock, &next) != 0 && self->entry)
            tick(self);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static int start_timer(struct worker_limiter *self)
{
    int error = thread_start(&self->timer_thread, 0, run_timer, self);
    self->timer_started = error == 0;
    return error ? as_failure(error_set_system(error, "cannot start the governor's thread")) : 0;
}

int limiter_open(struct prony_tasks *pool, const unsigned *cpus,
                 const struct prony_governor_options *options)
{
    struct worker_limiter *self = pool->limiter = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    self->pool = pool;
    self->user_limit = self->limit = pool->worker_count;
    pthread_mutex_init(&self->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&self->change, &attributes);
    pthread_condattr_destroy(&attributes);
    if (!options)
        return 0;
    int status = governor_open_on(&pool->machine, self->user_limit, cpus, options, &self->governor);
    return status < 0 ? status : start_timer(self);
}

void limiter_close(struct worker_limiter *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_signal(&self->change);
    pthread_mutex_unlock(&self->lock);
    if (self->timer_started)
        pthread_join(self->timer_thread, NULL);
    prony_governor_close(self->governor);
    pthread_cond_destroy(&self->change);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

void limiter_set_limit(struct worker_limiter *self, unsigned workers)
{
    pthread_mutex_lock(&self->lock);
    unsigned all = self->pool->worker_count;
    self->user_limit = workers > 0 && workers < all ? workers : all;
    apply_limit(self, monotonic_ns());
    pthread_mutex_unlock(&self->lock);
}

double limiter_parked_s(struct worker_limiter *self)
{
    pthread_mutex_lock(&self->lock);
    count_parked_time(self, monotonic_ns());
    double seconds = seconds_of(self->parked_ns);
    pthread_mutex_unlock(&self->lock);
    return seconds;
}

bool limiter_slows(const struct worker_limiter *self, unsigned worker)
{
    return self->governor && governor_slows(self->governor, worker);
}

/* Open addressing. If every probed slot is taken, the last is evicted and must learn again. */
static struct policy_entry *find_entry(struct worker_limiter *self, uintptr_t code)
{
    size_t home = (size_t)(code * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    struct policy_entry *entry = NULL;
    for (size_t i = 0; i < MAX_PROBES && (!entry || (entry->code && entry->code != code)); i++)
        entry = &self->entries[(home + i) % POLICY_SLOTS];
    if (entry->code != code)
        *entry = (struct policy_entry){code, governor_new_policy(self->governor)};
    return entry;
}

/* If `code` is 0 the limit is unchanged, since the next loop is likely to need the same. */
static void switch_policy(struct task_worker *worker, uintptr_t code, bool is_loop)
{
    struct worker_limiter *self = worker->pool->limiter;
    if (!self->governor)
        return;
    pthread_mutex_lock(&self->lock);
    if (self->entry)
        end_interval(self, read_counters(self->pool));
    self->entry = code ? find_entry(self, code) : NULL;
    self->in_loop = is_loop;
    if (code)
        apply_limit(self, self->since.time_ns = monotonic_ns());
    pthread_mutex_unlock(&self->lock);
    if ((worker->in_serial_phase = !code))
        STORE_SEQ_CST(worker->stack.attention, 1);
}

static void set_running(struct worker_limiter *self, bool running)
{
    pthread_mutex_lock(&self->lock);
    count_parked_time(self, monotonic_ns());
    self->running = running;
    if (running && self->timer_idle)
        pthread_cond_signal(&self->change);
    if (!running && self->governor)
        governor_pause(self->governor, self->counted_ns);
    pthread_mutex_unlock(&self->lock);
}

void limiter_begin_run(struct task_worker *self, uintptr_t code)
{
    self->pool->limiter->root = code;
    switch_policy(self, 0, false);
    set_running(self->pool->limiter, true);
}

void limiter_end_run(struct task_worker *self)
{
    switch_policy(self, 0, false);
    set_running(self->pool->limiter, false);
}

void limiter_begin_tasks(struct task_worker *self)
{
    switch_policy(self, self->pool->limiter->root, false);
}

void limiter_begin_loop(struct task_worker *self, uintptr_t code)
{
    switch_policy(self, code, true);
}

void limiter_end_loop(struct task_worker *self)
{
    switch_policy(self, 0, false);
}
