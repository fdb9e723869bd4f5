/* Ranks functions by weight or, given a baseline, by the increase in their CPU time. */
#pragma once

#include "profile/profile.h"

extern const struct json_format profile_document;

/* An earlier profile of the same work. */
struct profile_baseline {
    json_t *self_s;   /* by function; the caller releases it */
    bool is_from_1_0; /* so it has the kernel as one function, and lacks the time not sampled */
};

int baseline_load(const char *path, struct profile_baseline *baseline);

struct ranking_row {
    const struct function *function;
    double self[WEIGHT_COUNT], total[WEIGHT_COUNT]; /* without and with callees */
    double by_cause[CONTENTION_CAUSES];             /* the parts of its own contention */
    double openmp_wait_s;  /* charged to it as a region or as serial code */
    double interpreting_s; /* in native code, while it was the innermost Python function */
    double baseline_s;     /* self time in the baseline */
    uint32_t line;         /* the one with the most samples, or 0 */
};

struct ranking {
    struct ranking_row *rows; /* to be freed */
    size_t count;
    enum weight weight; /* the profile's, or time if that is not known */
};

struct ranking rank_functions(const struct profile *profile);
