/*
 * Loads: a known number of one event, or a recorded mix of many, put on this machine.
 *
 * Errors and option structs follow the rules at the top of board.h.
 */
#ifndef PRONY_LOAD_H
#define PRONY_LOAD_H

#include <prony/board.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Running a load ------------------------------------------------------------------------------ */

struct prony_load;

/* Zero or NULL takes the default. The strings need last only for the call. */
struct prony_load_options {
    size_t size;
    size_t workers;      /* 1 for a trigger, and a profile's own number */
    int64_t duration_ns; /* a trigger spreads its count over this; a profile is cut or repeated */

    /* For a trigger. */
    const char *variant; /* c, asm, simd, or one of sse2, avx2, avx512 and neon */
    const char *pattern; /* chase, random, stride, random-stride or sequential */
    const char *cache;   /* use or bypass */
    size_t working_set;  /* each worker's bytes */

    /* For a profile. */
    const char *method; /* nnls, naive, accumulate or anneal */
    double level_pct;   /* 100 */
};

struct prony_load_result {
    const char *event;
    const char *counted_by; /* NULL where nothing here counts this event */
    double target;          /* NAN where there was none */
    double counted;         /* NAN where it was not counted */
    double expected;        /* by the triggers' own reckoning */
    double seconds;         /* that the load lasted */
    int reached;            /* 0 if the load fell short of its target */
};

/*
 * Both prepare a load, but do not run it: they calibrate where that has not been done, start the
 * workers and fill their buffers. `count` is the total over all workers; 0 makes as many as
 * the duration allows. `options` may be NULL.
 * Calibration counts the whole process and is kept, so other threads should be idle meanwhile.
 * They briefly extend the environment, for hwloc: other threads may read it, but not change it.
 *
 * A trigger is steered by the counts of its workers alone. A profile is steered by those of the
 * whole process, so that whatever else the program does meanwhile is part of the load.
 */
int prony_load_trigger(const char *event, uint64_t count, const struct prony_load_options *options,
                       struct prony_load **load);
int prony_load_profile(const char *path, const struct prony_load_options *options,
                       struct prony_load **load);

/* Runs it, once. Returns 0 at its end, or 1 if it was stopped; there are results in both cases. */
int prony_load_run(struct prony_load *load);

/* Stops every worker within milliseconds. Safe from any thread, and in a signal handler. */
void prony_load_stop(struct prony_load *load);

/* One for each event that has a target; NULL past the last. Valid until the load is closed. */
const struct prony_load_result *prony_load_result(const struct prony_load *load, size_t index);

void prony_load_close(struct prony_load *load);

/* Writing a trigger --------------------------------------------------------------------------- */

/* The events of the built-in triggers. Those that a PMU counts are of user space. */
enum prony_event {
    PRONY_INSTRUCTIONS,
    PRONY_FLOPS,
    PRONY_BRANCH_MISSES,
    PRONY_L2_HITS,
    PRONY_L3_HITS,
    PRONY_L3_MISSES,
    PRONY_MEM_READ,
    PRONY_MEM_WRITE,
    PRONY_CONTEXT_SWITCHES,
    PRONY_PAGE_FAULTS,
    PRONY_INTERRUPTS,
    PRONY_SYSCALLS,
    PRONY_USER_TIME,
    PRONY_SYSTEM_TIME,
    PRONY_MAX_EVENTS = 32 /* the rest are for added triggers */
};

/* Where a trigger's buffer is to lie. */
enum prony_reach { PRONY_NO_BUFFER, PRONY_IN_L2, PRONY_IN_L3, PRONY_IN_MEMORY };

struct prony_trigger_setup {
    /* The user's choices, or NULL. open() may set each to a constant that says what it took. */
    const char *variant, *pattern, *cache;
    size_t working_set; /* the user's, or else measured to suit the trigger's reach */

    /* For open() to fill: its model of how many of each other event one of its own causes. */
    double effects[PRONY_MAX_EVENTS];
};

/* Each worker has its own state, which starts as `state_size` zeroed bytes. */
struct prony_trigger {
    size_t size;
    const char *name; /* of its event: lower-case letters, digits and '-' */
    const char *summary;
    const char *unit;                /* "B", "ns", or NULL for a plain count */
    const char *variants, *patterns; /* what it offers, between blanks; or NULL */
    enum prony_reach reach;
    size_t state_size;

    /* Called on the worker's thread, once that is pinned. Gives 0 or a negative errno. */
    int (*open)(void *state, struct prony_trigger_setup *setup);

    /* Causes about `count` events, which is at least 1. Gives how many, or a negative errno. */
    int64_t (*fire)(void *state, uint64_t count);

    /* Optional: a live count of this worker's events, or NAN. A profile does not use it. */
    double (*count)(void *state);
    const char *counted_by;

    /* Optional. Called after every open, even one that failed, and on any thread. */
    void (*close)(void *state);
};

/* A plug-in is a shared object that defines this. It need not link to libprony. */
extern const struct prony_trigger prony_trigger_plugin;

/* Both add a trigger for good. Neither may be called while another thread uses this header. */
int prony_trigger_add(const struct prony_trigger *trigger);
int prony_trigger_add_plugin(const char *path);

/* The built-in triggers in the order of their events, then the added ones; NULL past the last. */
const struct prony_trigger *prony_trigger_at(size_t index);

#ifdef __cplusplus
}
#endif

#endif
