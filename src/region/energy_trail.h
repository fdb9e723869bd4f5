/* Turns the readings of an energy counter into the joules that the ledger shares out. All of it is
 * under the ledger's lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct energy_trail {
    int64_t period_ns; /* at which it is read */
    bool lags;         /* its readings are old when they come, as a daemon's are */

    int64_t read_at_ns, gap_ns; /* the last reading, or 0; and the time from the one before */
    double joules, watts;       /* at that reading, and over that time */
    double paid_j;              /* as far as the ledger has had it */
    uint64_t rises;             /* readings that told something new */
};

/* Settles the ledger up to the reading, or up to `now_ns` for a meter that lags. */
void energy_trail_add(struct energy_trail *trail, double joules, int64_t time_ns, int64_t now_ns);

/* Brings the ledger up to now, even if a meter that lags has had no new reading. */
void energy_trail_catch_up(struct energy_trail *trail, int64_t now_ns);

/* Whether the sensor or the daemon has fallen silent. */
bool energy_trail_is_lost(const struct energy_trail *trail, int64_t now_ns);

/* The shortest time that it can tell from what is around it. A sensor may change less often than it
 * is read, and a reading that lags may be two periods old. */
int64_t energy_trail_resolution_ns(const struct energy_trail *trail);
