/* The uncore events that add up to each quantity, for each processor design. */
#pragma once

#include "machine/models.h"

#include <stddef.h>

enum uncore_quantity {
    BYTES_READ,
    BYTES_WRITTEN,
    BYTES_MOVED,     /* both ways, where they cannot be told apart */
    QUEUE_OCCUPANCY, /* requests on their way to memory, added up at every tick */
    QUEUE_TICKS,     /* of the clock that those queues share */
    L3_MISSES,
    LINK_BYTES, /* between packages */
    UNCORE_QUANTITIES,
};

/* A quantity is the sum of these events, on every PMU that matches, times the weight. */
struct uncore_recipe {
    enum uncore_quantity quantity;
    const char *pmus;   /* a glob */
    const char *events; /* names or terms, between blanks; one after a minus is subtracted */
    double weight;
    unsigned designs; /* a set of enum uncore_design; 0 where the kernel's names are enough */
    bool unplaced;    /* the PMU's cpumask does not tell which package it is in */
    const char *note;
};

/* Best first. A row with no PMUs ends it. */
extern const struct uncore_recipe uncore_recipes[];
