#include "machine/nvml_library.h"

#include "base/array.h"
#include "base/shared_library.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_bool has_spare_reference;

int nvml_load(struct nvml *nvml)
{
    const struct library_symbol symbols[] = {
        {"nvmlInit_v2", &nvml->init},
        {"nvmlShutdown", &nvml->shutdown},
        {"nvmlDeviceGetCount_v2", &nvml->count},
        {"nvmlDeviceGetHandleByIndex_v2", &nvml->device},
        {"nvmlDeviceGetName", &nvml->name, .is_optional = true},
        {"nvmlDeviceGetUUID", &nvml->uuid, .is_optional = true},
        {"nvmlDeviceGetTotalEnergyConsumption", &nvml->energy, .is_optional = true},
        {"nvmlDeviceGetPowerUsage", &nvml->power, .is_optional = true},
        {"nvmlDeviceGetFieldValues", &nvml->fields, .is_optional = true},
        {"nvmlDeviceGetUtilizationRates", &nvml->utilization, .is_optional = true},
        {"nvmlDeviceGetClockInfo", &nvml->clock, .is_optional = true},
        {"nvmlDeviceGetTemperature", &nvml->temperature, .is_optional = true},
    };
    return shared_library_load("libnvidia-ml.so.1", "libnvidia-ml1", symbols, LENGTH(symbols));
}

enum nvml_status nvml_acquire(const struct nvml *nvml)
{
    if (atomic_exchange(&has_spare_reference, false))
        return NVML_OK;

    /* A thread that the library starts must not receive the program's signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    enum nvml_status status = nvml->init();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

void nvml_release(const struct nvml *nvml)
{
    if (atomic_exchange(&has_spare_reference, true))
        nvml->shutdown();
}

void nvml_disconnect(const struct nvml *nvml)
{
    if (atomic_exchange(&has_spare_reference, false))
        nvml->shutdown();
    nvml->shutdown();
}
