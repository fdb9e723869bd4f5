/* Ranks functions by weight or, given a baseline, by the increase in their CPU time. */
#pragma once

#include "profile/profile.h"

/* A baseline is an earlier profile of the same work, in this format. The caller releases it. */
extern const struct json_format profile_document;
int baseline_load(const char *path, json_t **baseline);

struct ranking_row {
    const struct function *function;
    double self[WEIGHT_COUNT], total[WEIGHT_COUNT]; /* without and with callees */
    double baseline_s;                              /* self time in the baseline */
    uint32_t line;                                  /* the one with the most samples, or 0 */
};

struct ranking {
    struct ranking_row *rows; /* to be freed */
    size_t count;
    enum weight weight; /* the profile's, or time if that is not known */
};

struct ranking rank_functions(const struct profile *profile);
