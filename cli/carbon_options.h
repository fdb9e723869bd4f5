/* Options of the commands that turn energy into emissions. */
#pragma once

#include "client/carbon.h"

struct carbon_options {
    const char *intensity, *pue; /* for carbon_parse() */
};

#define CARBON_OPTIONS(own)                                                                        \
    {"carbon", 0, "G_PER_KWH", "estimate CO2e at this carbon intensity (or PRONY_CARBON)",         \
     .text = &(own).intensity},                                                                    \
    {                                                                                              \
        "pue", 0, "FACTOR", "with --carbon, the facility's power usage effectiveness (default 1)", \
            .text = &(own).pue                                                                     \
    }
