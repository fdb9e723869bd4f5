/* The background samplers, which pass each new reading to the region accounting. */
#pragma once

#include "client/connection.h"
#include "client/energy.h"
#include "machine/events.h"
#include "region/accounting.h"
#include "region/energy_tracker.h"

#define MIN_REGION_INTERVAL     MILLISECOND
#define DEFAULT_REGION_INTERVAL (10 * MILLISECOND)
#define MAX_REGION_INTERVAL     SECOND

/* Energy is sampled often. Gauges are not, because reading the clock interrupts every CPU. */
enum { ENERGY_SAMPLER, GAUGE_SAMPLER, SAMPLERS };

struct monitor {
    struct machine machine;
    struct connection connections[SAMPLERS];
    struct energy_model model;
    bool running;
    int64_t first_start_ns;

    /* Guarded by the accounting lock. */
    struct energy_choice energy_choice;
    const struct prony_meter *meters[CHANNELS]; /* whose frames drive each channel; or NULL */
    uint64_t sequences[CHANNELS];
    struct energy_tracker energy;
    double gpu_j;                         /* the GPUs' counter, as far as it has been attributed */
    int64_t flushed_at_ns;                /* time of the last flush or stop */
    struct channel_total energy_at_flush; /* for the whole run */
    bool is_flushing;
};

int monitor_open(int64_t interval_ns, struct monitor **monitor);
void monitor_close(struct monitor *monitor);

/* One thread at a time may call these, and it must not hold the accounting lock. */
int monitor_start(struct monitor *monitor);
void monitor_stop(struct monitor *monitor);

/* Reads every meter now, to bring the accounting up to date. */
void monitor_flush(struct monitor *monitor);

/* Extends the accounting from the last flush to now. Needs the accounting lock. */
void monitor_catch_up(struct monitor *monitor);

/* What a channel's figures are, and where they come from. Needs the accounting lock. */
struct meter_record monitor_record(const struct monitor *monitor, enum channel channel);

/* Whether the energy meter was stale at the last flush. Needs the accounting lock. */
bool monitor_energy_is_stale(const struct monitor *monitor);

/* NAN where it is unknown. */
double monitor_package_temp_c(const struct monitor *monitor, size_t package);
