/* A pool of pinned worker threads, each with its own instances of some triggers. */
#pragma once

#include "base/error.h"
#include "base/futex.h"
#include "load/placement.h"
#include "prony/load.h"

#include <pthread.h>

enum { MAX_WORKERS = 4096 };

/* A rate-limited worker fires what is due, then sleeps for the rest of this period. It is the
 * golden section of the usual 4 ms tick, so the kernel's samples of user and system time do not
 * alias with it. */
#define WORK_SLICE (2472 * MICROSECOND)

/* One worker's instance of a trigger. */
struct trigger_instance {
    size_t event;
    const struct prony_trigger *trigger;
    struct prony_trigger_setup setup;
    void *state; /* NULL until its open() is about to be called */
    _Atomic uint64_t fired;
};

struct load_worker {
    struct worker_pool *pool;
    size_t index;
    unsigned cpu;
    struct trigger_instance *instances; /* one for each trigger of the pool */

    pthread_t thread;
    bool is_ready;
    int status;
    char error[ERROR_TEXT_SIZE];
};

struct worker_pool_config {
    size_t workers;
    size_t trigger_count;
    struct trigger_config {
        size_t event;
        struct prony_trigger_setup setup;
    } triggers[PRONY_MAX_EVENTS];

    /* Runs on each worker once its triggers are open. It prepares, calls worker_pool_await_start(),
     * and works until it is done or the pool is stopped. A failure stops the other workers. */
    int (*work)(struct load_worker *worker, void *context);
    void *context;
};

struct worker_pool {
    struct worker_pool_config config;
    struct load_worker *workers;
    size_t count;
    int64_t start_ns;
    atomic_uint stage, unready, unfinished;
};

/* Returns when every worker awaits the start. The pool must not move. Close it even after a
 * failure; a zeroed pool may be closed too. */
int worker_pool_open(struct worker_pool *pool, const struct machine *machine,
                     const struct worker_placement *placement,
                     const struct worker_pool_config *config);
void worker_pool_close(struct worker_pool *pool);

void worker_pool_start(struct worker_pool *pool);

/* Safe in a signal handler. */
void worker_pool_stop(struct worker_pool *pool);

/* These three return false once the pool has been stopped. */
bool worker_pool_is_running(const struct worker_pool *pool);
bool worker_pool_await_start(struct load_worker *worker);
bool worker_pool_sleep(struct worker_pool *pool, int64_t until_ns);

/* Waits for all workers, and stops them at the deadline. Returns the first failure. */
int worker_pool_finish(struct worker_pool *pool, int64_t deadline_ns);

/* Fires the trigger, and adds the events that it reports to `fired`. */
int trigger_instance_fire(struct trigger_instance *instance, uint64_t count);
