/* The meters of one GPU, whichever driver supplies the readings. */
#pragma once

#include "source/gpu/gpu_energy.h"

enum gpu_sensor { GPU_ENERGY_J, GPU_POWER_W, GPU_BUSY_PCT, GPU_CLOCK_MHZ, GPU_TEMP_C, GPU_SENSORS };

struct gpu_meters {
    struct slot *slots[GPU_SENSORS];
    struct gpu_energy energy;
    double published_uj;
};

/* Whether the globs can match a GPU's meter, and PRONY_NO_GPU is not set. Fails an open() if not,
 * which must ask before it touches a driver. */
int gpu_check_wanted(struct source_context *context);

/* The number after those of the GPUs that have been declared. */
unsigned gpu_next_index(const struct source_context *context);

/* Declares a meter for each sensor that the GPU has. Energy and power are derived from each other
 * where it has only one. `description` becomes their note, and must tell it from the machine's
 * other GPUs. */
void gpu_meters_declare(struct gpu_meters *gpu, struct source_context *context, unsigned index,
                        const char *description, const bool has[GPU_SENSORS]);

/* Whether a sample must read this sensor. */
bool gpu_needs(const struct gpu_meters *gpu, enum gpu_sensor sensor);

/* Sets the meters from readings, which are NAN where they failed. Gives the microjoules added. */
uint64_t gpu_meters_set(struct gpu_meters *gpu, const struct source_context *context,
                        const double readings[GPU_SENSORS]);

/* Integrated power needs close readings, however long the interval is. */
#define GPU_POWER_PERIOD (50 * MILLISECOND)

/* For a descriptor's `supplies`. */
#define GPU_METERS "gpu* *.accelerator*"
