/* Wall power where nothing measures energy: each CPU draws its idle watts, and the rest of its
 * full watts in proportion to its busy time. */
#pragma once

#include "source/source.h"

struct energy_model {
    struct watts watts;
    double low, high; /* the range, as multiples of the estimate */
    char basis[64];
};

struct energy_model energy_model_for(const struct machine *machine, struct watts own);

/* Reads IDLE:FULL, the watts for each CPU. NULL takes PRONY_WATTS, and gives zero without it. */
int parse_watts(const char *text, struct watts *watts);
