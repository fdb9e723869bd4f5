/* A private sampler, whose energy and latency frames are attributed to the stack samples. */
#pragma once

#include "client/connection.h"
#include "profile/profile.h"

/* A cursor over a meter's frames, with one frame of lookahead. */
struct frame_reader {
    struct prony_cursor *cursor; /* NULL where there is no such meter */
    struct prony_reading reading;
    bool has_next;
};

struct meters {
    struct connection connection;
    struct source probe;
    struct energy_choice energy_choice;
    struct frame_reader energy, busy, latency;
    const struct prony_meter *contention;
    int64_t interval_ns;
};

/* Records in the profile which meters are used. Call meters_close() even after a failure. */
int meters_open(struct meters *meters, struct connection_options options, struct profile *profile);
void meters_close(struct meters *meters);

/* All samples up to `until_ns` must have been added. Once the profile is finished, the connection
 * must have stopped. */
void meters_attribute(struct meters *meters, struct profile *profile, int64_t until_ns);
