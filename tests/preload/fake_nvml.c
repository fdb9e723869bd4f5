/* A stand-in for libnvidia-ml.so.1, which plays the script in $FAKE_NVML that helpers/fake_gpus.py
 * writes. It takes nothing from Prony's declarations: compiled with -include nvml.h, it is checked
 * against NVIDIA's. Time starts at the first nvmlInit_v2(). */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef NVML_API_VERSION
typedef unsigned nvmlReturn_t, nvmlClockType_t, nvmlTemperatureSensors_t;
typedef struct nvmlDevice_st *nvmlDevice_t;
typedef struct {
    unsigned gpu, memory;
} nvmlUtilization_t;
typedef struct {
    unsigned fieldId, scopeId;
    long long timestamp, latencyUsec;
    unsigned valueType, nvmlReturn;
    union {
        unsigned uiVal;
        unsigned long long ullVal;
    } value;
} nvmlFieldValue_t;
#endif

enum { OK, UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, NO_DRIVER = 9, LOST = 15 };
enum { MAX_GPUS = 16, MAX_POINTS = 4096 };

#define COUNTER_STEP_S 0.1
#define EARLIER_JOULES 5e8

struct period {
    double from, to;
};

static struct gpu {
    char uuid[64], model[64];
    double refusal, has_counter, has_instant;
    struct period lost, not_ready, stuck; /* the last two are of the counter alone */
    struct point {
        double time, watts, reported_watts;
    } points[MAX_POINTS];
    size_t point_count;
} gpus[MAX_GPUS];

static unsigned gpu_count, references;
static double init_error, origin, connected_at;
static struct period reload = {INFINITY, INFINITY};
static FILE *log_file;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9 - origin;
}

static bool is_now(struct period period)
{
    double time = now();
    return time >= period.from && time < period.to;
}

static const char *next_word(FILE *script)
{
    static char word[64];
    if (fscanf(script, "%63s", word) != 1)
        abort();
    return word;
}

static double next_number(FILE *script)
{
    return strtod(next_word(script), NULL);
}

static void read_period(FILE *script, struct period *period)
{
    period->from = next_number(script);
    period->to = next_number(script);
}

static void read_gpu(FILE *script, struct gpu *gpu)
{
    snprintf(gpu->uuid, sizeof gpu->uuid, "%s", next_word(script));
    snprintf(gpu->model, sizeof gpu->model, "%s", next_word(script));
    gpu->refusal = next_number(script);
    gpu->has_counter = next_number(script);
    gpu->has_instant = next_number(script);
    read_period(script, &gpu->lost);
    read_period(script, &gpu->not_ready);
    read_period(script, &gpu->stuck);
    gpu->point_count = (size_t)next_number(script);
    for (struct point *point = gpu->points; point < gpu->points + gpu->point_count; point++) {
        point->time = next_number(script);
        point->watts = next_number(script);
        point->reported_watts = next_number(script);
    }
}

static void read_script(void)
{
    const char *path = getenv("FAKE_NVML"), *log_path = getenv("FAKE_NVML_LOG");
    FILE *script = path ? fopen(path, "re") : NULL;
    if (!script || !log_path || !(log_file = fopen(log_path, "ae")))
        abort();
    setvbuf(log_file, NULL, _IOLBF, 0);
    init_error = next_number(script);
    read_period(script, &reload);
    gpu_count = (unsigned)next_number(script);
    for (unsigned i = 0; i < gpu_count; i++)
        read_gpu(script, &gpus[i]);
    fclose(script);
    origin = now();
}

static const struct point *point_now(const struct gpu *gpu)
{
    double time = now();
    size_t i = 0;
    while (i + 1 < gpu->point_count && gpu->points[i + 1].time <= time)
        i++;
    return &gpu->points[i];
}

static double joules_until(const struct gpu *gpu, double time)
{
    double joules = 0;
    for (size_t i = 0; i < gpu->point_count && gpu->points[i].time < time; i++) {
        double end = i + 1 < gpu->point_count ? fmin(gpu->points[i + 1].time, time) : time;
        joules += gpu->points[i].watts * (end - gpu->points[i].time);
    }
    return joules;
}

/* A connection from before the reload never works again. */
static nvmlReturn_t check_driver(void)
{
    if (references == 0)
        return UNINITIALIZED;
    return connected_at < reload.from && now() >= reload.from ? LOST : OK;
}

static nvmlReturn_t check(nvmlDevice_t device)
{
    if (!device)
        abort();
    return is_now(((struct gpu *)device)->lost) ? LOST : check_driver();
}

nvmlReturn_t nvmlInit_v2(void)
{
    if (!log_file)
        read_script();
    fprintf(log_file, "init %f\n", now());
    if (init_error > 0 || is_now(reload))
        return init_error > 0 ? (nvmlReturn_t)init_error : NO_DRIVER;
    if (references++ == 0)
        connected_at = now();
    return OK;
}

nvmlReturn_t nvmlShutdown(void)
{
    if (references-- == 0)
        abort();
    return OK;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = gpu_count;
    return check_driver();
}

/* The reloaded driver lists the GPUs in the opposite order. */
nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    if (index >= gpu_count)
        return INVALID_ARGUMENT;
    struct gpu *gpu = &gpus[connected_at >= reload.to ? gpu_count - 1 - index : index];
    *device = (nvmlDevice_t)gpu;
    return gpu->refusal > 0 ? (nvmlReturn_t)gpu->refusal : check(*device);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
    snprintf(name, length, "NVIDIA %s", ((struct gpu *)device)->model);
    return check(device);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length)
{
    snprintf(uuid, length, "%s", ((struct gpu *)device)->uuid);
    return check(device);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
    const struct gpu *gpu = (struct gpu *)device;
    if (gpu->has_counter == 0 || is_now(gpu->not_ready))
        return gpu->has_counter == 0 ? NOT_SUPPORTED : 27;
    double time = is_now(gpu->stuck) ? gpu->stuck.from : now();
    double before = connected_at >= reload.to ? -joules_until(gpu, reload.to) : EARLIER_JOULES;
    double joules = before + joules_until(gpu, floor(time / COUNTER_STEP_S) * COUNTER_STEP_S);
    *energy = (unsigned long long)(1e3 * fmax(joules, 0));
    return check(device);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power)
{
    *power = (unsigned)(1e3 * point_now((struct gpu *)device)->reported_watts);
    return check(device);
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values)
{
    const struct gpu *gpu = (struct gpu *)device;
    for (nvmlFieldValue_t *field = values; field < values + count; field++) {
        bool is_known = gpu->has_instant > 0 && field->fieldId == 186 && field->scopeId == 0;
        field->nvmlReturn = is_known ? check(device) : NOT_SUPPORTED;
        field->valueType = 1;
        field->value.uiVal = is_known ? (unsigned)(1e3 * point_now(gpu)->watts) : 0;
    }
    return OK;
}

/* Prony calls this once on opening and once in each sample, so the log tells when it sampled. */
nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    *utilization = (nvmlUtilization_t){.gpu = 87, .memory = 12};
    if (!check(device))
        fprintf(log_file, "%s %f\n", ((struct gpu *)device)->uuid, now());
    return check(device);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock)
{
    *clock = type == 0 ? 1410 : 877;
    return check(device);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
                                      unsigned *degrees)
{
    *degrees = 96;
    return sensor == 0 ? check(device) : INVALID_ARGUMENT;
}
