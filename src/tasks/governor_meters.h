/* The meters that the governor needs: a daemon's, or else those of a sampler of its own. */
#pragma once

#include "client/connection.h"
#include "tasks/pressure.h"

struct package_inputs {
    const struct prony_meter *power, *concurrency;
    struct package_scale scale;
};

struct governor_meters {
    const struct machine *machine;
    struct connection connection;
    int64_t refreshed_ns;

    /* Each is NULL where the board lacks it. */
    const struct prony_meter *power, *contention, *neighbour;
    const struct prony_meter **busy; /* for each CPU that we may use */
    struct package_inputs *packages;
};

/* Close it even after a failure. */
int governor_meters_open(struct governor_meters *view, const struct machine *machine,
                         const char *directory);
void governor_meters_close(struct governor_meters *view);

/* Follows a daemon that has restarted. */
void governor_meters_refresh(struct governor_meters *view, int64_t now_ns);

/* `running` is how many of our workers are at work in that package. */
enum pressure_level governor_meters_pressure(struct governor_meters *view, size_t package,
                                             double running);

/* Fails, with the reason, where nothing measures the system's power. */
int governor_meters_require_power(const struct governor_meters *view);

/* The system's mean power since *since_ns; NAN where it is unknown or stale. */
double governor_meters_power_w(const struct governor_meters *view, int64_t *since_ns);
