/* NVML, the management library that comes with NVIDIA's driver. The part of its ABI that we use is
 * declared here, so that building needs no CUDA toolkit. */
#pragma once

#include <stdint.h>

enum nvml_status {
    NVML_OK = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_DRIVER_NOT_LOADED = 9,
    NVML_BLOCKED = 17,
    NVML_VERSION_MISMATCH = 18,
};

enum {
    NVML_TEXT_SIZE = 96, /* of a name or a UUID */
    NVML_GRAPHICS_CLOCK = 0,
    NVML_DIE_TEMPERATURE = 0,
    NVML_INSTANT_POWER_FIELD = 186,
    NVML_UNSIGNED_VALUE = 1,
};

struct nvml_device;

struct nvml_utilization {
    unsigned gpu_pct, memory_pct;
};

struct nvml_field {
    unsigned id, scope;
    int64_t timestamp_us, latency_us;
    unsigned type;
    enum nvml_status status;
    union {
        unsigned as_unsigned;
        double as_double;
    } value;
};

struct nvml {
    enum nvml_status (*init)(void);
    enum nvml_status (*shutdown)(void);
    enum nvml_status (*count)(unsigned *count);
    enum nvml_status (*device)(unsigned index, struct nvml_device **device);

    /* A driver may lack these, which are then NULL. */
    enum nvml_status (*name)(struct nvml_device *, char *text, unsigned size);
    enum nvml_status (*uuid)(struct nvml_device *, char *text, unsigned size);
    enum nvml_status (*energy)(struct nvml_device *, unsigned long long *millijoules);
    enum nvml_status (*power)(struct nvml_device *, unsigned *milliwatts);
    enum nvml_status (*fields)(struct nvml_device *, int count, struct nvml_field *fields);
    enum nvml_status (*utilization)(struct nvml_device *, struct nvml_utilization *rates);
    enum nvml_status (*clock)(struct nvml_device *, unsigned domain, unsigned *mhz);
    enum nvml_status (*temperature)(struct nvml_device *, unsigned sensor, unsigned *degrees);
};

#define NVML_CALL(nvml, function, ...)                                                             \
    ((nvml)->function ? (nvml)->function(__VA_ARGS__) : NVML_NOT_SUPPORTED)

/* -ELIBACC where the library is not installed. */
int nvml_load(struct nvml *nvml);

/* Each successful acquire needs one release. Initialising can take seconds, so the process keeps
 * its last reference for the next acquire. */
enum nvml_status nvml_acquire(const struct nvml *nvml);
void nvml_release(const struct nvml *nvml);

/* Gives up the caller's reference, so that the next acquire connects to the driver anew. Its
 * devices must not be used again. */
void nvml_disconnect(const struct nvml *nvml);
