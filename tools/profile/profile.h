/* A profile: the sampled stacks and their weights in time, energy and contention. */
#pragma once

#include "client/energy.h"
#include "output/json.h"
#include "process/subject.h"
#include "profile/attribution.h"
#include "profile/stack_recorder.h"

/* How every format marks the profile of a command that failed. */
#define FAILURE_FORMAT "the command ended with exit status %d"

/* The CPU time that the kernel accounted for, but that has no samples. */
#define UNSAMPLED        "[not sampled]"
#define UNSAMPLED_KERNEL "[kernel, not sampled]"

/* Below this fraction of the samples, a problem needs no warning and contention may be noise. */
#define WARNING_FRACTION 0.01

enum weight { WEIGHT_TIME, WEIGHT_ENERGY, WEIGHT_CONTENTION, WEIGHT_COUNT };

extern const struct weight_kind {
    const char *name; /* for --weight */
    const char *key;  /* in JSON */
    const char *title, *unit;
    const char *mark; /* printed before a value: "~" for an estimate */
} weight_kinds[WEIGHT_COUNT];

/* Of the samples whose leaf is one node. */
struct stack_weights {
    double of[WEIGHT_COUNT];
    double by_cause[CONTENTION_CAUSES]; /* the parts of the contention */
};

/* For the whole run. Each is NAN if it is unknown. */
struct kernel_totals {
    double cpu_s, system_s;
    double energy_j; /* the subject's share of what a sensor measured */
    char source[32]; /* of the CPU time */
};

struct profile {
    char *subject;
    bool is_command;   /* a command was run */
    bool follows_tree; /* the subject is a command or a process, and not a cgroup or the machine */
    bool splits_threads;
    bool copies_most_stack;                  /* --stack is at its maximum */
    enum weight weight;                      /* the one that was asked for */
    const struct profile_baseline *baseline; /* or NULL */
    bool finished;
    struct run_ending ending;
    json_t *subject_warnings;
    char machine[128];
    int64_t unix_ns, wall_ns; /* start time and duration */

    struct attribution attribution;
    struct kernel_totals totals; /* once it has finished */
    uint64_t samples, lost;
    bool includes_kernel, throttled;

    enum energy_kind energy_kind;
    struct energy_model model;
    char probe_error[ERROR_TEXT_SIZE]; /* why nothing is probed; or empty */

    /* The rest is set by profile_weigh(). */
    struct call_tree calls;
    struct stack_weights *weights; /* by node */
    struct thread_tally *threads;  /* from the busiest */
    size_t weight_count, thread_count;
    bool has_total;                         /* the times add up to the kernel's total */
    double sample_s;                        /* the CPU time of one sample */
    double unsampled_s, unsampled_kernel_s; /* the first includes the second */
    uint64_t truncated;
    json_t *naming_warnings;
};

/* Frees what profile_weigh() made. */
void profile_clear_stacks(struct profile *profile);
void profile_free(struct profile *profile);

bool profile_has_weight(const struct profile *profile, enum weight weight);

/* The weight of the samples whose leaf is this node, and of all samples. 0 if unknown. */
double node_weight(const struct profile *profile, uint32_t node, enum weight weight);
double total_weight(const struct profile *profile, enum weight weight);

/* Sets the parts of the total contention. */
void contention_by_cause(const struct profile *profile, double parts[CONTENTION_CAUSES]);

/* The range of the program's energy. */
struct estimate energy_range(const struct profile *profile);

/* Explains a weight's total, or why it is unknown. The caller frees the text. */
char *weight_remark(const struct profile *profile, enum weight weight);

/* Returns a new JSON array of strings. */
json_t *profile_warnings(const struct profile *profile);
