/* Makes the profile that is reported out of what has been recorded so far. */
#pragma once

#include "profile/profile.h"

/* Replaces the profile's stacks, weights and threads. */
void profile_weigh(struct profile *profile, struct stack_recorder *recorder);
