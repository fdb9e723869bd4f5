/*
 * Fork-join tasks, and a governor that parks the workers which burn power and gain no time.
 * The governor serves other thread pools too. Errors and option structs are as in board.h.
 */
#ifndef PRONY_TASKS_H
#define PRONY_TASKS_H

#include <prony/board.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The governor -------------------------------------------------------------------------------- */

struct prony_governor;

enum prony_governor_flag {
    /* Slows the clock of a parked worker's core. For root, on Intel, with pinned workers. */
    PRONY_GOVERNOR_DUTY_CYCLE = 1
};

struct prony_governor_options {
    size_t size;
    double max_slowdown_pct; /* what running fewer workers may cost; 0 means 5 */
    double power_cap_w;      /* for system.power_w, at any slowdown; 0 means none */
    const char *name;        /* it publishes app.NAME.*; NULL means "governor" */
    const char *directory;   /* of the board, as for prony_board_open() */
    uint64_t flags;          /* of enum prony_governor_flag */
};

/*
 * Governs `workers` threads, numbered from 0. If they are bound, `cpus` has a CPU for each, and
 * workers are parked in the package that is saturated; otherwise it is NULL. `options` may be NULL.
 * The governor reads a running daemon's board, or else samples for itself. While it opens, no
 * other thread may use the environment.
 */
int prony_governor_open(unsigned workers, const unsigned *cpus,
                        const struct prony_governor_options *options,
                        struct prony_governor **governor);
void prony_governor_close(struct prony_governor *governor);

/*
 * Reports the work that all the workers have done since the last call, in any unit, and gives how
 * many should run from now. Call it every 5 to 100 ms, from one thread at a time.
 */
unsigned prony_governor_update(struct prony_governor *governor, double work);

/* Whether this worker is one of those; worker 0 always is. Any thread may ask, at any time. */
int prony_governor_admits(const struct prony_governor *governor, unsigned worker);

#ifdef __cplusplus
}
#endif

#endif
