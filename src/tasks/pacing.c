#include "tasks/pacing.h"

#include "base/clock.h"
#include "base/error.h"
#include "tasks/governor.h"
#include "tasks/rest.h"

#include <signal.h>
#include <stdlib.h>

#define TICK (10 * MILLISECOND)

/* A loop is best judged by whole calls, so only a long one is judged as it goes. */
#define LONG_LOOP (50 * MILLISECOND)

/* A stretch of fewer tasks than this tells no rate. If it lasts, nobody is parked unchecked. */
enum { FEWEST_TASKS_PER_WORKER = 32 };
#define LONGEST_UNCHECKED (100 * MILLISECOND)

enum { SITES = 256, SITE_PROBES = 8 };

struct site {
    uintptr_t code;
    struct policy policy;
};

struct progress {
    int64_t time_ns;
    uint64_t spawned, iterations;
};

struct pacing {
    struct prony_tasks *pool;
    struct prony_governor *governor;
    pthread_mutex_t lock;
    unsigned most, limit; /* the user's, and that in force */
    bool running;
    int64_t counted_ns, parked_ns;

    uintptr_t root;
    struct site *site; /* NULL while worker 0 is alone */
    bool in_loop;
    struct progress since;
    struct site sites[SITES];

    pthread_t ticker;
    pthread_cond_t change;
    bool ticking, dormant, closing;
};

static void count_parked_time(struct pacing *self, int64_t now_ns)
{
    if (self->running)
        self->parked_ns += (now_ns - self->counted_ns) * (self->pool->worker_count - self->limit);
    self->counted_ns = now_ns;
}

static void apply_limit(struct pacing *self, int64_t now_ns)
{
    count_parked_time(self, now_ns);
    self->limit = self->site
                      ? governor_decide(self->governor, &self->site->policy, self->most, now_ns)
                      : self->most;
    for (unsigned i = 1; i < self->pool->worker_count; i++) {
        struct worker *worker = &self->pool->workers[i];
        bool parked = self->site ? !prony_governor_admits(self->governor, i) : i >= self->limit;
        if (parked != worker->parked) {
            worker->parked = parked;
            POKE(worker->stack.attention, 1);
            wake(worker);
        }
    }
}

static struct progress progress_of(const struct prony_tasks *pool)
{
    struct progress now = {.time_ns = monotonic_ns()};
    for (unsigned i = 0; i < pool->worker_count; i++) {
        now.spawned += PEEK(pool->workers[i].stack.spawned);
        now.iterations += pool->workers[i].iterations;
    }
    return now;
}

static bool has_enough_tasks(const struct pacing *self, struct progress now)
{
    return now.spawned - self->since.spawned >= FEWEST_TASKS_PER_WORKER * self->limit;
}

static void end_stretch(struct pacing *self, struct progress now)
{
    uint64_t work =
        self->in_loop ? now.iterations - self->since.iterations : now.spawned - self->since.spawned;
    if (self->site)
        governor_record(self->governor, &self->site->policy, (double)work,
                        now.time_ns - self->since.time_ns);
    self->since = now;
}

static void tick(struct pacing *self)
{
    struct progress now = progress_of(self->pool);
    int64_t lasted_ns = now.time_ns - self->since.time_ns;
    if (lasted_ns >= (self->in_loop ? LONG_LOOP : TICK / 2) && has_enough_tasks(self, now)) {
        end_stretch(self, now);
    } else if (!self->in_loop && lasted_ns > LONGEST_UNCHECKED) {
        self->site->policy = governor_new_policy(self->governor);
        self->since = now;
    }
    unsigned before = self->limit;
    apply_limit(self, now.time_ns);
    if (self->limit != before)
        self->since = now;
}

