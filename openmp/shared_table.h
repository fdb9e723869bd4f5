/* The shared memory between `prony throttle` and the library that it preloads. Prony writes the
 * pressure, and each process of the command adds a row for each of its parallel regions. Neither
 * side blocks on the other, so either may die at any time. */
#pragma once

#include "tasks/policy.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHARED_TABLE_VARIABLE "PRONY_THROTTLE"
#define SHARED_TABLE_FILE     "prony-throttle-1" /* the memfd; renumber for a new layout */

enum { SHARED_TABLE_ROWS = 32768, LOCATION_PATH_SIZE = 384, LOCATION_NAME_SIZE = 96 };

enum region_counter {
    COUNTER_CALLS,
    COUNTER_NS,
    COUNTER_CUT_NS,    /* in calls with a smaller team */
    COUNTER_PARKED_NS, /* that, times the threads left out */
    COUNTER_ADDED_NS,  /* by running with fewer; may be negative */

    /* The process's CPU time is read around a sample of the calls. */
    COUNTER_SAMPLED_FULL_NS,
    COUNTER_SAMPLED_FULL_CPU_NS,
    COUNTER_SAMPLED_CUT_NS,
    COUNTER_SAMPLED_CUT_CPU_NS,
    REGION_COUNTERS
};

/* In ascending order: a region is reported with the highest that any of its calls reached. */
enum region_decision {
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
struct code_location {
    char path[LOCATION_PATH_SIZE];
    char function[LOCATION_NAME_SIZE]; /* as the compiler told the runtime, or empty */
    uint64_t inode;
    uint64_t offset, caller_offset; /* in the file; the second is 0 where it is unknown */
    uint8_t has_thread_locals;
};

struct shared_row {
    _Alignas(64) _Atomic int64_t counters[REGION_COUNTERS];
    atomic_uint decision;
    atomic_uint max_threads, team; /* the program's team size, and the chosen one */
    _Atomic double slowdown;
    atomic_uint policy_locked; /* 1 during a call, whose thread then owns the region's policy */
    struct code_location location;
};

struct shared_table {
    double max_slowdown;
    uint8_t may_lose_thread_locals;
    _Atomic int64_t pressure_ns; /* when the next two fields were last valid */
    atomic_uint pressure, min_workers;

    _Alignas(64) atomic_uint wakeups; /* a futex, on which Prony sleeps */
    atomic_uint claimed;              /* rows; beyond SHARED_TABLE_ROWS they were refused */
    atomic_uint latest;               /* the row of a recent call */
    atomic_uint cuts, undos;

    struct shared_row rows[SHARED_TABLE_ROWS];
};

static inline void shared_table_wake(struct shared_table *table)
{
    table->wakeups++;
    syscall(SYS_futex, &table->wakeups, FUTEX_WAKE, 1, NULL, NULL, 0);
}
