/* The meters that the governor needs: a daemon's, or else those of a sampler of its own. */
#pragma once

#include "client/connection.h"
#include "tasks/pressure.h"

struct package_view {
    const struct prony_meter *power, *concurrency;
    struct package_scale scale;
};

struct meter_view {
    const struct machine *machine;
    struct connection connection;
    int64_t refreshed_ns;

    /* Each is NULL where the board lacks it. */
    const struct prony_meter *power, *contention;
    const struct prony_meter **busy; /* for each CPU that we may use */
    struct package_view *packages;
};

/* Close it even after a failure. */
int meter_view_open(struct meter_view *view, const struct machine *machine, const char *directory);
void meter_view_close(struct meter_view *view);

/* Follows a daemon that has restarted. */
void meter_view_refresh(struct meter_view *view, int64_t now_ns);

/* `running` is how many of our workers are at work in that package. */
enum pressure_level meter_view_pressure(struct meter_view *view, size_t package, double running);

/* Fails, with the reason, where nothing measures the system's power. */
int meter_view_require_power(const struct meter_view *view);

/* The system's mean power since *since_ns; NAN where it is unknown or stale. */
double meter_view_power_w(const struct meter_view *view, int64_t *since_ns);
