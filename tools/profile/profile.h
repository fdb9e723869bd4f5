/* A profile: the sampled stacks and their weights in time, energy and contention. */
#pragma once

#include "client/energy.h"
#include "output/json.h"
#include "process/subject.h"
#include "profile/attribution.h"

/* How every format marks the profile of a command that failed. */
#define FAILURE_FORMAT "the command ended with exit status %d"

enum weight { WEIGHT_TIME, WEIGHT_ENERGY, WEIGHT_CONTENTION, WEIGHT_COUNT };

extern const struct weight_kind {
    const char *name; /* for --weight */
    const char *key;  /* in JSON */
    const char *title, *unit;
    const char *mark; /* printed before a value: "~" for an estimate */
} weight_kinds[WEIGHT_COUNT];

struct profile {
    char *subject;
    bool is_command;
    enum weight weight;     /* the one that was asked for */
    const json_t *baseline; /* or NULL */
    bool finished;
    struct run_ending ending;
    json_t *subject_warnings;
    char machine[128];
    int64_t unix_ns, wall_ns; /* start time and duration */

    struct call_tree calls;
    struct attribution attribution;
    uint64_t samples, lost, truncated;
    bool includes_kernel, throttled;

    enum energy_kind energy_kind;
    struct energy_model model;
    char probe_error[ERROR_TEXT_SIZE]; /* why memory cannot be probed; or empty */
};

void profile_free(struct profile *profile);

bool profile_has_weight(const struct profile *profile, enum weight weight);

/* The weight of the samples whose leaf is this node, and of all samples. 0 if unknown. */
double node_weight(const struct profile *profile, uint32_t node, enum weight weight);
double total_weight(const struct profile *profile, enum weight weight);

/* The range of the program's energy. */
struct estimate energy_range(const struct profile *profile);

/* Explains a weight's total, or why it is unknown. The caller frees the text. */
char *weight_remark(const struct profile *profile, enum weight weight);

/* Returns a new JSON array of strings. */
json_t *profile_warnings(const struct profile *profile);
