/* The memory that `prony throttle` shares with the library that it preloads. Prony writes what the
 * meters say; each process of the command adds a row for each of its parallel regions. Nobody waits
 * for anybody, so either side may die at any time. */
#pragma once

#include "tasks/policy.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ROSTER_VARIABLE "PRONY_THROTTLE"
#define ROSTER_FILE     "prony-throttle-1" /* the memfd's name; a new layout takes a new number */

enum { ROSTER_ROWS = 32768, ROSTER_PATH_SIZE = 384, ROSTER_NAME_SIZE = 96 };

enum tally_kind {
    TALLY_CALLS,
    TALLY_NS,
    TALLY_CUT_NS,    /* in calls with a smaller team */
    TALLY_PARKED_NS, /* that, times the threads left out */
    TALLY_ADDED_NS,  /* by running with fewer; may be negative */

    /* The process's CPU time is read around a sample of the calls. */
    TALLY_WATCHED_FULL_NS,
    TALLY_WATCHED_FULL_CPU_NS,
    TALLY_WATCHED_CUT_NS,
    TALLY_WATCHED_CUT_CPU_NS,
    TALLIES
};

/* In rising order: a region is reported with the highest that any of its calls reached. */
enum decision {
    DECISION_SINGLE,        /* the program has one thread anyway */
    DECISION_EXPLICIT,      /* num_threads, or an `if` that was false */
    DECISION_NOT_DYNAMIC,   /* OMP_DYNAMIC=false, or omp_set_dynamic(0) */
    DECISION_THREAD_LOCALS, /* a smaller team would lose their values */
    DECISION_UNTRIED,
    DECISION_KEPT, /* a smaller team was tried, and was too slow */
    DECISION_THROTTLED,
    DECISIONS
};

/* Where a region's code is. */
struct whereabouts {
    char path[ROSTER_PATH_SIZE];
    char function[ROSTER_NAME_SIZE]; /* as the compiler told the runtime, or empty */
    uint64_t inode;
    uint64_t offset, caller_offset; /* in the file; the second is 0 where it is unknown */
    uint8_t has_thread_locals;
};

struct roster_row {
    _Alignas(64) _Atomic int64_t tallies[TALLIES];
    atomic_uint decision;
    atomic_uint most, team; /* the program's own team size, and the settled one */
    _Atomic double slowdown;
    atomic_uint steered; /* 1 during a call, whose thread then owns the region's policy */
    struct whereabouts whereabouts;
};

struct roster {
    double max_slowdown;
    uint8_t may_lose_thread_locals;
    _Atomic int64_t outlook_ns; /* when the next two were last true */
    atomic_uint pressure, fewest;

    _Alignas(64) atomic_uint bell; /* a futex, on which Prony sleeps */
    atomic_uint claimed;           /* rows; beyond ROSTER_ROWS they were refused */
    atomic_uint latest;            /* the row of a call that began lately */
    atomic_uint cuts, undos;

    struct roster_row rows[ROSTER_ROWS];
};

static inline void roster_ring(struct roster *roster)
{
    roster->bell++;
    syscall(SYS_futex, &roster->bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}
