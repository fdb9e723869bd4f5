/* Divides the machine's energy among cgroups and processes by their CPU time. */
#pragma once

#include "attribution/process_usage.h"
#include "client/energy.h"
#include "live/latest_values.h"

/* The meters that it reads. */
#define BUSY_TIME_METERS  "system.busy_s", "system.online_s"
#define ATTRIBUTION_GLOBS "system.*energy*_j", BUSY_TIME_METERS

struct attribution_options {
    struct cgroup_limits limits;
    bool has_processes;
};

/* The parts add up to the total. All are NAN while no meter has given any energy. */
struct energy_parts {
    double total_j, idle_j, cgroups_j;
    double unattributed_j; /* of busy time that no cgroup counted */
    double seconds;        /* that the meter's frames covered */
};

struct attribution_table {
    struct cgroup_table cgroups;
    struct process_usage processes;
    double seconds; /* between the scans; 0 until there have been two */
    struct energy_parts energy;
    enum energy_kind kind;
    struct meter_record energy_record; /* its name is empty until there is one */
    bool meter_is_known;               /* as of the last call of attribution_is_due() */
    bool has_processes;
    uint64_t scan_count;

    int64_t scan_ns;
    int64_t seen_frame_ns; /* of the energy meter, at that call */
    uint64_t list_version;

    /* The board's counters, when each was last known. */
    struct timed_total {
        double value;
        int64_t time_ns;
    } joules[ENERGY_KINDS], busy_s, online_s;
};

/* A failure means that there are no cgroups. The table works without them, and must be closed. */
int attribution_open(struct attribution_table *table, const struct attribution_options *options);
void attribution_close(struct attribution_table *table);

/* Call it after each update of `latest`. A scan is due just after the energy meter has changed, so
 * that energy and CPU time cover the same period, and no energy is finer than the board's. */
bool attribution_is_due(struct attribution_table *table, const struct latest_values *latest,
                        int64_t interval_ns);

/* Adds what was used since the last scan. The first scan only starts the counts. */
void attribution_scan(struct attribution_table *table, const struct latest_values *latest);

/* Forgets the totals and whatever has ended. Counting goes on from the last scan. */
void attribution_restart(struct attribution_table *table);
