/* The run's measurement: its totals, and the frames that are attributed to the stack samples. */
#pragma once

#include "client/measurement.h"
#include "profile/profile.h"

/* A cursor over a meter's frames, with one frame of lookahead. */
struct frame_reader {
    struct prony_cursor *cursor; /* NULL where there is no such meter */
    struct prony_reading reading;
    bool has_next;
};

struct meters {
    struct measurement measurement;
    struct energy_choice energy_choice;
    struct frame_reader energy, busy, probes[CONTENTION_CAUSES];
    const struct prony_meter *core_contention, *memory_contention;
    int64_t interval_ns;
};

/* Records in the profile which meters are used. Call meters_close() even after a failure. */
int meters_open(struct meters *meters, const struct machine *machine, struct source_options sources,
                int64_t interval_ns, struct profile *profile);
void meters_close(struct meters *meters);

/* All samples up to `until_ns` must have been added. Once the profile is finished, the connection
 * must have stopped. */
void meters_attribute(struct meters *meters, struct profile *profile, int64_t until_ns);

/* After the connection has stopped. `usage` is as for measurement_figures(). */
int meters_read_totals(struct meters *meters, struct profile *profile, const struct rusage *usage);
