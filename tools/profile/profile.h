/* What was sampled, and what each stack weighs. */
#pragma once

#include "output/json.h"
#include "profile/charges.h"
#include "source/energy/energy_model.h"

enum weight { WEIGHT_TIME, WEIGHT_ENERGY, WEIGHT_CONTENTION, WEIGHT_COUNT };

extern const struct weight_kind {
    const char *name; /* for --weight */
    const char *key;  /* in JSON */
    const char *title, *unit;
    const char *mark; /* before a figure */
} weight_kinds[WEIGHT_COUNT];

struct profile {
    char *subject;
    bool is_command;
    enum weight weight;     /* the one that was asked for */
    const json_t *baseline; /* or NULL */
    bool finished;
    int exit_code;
    char machine[128];
    int64_t unix_ns, wall_ns; /* when it began, and for how long */

    struct call_tree calls;
    struct charges charges;
    uint64_t samples, lost, too_deep;
    bool sees_kernel, throttled;

    char energy_meter[METER_NAME_SIZE]; /* empty where there is only the model */
    struct energy_model model;
    char no_probe[ERROR_TEXT_SIZE]; /* why memory cannot be probed; or empty */
};

void profile_free(struct profile *profile);

bool profile_knows(const struct profile *profile, enum weight weight);

/* Of the samples that ended at this node, and of all. 0 where the weight is not known. */
double node_weight(const struct profile *profile, uint32_t node, enum weight weight);
double total_weight(const struct profile *profile, enum weight weight);

/* The range of the program's energy. */
void energy_range(const struct profile *profile, double *low_j, double *high_j);

/* What a weight's total means, or why there is none. Free it. */
char *weight_remark(const struct profile *profile, enum weight weight);

/* A new list of texts. */
json_t *profile_warnings(const struct profile *profile);
