/* A GPU's energy: from its counter while that works, and otherwise from readings of its power. */
#pragma once

#include "source/source.h"

struct gpu_energy {
    double total_j;    /* since the first edge; it never falls */
    double by_power_j; /* the total when the counter last rose, plus the integral of power since */
    double offset_j;   /* the total less the counter */

    double counter_j, power_w; /* the last known readings, or NAN */
    int64_t start_ns, counter_changed_ns, power_read_ns;
};

/* Adds a pair of readings, of which either may be NAN. Returns whether the total is up to date. */
bool gpu_energy_update(struct gpu_energy *energy, double counter_j, double power_w, int64_t now_ns,
                       enum edge edge);
