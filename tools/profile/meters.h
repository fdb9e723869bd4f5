/* A private sampler, whose energy and latency frames are attributed to the stack samples. */
#pragma once

#include "profile/profile.h"
#include "sampler/sampler.h"

/* A cursor over a meter's frames, with one frame of lookahead. */
struct frame_reader {
    struct prony_cursor *cursor; /* NULL where there is no such meter */
    struct prony_reading reading;
    bool has_next;
};

struct meters {
    struct sampler *sampler;
    struct source probe;
    const struct source **choice;
    struct frame_reader energy, busy, latency;
    const struct prony_meter *contention;
    int64_t interval_ns;
};

/* Records in the profile which meters are used. Call meters_close() even after a failure. */
int meters_open(struct meters *meters, const struct machine *machine,
                struct sampler_options options, struct profile *profile);
void meters_close(struct meters *meters);

/* All samples up to `until_ns` must have been added. With INT64_MAX, the sampler must have stopped.
 */
void meters_attribute(struct meters *meters, struct attribution *attribution, int64_t until_ns);
