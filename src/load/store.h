/* What has been measured of this machine, kept in $PRONY_CALIBRATION or else in the user's own
 * directory in memory. It only saves time: a file that is missing, damaged or another machine's
 * reads as empty, and a failure to write it is no failure. */
#pragma once

#include "machine/machine.h"

#include <jansson.h>

/* Gives a new reference, or NULL. */
json_t *store_get(const struct machine *machine, const char *key);

/* Takes over the reference. */
void store_put(const struct machine *machine, const char *key, json_t *value);

/* Fails if the old figures would still be found. */
int store_forget(void);
