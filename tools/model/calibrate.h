/* Measures this machine's power under several kinds and levels of load. */
#pragma once

#include "model/power_log.h"

/* `meter` names the sensor's energy or power; NULL takes the best. Returns the signal that stopped
 * it, 0 if it finished, or a negative errno. Each kind of work is one fold. */
int measure_power_sweep(struct power_log *log, const char *meter, int64_t duration_ns);
