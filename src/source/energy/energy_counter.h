/* From the hardware's energy counters, by whatever route they are read, to meters that never wrap
 * and count nothing twice. */
#pragma once

#include "source/source.h"

enum energy_domain {
    ENERGY_PACKAGE,
    ENERGY_CORES, /* inside the package's figure */
    ENERGY_GPU,   /* inside it too */
    ENERGY_DRAM,  /* outside it */
    ENERGY_PLATFORM,
    ENERGY_DOMAINS
};

/* Such as "dram_energy_j". */
const char *energy_quantity(enum energy_domain domain);

/* To read every core's own counter is to wake every core, so it is done only on request. */
bool core_energy_is_wanted(const struct source_context *context);

struct energy_sensor {
    enum energy_domain domain;
    int package; /* ignored for the platform */

    /* Where a package has several such sensors, the die or core that this one covers. It gets a
     * meter beside their sum, unless its index is UNNAMED_PART. */
    bool is_part;
    struct scope part;

    double step_uj;
    uint64_t modulus; /* in steps; 0 where it is not known */
    bool is_total;    /* the kernel's own sum, which starts at 0 and has all 64 bits */
    bool may_be_zero; /* the kernel has vouched for it, so 0 is a reading like any other */
    size_t key;       /* for read() */
};

#define UNNAMED_PART UINT32_MAX

struct energy_counter;

/* The start of a source's state. Set read(), add each sensor, declare, and then sample. */
struct energy_counters {
    bool (*read)(void *state, size_t key, uint64_t *steps);

    struct energy_counter *items;
    size_t count;
    int64_t slept_ns;
    bool any_moved;
};

/* Reads the sensor once. -ENODATA, with no message, for one that fails or reads 0, as all of a
 * guest's do. Only the platform's first sensor is kept. */
int energy_counters_add(struct energy_counters *counters, struct energy_sensor sensor);

/* Declares the meters, and shortens the source's longest period so that no wrap is missed. */
void energy_counters_declare(struct energy_counters *counters, struct source_context *context);

/* The sample() of a source whose state starts with its energy_counters.
 * A meter is 0 at the first edge, and then unknown until its counter has moved. It is also unknown
 * in a frame that may have lost energy: after a suspend, a gap long enough for two wraps, or a
 * wrap of unknown size. */
void energy_counters_sample(struct source_context *context, void *state);

void energy_counters_free(struct energy_counters *counters);

/* For a descriptor's `supplies` and `silence`. */
#define ENERGY_METERS                                                                              \
    "*.energy_j *.power_w *_energy_j *.core_power_w *.gpu_power_w *.dram_power_w "                 \
    "*.platform_power_w"
#define ENERGY_SILENCE "the counter did not move, or could not be followed"
