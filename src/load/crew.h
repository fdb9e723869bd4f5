/* Pinned worker threads, each with its own state for some triggers. */
#pragma once

#include "base/error.h"
#include "base/futex.h"
#include "load/placement.h"
#include "prony/load.h"

#include <pthread.h>

enum { MAX_WORKERS = 4096 };

/* A paced worker does its due, then sleeps for the rest of this. It is the golden section of the
 * usual 4 ms tick, so that the kernel's samples of user and system time fall evenly over it. */
#define WORK_SLICE (2472 * MICROSECOND)

/* A trigger, as one worker has it. */
struct armed {
    size_t event;
    const struct prony_trigger *trigger;
    struct prony_trigger_setup setup;
    bool is_open;
    void *state;
    _Atomic uint64_t fired;
};

struct worker {
    struct crew *crew;
    size_t index;
    unsigned cpu;
    struct armed *armed;

    pthread_t thread;
    bool is_ready;
    int status;
    char error[ERROR_TEXT_SIZE];
};

struct crew_plan {
    size_t workers;
    size_t trigger_count;
    struct loadout {
        size_t event;
        struct prony_trigger_setup setup;
    } triggers[PRONY_MAX_EVENTS];

    /* Runs on each worker once its triggers are open. It prepares, calls crew_await_start(), and
     * works until it is done or the crew is stopped. A failure stops the others. */
    int (*work)(struct worker *worker, void *context);
    void *context;
};

struct crew {
    struct crew_plan plan;
    struct worker *workers;
    size_t count;
    int64_t start_ns;
    atomic_uint stage, unready, unfinished;
};

/* Returns when every worker awaits the start. The crew must not move. Close it even after a
 * failure; a zeroed one may be closed too. */
int crew_open(struct crew *crew, const struct machine *machine, const struct placement *placement,
              const struct crew_plan *plan);
void crew_close(struct crew *crew);

void crew_start(struct crew *crew);

/* Safe in a signal handler. */
void crew_stop(struct crew *crew);

/* These three are false once the crew has been stopped. */
bool crew_is_running(const struct crew *crew);
bool crew_await_start(struct worker *worker);
bool crew_sleep(struct crew *crew, int64_t until_ns);

/* Waits for every worker to finish, and stops them at the deadline. Gives the first failure. */
int crew_finish(struct crew *crew, int64_t deadline_ns);

/* Fires, and adds to `fired`. */
int armed_fire(struct armed *armed, uint64_t count);
