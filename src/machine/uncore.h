/* Counts events on the uncore PMUs: memory controllers, L3 slices and links between packages. */
#pragma once

#include "machine/counters.h"
#include "machine/uncore_events.h"

/* One PMU, in one of the places where it exists. */
struct uncore_unit {
    uint32_t pmu_type;
    const struct cpu *cpu; /* through which it is read */
    struct event *events;
    enum uncore_quantity *quantities; /* for each event */
    size_t event_count;
    uint64_t subtracted;       /* a bit for each event */
    struct counters *counters; /* NULL until it is started, and where it turns out to be missing */
};

struct uncore {
    const struct machine *machine;
    struct path_list pmu_names;
    const struct uncore_recipe *recipes[UNCORE_QUANTITIES]; /* NULL for what cannot be counted */
    struct uncore_unit *units;
    size_t unit_count;
};

/* Chooses the recipes, and opens nothing. False if there are none. Close it either way. */
bool uncore_discover(struct uncore *uncore, const struct machine *machine);

/* Adds the units and events of a quantity that has a recipe. */
int uncore_add(struct uncore *uncore, enum uncore_quantity quantity);

/* Starts what was added. On failure, or if nothing starts, gives a status for perf_explain(). */
int uncore_start(struct uncore *uncore);

void uncore_close(struct uncore *uncore);
