#pragma once

#include "sampler/sampler.h"

/* Gives up, for good, every capability that the sampler's sources do not need to reopen a sensor.
 * Capabilities belong to a thread, so this must come before sampler_start(). */
int drop_privileges(const struct sampler *sampler, const struct machine *machine);
