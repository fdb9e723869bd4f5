/* Caches calibration results in $PRONY_CALIBRATION, or else in the user's directory in memory. A
 * file that is missing, damaged or from another machine reads as empty, and write errors are
 * ignored. */
#pragma once

#include "machine/machine.h"

#include <jansson.h>

/* Returns a new reference, or NULL. */
json_t *calibration_cache_get(const struct machine *machine, const char *key);

/* Steals the reference to `value`. */
void calibration_cache_put(const struct machine *machine, const char *key, json_t *value);

/* Fails only if the old entries would still be readable. */
int calibration_cache_clear(void);