static void *run_ticker(void *argument)
{
    struct pacing *self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->closing) {
        struct timespec next = timespec_of(monotonic_ns() + TICK);
        if ((self->dormant = !self->running))
            pthread_cond_wait(&self->change, &self->lock);
        else if (pthread_cond_timedwait(&self->change, &self->lock, &next) != 0 && self->site)
            tick(self);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static int start_ticker(struct pacing *self)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&self->ticker, NULL, run_ticker, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    self->ticking = error == 0;
    return error ? as_failure(error_set_system(-error, "cannot start the governor's thread")) : 0;
}

int pacing_open(struct prony_tasks *pool, const unsigned *cpus,
                const struct prony_governor_options *options)
{
    struct pacing *self = pool->pacing = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    self->pool = pool;
    self->most = self->limit = pool->worker_count;
    pthread_mutex_init(&self->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&self->change, &attributes);
    pthread_condattr_destroy(&attributes);
    if (!options)
        return 0;
    int status = governor_open_on(&pool->machine, self->most, cpus, options, &self->governor);
    return status < 0 ? status : start_ticker(self);
}

void pacing_close(struct pacing *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_signal(&self->change);
    pthread_mutex_unlock(&self->lock);
    if (self->ticking)
        pthread_join(self->ticker, NULL);
    prony_governor_close(self->governor);
    pthread_cond_destroy(&self->change);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

void pacing_set_limit(struct pacing *self, unsigned workers)
{
    pthread_mutex_lock(&self->lock);
    unsigned all = self->pool->worker_count;
    self->most = workers > 0 && workers < all ? workers : all;
    apply_limit(self, monotonic_ns());
    pthread_mutex_unlock(&self->lock);
}

double pacing_parked_s(struct pacing *self)
{
    pthread_mutex_lock(&self->lock);
    count_parked_time(self, monotonic_ns());
    double seconds = seconds_of(self->parked_ns);
    pthread_mutex_unlock(&self->lock);
    return seconds;
}

bool pacing_slows(const struct pacing *self, unsigned worker)
{
    return self->governor && governor_slows(self->governor, worker);
}

/* With too many kinds of work, one of them is forgotten and learns again. */
static struct site *site_of(struct pacing *self, uintptr_t code)
{
    size_t home = (size_t)(code * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    struct site *site = NULL;
    for (size_t i = 0; i < SITE_PROBES && (!site || (site->code && site->code != code)); i++)
        site = &self->sites[(home + i) % SITES];
    if (site->code != code)
        *site = (struct site){code, governor_new_policy(self->governor)};
    return site;
}

/* With no `code`, the limit stays as it is: the next loop may well want the same. */
static void switch_site(struct worker *worker, uintptr_t code, bool is_loop)
{
    struct pacing *self = worker->pool->pacing;
    if (!self->governor)
        return;
    pthread_mutex_lock(&self->lock);
    if (self->site)
        end_stretch(self, progress_of(self->pool));
    self->site = code ? site_of(self, code) : NULL;
    self->in_loop = is_loop;
    if (code)
        apply_limit(self, self->since.time_ns = monotonic_ns());
    pthread_mutex_unlock(&self->lock);
    if ((worker->unpaced = !code))
        POKE(worker->stack.attention, 1);
}

static void set_running(struct pacing *self, bool running)
{
    pthread_mutex_lock(&self->lock);
    count_parked_time(self, monotonic_ns());
    self->running = running;
    if (running && self->dormant)
        pthread_cond_signal(&self->change);
    if (!running && self->governor)
        governor_pause(self->governor, self->counted_ns);
    pthread_mutex_unlock(&self->lock);
}

void pacing_begin_run(struct worker *self, uintptr_t code)
{
    self->pool->pacing->root = code;
    switch_site(self, 0, false);
    set_running(self->pool->pacing, true);
}

void pacing_end_run(struct worker *self)
{
    switch_site(self, 0, false);
    set_running(self->pool->pacing, false);
}

void pacing_begin_tasks(struct worker *self)
{
    switch_site(self, self->pool->pacing->root, false);
}

void pacing_begin_loop(struct worker *self, uintptr_t code)
{
    switch_site(self, code, true);
}

void pacing_end_loop(struct worker *self)
{
    switch_site(self, 0, false);
}
