/* The functions, heaviest first; or against a baseline, those that lost most time. */
#pragma once

#include "profile/profile.h"

struct ranked {
    const struct function *function;
    double self[WEIGHT_COUNT], total[WEIGHT_COUNT]; /* without and with what it calls */
    double baseline_s;                              /* its own time in the baseline */
    uint32_t line;                                  /* the one with the most samples, or 0 */
};

struct ranking {
    struct ranked *rows; /* to be freed */
    size_t count;
    enum weight weight; /* the profile's, or time if that is not known */
};

struct ranking rank_functions(const struct profile *profile);
