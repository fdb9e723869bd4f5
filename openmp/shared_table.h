/* The shared memory between `prony throttle` and the library that it preloads. Prony writes the
 * pressure, and each process of the command adds a row for each of its parallel regions. Neither
 * side blocks on the other, so either may die at any time. */
#pragma once

#include "base/clock.h"
#include "tasks/policy.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHARED_TABLE_VARIABLE "PRONY_THROTTLE"
#define SHARED_TABLE_FILE     "prony-throttle-5" /* the memfd; renumber for a new layout */

#define PRESSURE_LIFETIME SECOND
#define LONG_INTERVAL_NS  (50 * MILLISECOND)

enum { SHARED_TABLE_ROWS = 32768, LOCATION_PATH_SIZE = 384, LOCATION_NAME_SIZE = 96 };

enum region_counter {
    COUNTER_CALLS,
    COUNTER_NS,
    COUNTER_CUT_NS,    /* with fewer threads or CPUs */
    COUNTER_LIFTED_NS, /* under a limit that was lifted early */
    COUNTER_PARKED_NS, /* cut time, times the number left out */
    COUNTER_ADDED_NS,  /* by running with fewer; may be negative */

    /* Until the first trial: time without a reading of the meters, with too little load, and in
     * intervals that are too long to try. */
    COUNTER_UNMETERED_NS,
    COUNTER_UNLOADED_NS,
    COUNTER_LONG_INTERVAL_NS,

    /* The process's CPU time is read around a sample of the calls. */
    COUNTER_SAMPLED_FULL_NS,
    COUNTER_SAMPLED_FULL_CPU_NS,
    COUNTER_SAMPLED_CUT_NS,
    COUNTER_SAMPLED_CUT_CPU_NS,
    REGION_COUNTERS
};

/* In ascending order: a region is reported with the highest that any of its calls reached. */
enum region_decision {
    DECISION_SINGLE,  /* the program has one thread anyway */
    DECISION_ONE_CPU, /* its threads share one CPU anyway */
    DECISION_UNTRIED,
    DECISION_KEPT, /* a lower limit was tried, and was too slow */
    DECISION_THROTTLED,
    DECISIONS
};

/* What ran a region's tasks: Prony's queues or, for one of these reasons, the program's runtime. A
 * region is reported with the highest that any of its calls reached. */
enum task_scheduler {
    TASKS_NONE,
    FALLBACK_ONE_THREAD,
    FALLBACK_UNEXPECTED, /* the region's earlier calls made no tasks */
    TASKS_ON_QUEUES,
    FALLBACK_REQUESTED,
    FALLBACK_LIBOMP,
    FALLBACK_OLD_COMPILER,
    FALLBACK_NESTING,
    FALLBACK_MEMBARRIER,
    FALLBACK_LATE_LOADING,
    FALLBACK_NEWER_FEATURE,
    FALLBACK_TASKYIELD,
    FALLBACK_NEST_LOCK,
    FALLBACK_TARGET,
    FALLBACK_CANCELLATION,
    FALLBACK_DETACH,
    FALLBACK_REDUCTION,
    TASK_SCHEDULERS
};

enum throttling_method {
    METHOD_NONE,
    METHOD_PACKING,   /* the limit is on CPUs */
    METHOD_TEAM_SIZE, /* the limit is on threads */
};

enum progress_measure {
    PROGRESS_STEPS, /* calls, barriers, loop chunks and tasks */
    PROGRESS_INSTRUCTIONS,
    PROGRESS_MEASURES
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
    atomic_uint decision, tasks;
    atomic_uint method, measure, max_threads;
    atomic_uint limit, max_limit; /* the chosen limit, and its value without throttling */
    _Atomic double slowdown;
    atomic_uint policy_locked; /* 1 during a call, whose thread then owns the region's policy */
    struct code_location location;
};

struct shared_table {
    double max_slowdown;
    uint8_t dynamic_teams, may_lose_thread_locals, keeps_runtime_tasks;
    unsigned random_seed;        /* if it is not 0, limits are chosen at random */
    _Atomic int64_t pressure_ns; /* when the next two fields were last valid */
    atomic_uint pressure, min_workers;
    atomic_bool lacks_pmu;

    _Alignas(64) atomic_uint wakeups; /* a futex, on which Prony sleeps */
    atomic_uint claimed;              /* rows; beyond SHARED_TABLE_ROWS they were refused */
    atomic_uint latest;               /* the row of a recent call */
    atomic_uint cuts, undos;

    struct shared_row rows[SHARED_TABLE_ROWS];
};

static inline void add_to_counter(struct shared_row *row, enum region_counter which, int64_t amount)
{
    atomic_fetch_add_explicit(&row->counters[which], amount, memory_order_relaxed);
}

/* Most calls change nothing, and a load is far cheaper than a store. */
static inline void store_if_changed(atomic_uint *field, unsigned value)
{
    if (*field != value)
        *field = value;
}

static inline void raise_decision(struct shared_row *row, enum region_decision decision)
{
    if (row->decision < decision)
        row->decision = decision;
}

/* If Prony has exited, the pressure is unknown, which lifts every limit. */
static inline enum pressure_level pressure_at(const struct shared_table *table, int64_t now_ns)
{
    return now_ns - table->pressure_ns < PRESSURE_LIFETIME ? table->pressure : PRESSURE_UNKNOWN;
}

static inline void shared_table_wake(struct shared_table *table)
{
    table->wakeups++;
    syscall(SYS_futex, &table->wakeups, FUTEX_WAKE, 1, NULL, NULL, 0);
}
