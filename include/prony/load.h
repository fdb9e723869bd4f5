/*
 * Synthetic load generation. A trigger causes a known number of events of one kind, such as page
 * faults. A load profile is a recorded mix of many kinds of events, which can be replayed on this
 * machine.
 *
 * Errors and option structs follow the conventions at the top of board.h.
 */
#ifndef PRONY_LOAD_H
#define PRONY_LOAD_H

#include <prony/board.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Running a load ------------------------------------------------------------------------------ */

struct prony_load;

/*
 * A field that is zero or NULL takes its default. The strings need to stay valid only during the
 * call.
 */
struct prony_load_options {
    size_t size;
    size_t workers;      /* default: 1 for a trigger, or the number in the profile */
    int64_t duration_ns; /* a trigger is paced over this; a profile is truncated or repeated */

    /* Options for a trigger. */
    const char *variant; /* c, asm, simd, or one of sse2, avx2, avx512 and neon */
    const char *pattern; /* chase, random, stride, random-stride or sequential */
    const char *cache;   /* use or bypass */
    size_t working_set;  /* buffer size per worker, in bytes */

    /* Options for a profile. */
    const char *method; /* nnls, naive, accumulate or anneal */
    double level_pct;   /* load level in percent; default: 100 */
};

struct prony_load_result {
    const char *event;
    const char *counted_by; /* the counter used; NULL if this machine cannot count the event */
    double target;          /* NAN if there was no target */
    double counted;         /* the measured count; NAN if the event was not counted */
    double expected;        /* the count that the triggers' own models predict */
    double seconds;         /* how long the load ran */
    int reached;            /* 0 if the load fell short of its target */
};

/*
 * Both functions prepare a load without running it: they calibrate the triggers if necessary, start
 * the worker threads and fill their buffers. `count` is the total over all workers; 0 means as many
 * events as the duration allows. `options` may be NULL.
 *
 * Calibration counts the events of the whole process and its results are cached, so other threads
 * should be idle while it runs. Both functions also add environment variables for hwloc
 * temporarily: during the call, other threads may read the environment but must not modify it.
 *
 * A trigger corrects its rate by feedback from the event counts of its own workers. A profile uses
 * the counts of the whole process, so anything else that the program does during the replay counts
 * as part of the load.
 */
int prony_load_trigger(const char *event, uint64_t count, const struct prony_load_options *options,
                       struct prony_load **load);
int prony_load_profile(const char *path, const struct prony_load_options *options,
                       struct prony_load **load);

/*
 * Runs the load. A load can be run only once. Returns 0 if it ran to completion, or 1 if it was
 * stopped; results are available in both cases.
 */
int prony_load_run(struct prony_load *load);

/* Stops all workers within milliseconds. It is thread-safe and async-signal-safe. */
void prony_load_stop(struct prony_load *load);

/*
 * Returns the result at `index`, or NULL if `index` is past the end. There is one result for each
 * event that has a target. Results stay valid until the load is closed.
 */
const struct prony_load_result *prony_load_result(const struct prony_load *load, size_t index);

void prony_load_close(struct prony_load *load);

/* Writing a trigger --------------------------------------------------------------------------- */

/* The events of the built-in triggers. PMU events are counted in user space only. */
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
    PRONY_MAX_EVENTS = 32 /* the remaining values are for added triggers */
};

/* The level of the memory hierarchy that a trigger's buffer is sized for. */
enum prony_reach { PRONY_NO_BUFFER, PRONY_IN_L2, PRONY_IN_L3, PRONY_IN_MEMORY };

struct prony_trigger_setup {
    /*
     * The user's choices, or NULL. open() may set each to a string constant that names the choice
     * it made.
     */
    const char *variant, *pattern, *cache;
    size_t working_set; /* in bytes: the user's choice, or else measured to suit `reach` */

    /*
     * The trigger's model of its side effects, which open() fills in: how many events of each other
     * kind are caused by one of the trigger's own events.
     */
    double effects[PRONY_MAX_EVENTS];
};

/* Describes a trigger. Each worker has its own state of `state_size` bytes, initially zero. */
struct prony_trigger {
    size_t size;
    const char *name; /* the event's name: lower-case letters, digits and '-' */
    const char *summary;
    const char *unit;                /* "B", "ns", or NULL for a plain count */
    const char *variants, *patterns; /* supported choices, separated by spaces; or NULL */
    enum prony_reach reach;
    size_t state_size;

    /*
     * Called on the worker's thread after it has been pinned to a CPU. Returns 0 or a negative
     * errno value.
     */
    int (*open)(void *state, struct prony_trigger_setup *setup);

    /*
     * Causes approximately `count` events; `count` is at least 1. Returns the number of events
     * caused, or a negative errno value.
     */
    int64_t (*fire)(void *state, uint64_t count);

    /*
     * Optional. Returns the measured count of this worker's events so far, or NAN. It is not used
     * when replaying a profile.
     */
    double (*count)(void *state);
    const char *counted_by;

    /* Optional. Called after every open(), even one that failed. It may run on any thread. */
    void (*close)(void *state);
};

/* A plug-in is a shared object that defines this symbol. It need not link against libprony. */
extern const struct prony_trigger prony_trigger_plugin;

/*
 * Both functions register a trigger for the lifetime of the process. Neither may be called while
 * another thread is using any function in this header.
 */
int prony_trigger_add(const struct prony_trigger *trigger);
int prony_trigger_add_plugin(const char *path);

/*
 * Returns the trigger at `index`, or NULL if `index` is past the end. The built-in triggers come
 * first, in the order of enum prony_event, followed by the added ones.
 */
const struct prony_trigger *prony_trigger_at(size_t index);

#ifdef __cplusplus
}
#endif

#endif
