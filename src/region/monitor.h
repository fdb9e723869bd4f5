/* The samplers behind the regions, which hand each new reading to the ledger. */
#pragma once

#include "base/clock.h"
#include "board/meter.h"
#include "machine/events.h"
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
    double model_watts;                         /* of a busy CPU */
    bool running;
    int64_t start_ns, watched_ns; /* its last start, and how long it had run before that */

    /* Under the ledger's lock. */
    uint64_t sequences[CHANNELS];
    double joules; /* at the last reading; NAN before the first */
};

int monitor_open(int64_t interval_ns, struct monitor **monitor);

/* One thread at a time may call these, and it must not hold the ledger's lock. */
int monitor_start(struct monitor *monitor);
void monitor_stop(struct monitor *monitor);

/* Reads every meter now, so that the ledger is up to date. */
void monitor_catch_up(struct monitor *monitor);

/* NAN where it is unknown. */
double monitor_package_temp_c(const struct monitor *monitor, size_t package);
