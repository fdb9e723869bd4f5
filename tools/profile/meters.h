/* The meters that weigh a profile: a sampler of our own, whose frames are charged to the samples.
 */
#pragma once

#include "profile/profile.h"
#include "sampler/sampler.h"

/* A meter's frames, with one in hand that may not be due yet. */
struct frames {
    struct prony_cursor *cursor; /* NULL where there is no such meter */
    struct prony_reading reading;
    bool in_hand;
};

struct meters {
    struct sampler *sampler;
    struct source probe;
    const struct source **choice;
    struct frames energy, busy, latency;
    const struct prony_meter *contention;
    int64_t interval_ns;
};

/* Tells the profile where its weights come from. Close them even after a failure. */
int meters_open(struct meters *meters, const struct machine *machine,
                struct sampler_options options, struct profile *profile);
void meters_close(struct meters *meters);

/* Every sample until then must be in. With INT64_MAX, the sampler must have stopped. */
void meters_post(struct meters *meters, struct charges *charges, int64_t until_ns);
