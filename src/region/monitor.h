/* The samplers behind the regions, which hand each new reading to the ledger. */
#pragma once

#include "base/clock.h"
#include "board/meter.h"
#include "machine/events.h"
#include "region/energy_trail.h"
#include "region/ledger.h"

#define SHORTEST_REGION_INTERVAL MILLISECOND
#define USUAL_REGION_INTERVAL    (10 * MILLISECOND)
#define LONGEST_REGION_INTERVAL  SECOND

/* Energy is read often. The levels are not, since the clock costs an interrupt on every CPU. */
enum { QUICK_SAMPLER, SLOW_SAMPLER, SAMPLERS };

struct monitor {
    struct machine machine;
    struct sampler *samplers[SAMPLERS];
    const struct prony_meter *meters[CHANNELS]; /* NULL for each that this machine lacks */
    struct watts own_watts;
    double model_watts; /* of a busy CPU */
    bool running;
    int64_t start_ns, watched_ns; /* its last start, and how long it had run before that */

    /* Under the ledger's lock. */
    uint64_t sequences[CHANNELS];
    struct energy_trail energy;
    int64_t asked_at_ns;             /* when it last caught up, or stopped */
    struct credit energy_when_asked; /* the whole run's */
    bool is_catching_up;
};

int monitor_open(int64_t interval_ns, struct monitor **monitor);
void monitor_close(struct monitor *monitor);

/* One thread at a time may call these, and it must not hold the ledger's lock. */
int monitor_start(struct monitor *monitor);
void monitor_stop(struct monitor *monitor);

/* Reads every meter now, so that the ledger is up to date. */
void monitor_catch_up(struct monitor *monitor);

/* Whether energy was no longer being read when it last caught up. Needs the ledger's lock. */
bool monitor_lost_energy(const struct monitor *monitor);

/* NAN where it is unknown. */
double monitor_package_temp_c(const struct monitor *monitor, size_t package);
