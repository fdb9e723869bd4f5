/* Which power model applies to a machine: the user's, or else the built-in one. */
#pragma once

#include "source/source.h"

struct energy_model {
    struct power_model power;
    bool is_fitted;

    /* Of the curve that needs only busy time. */
    struct watts watts;
    double low, high; /* the range, as multiples of the estimate */
    char basis[64];
};

struct energy_model energy_model_of(const struct platform *platform,
                                    const struct model_choice *choice);
struct energy_model energy_model_for(const struct machine *machine,
                                     const struct model_choice *choice);

/* Reads IDLE:FULL, the watts for each CPU. */
int parse_watts(const char *text, struct watts *watts);

/* Reads the model that PRONY_MODEL names, or else PRONY_WATTS. */
int model_choice_from_environment(struct model_choice *choice);
