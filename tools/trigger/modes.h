/* The --list, --calibrate and --validate modes of prony trigger. Each builds a JSON result, and
 * also prints text unless its stream is NULL. */
#pragma once

#include "load/placement.h"
#include "output/json.h"
#include "prony/load.h"

enum { NAME_WIDTH = 16 };

json_t *list_triggers(FILE *stream);

/* Clears the calibration cache and measures again. NULL after a failure. */
json_t *calibrate_triggers(FILE *stream, const struct machine *machine,
                           const struct worker_placement *placement);

struct validation {
    int event;                         /* or negative for all */
    struct prony_load_options options; /* what is set here is not varied */
    FILE *stream;                      /* for the tables, or NULL */

    json_t *runs; /* owned by the result */
    int signal;   /* that stopped it, or 0 */
};

/* Runs each trigger in each variant with one worker, one per core and one per hardware thread. */
json_t *validate_triggers(struct validation *validation, const struct machine *machine,
                          const struct worker_placement *placement);
