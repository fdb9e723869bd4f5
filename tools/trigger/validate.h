/* Runs each trigger in each variant with one worker, one for each core and one for each thread. */
#pragma once

#include "output/json.h"
#include "prony/load.h"

struct validation {
    int event;                         /* or negative for all */
    struct prony_load_options options; /* what is set here is not varied */
    FILE *stream;                      /* for the tables, or NULL */

    json_t *runs; /* to be released */
    int signal;   /* that stopped it, or 0 */
};

int validate_triggers(struct validation *validation);
