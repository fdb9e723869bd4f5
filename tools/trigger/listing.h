/* The triggers, and their calibration. With no stream, these give JSON and print nothing. */
#pragma once

#include "output/json.h"

json_t *list_triggers(FILE *stream);

/* Measures afresh. NULL after a failure. */
json_t *calibrate_triggers(FILE *stream);
