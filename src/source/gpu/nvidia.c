/* NVIDIA's GPUs, through NVML. They have the numbers that nvidia-smi gives them. */
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "machine/nvml_library.h"
#include "source/gpu/gpu_meters.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAX_GPUS = 256 };

/* Attempts to find a lost GPU are a quarter of the time since its loss apart, up to this. */
#define LONGEST_RETRY_DELAY (30 * SECOND)

struct nvidia_gpu {
    struct nvml_device *device; /* NULL from a reconnection until the GPU is found again */
    unsigned index;
    char model[NVML_TEXT_SIZE], uuid[NVML_TEXT_SIZE];
    bool has[GPU_SENSORS];
    bool is_lost;
    bool is_visible; /* to CUDA */
    struct gpu_meters meters;
};

struct nvidia {
    struct nvml nvml;
    bool is_connected;
    struct nvidia_gpu *gpus;
    size_t count;
    struct slot *visible_energy;
    int64_t lost_ns, retry_ns; /* 0 while every GPU answers */
};

/* The usual call gives a mean over the last second on most GPUs since Ampere. */
static enum nvml_status read_milliwatts(const struct nvml *nvml, struct nvml_device *device,
                                        unsigned *milliwatts)
{
    struct nvml_field field = {.id = NVML_INSTANT_POWER_FIELD};
    if (NVML_CALL(nvml, fields, device, 1, &field) != NVML_OK || field.status != NVML_OK ||
        field.type != NVML_UNSIGNED_VALUE)
        return NVML_CALL(nvml, power, device, milliwatts);
    *milliwatts = field.value.as_unsigned;
    return NVML_OK;
}

static enum nvml_status read_sensor(const struct nvml *nvml, struct nvml_device *device,
                                    enum gpu_sensor sensor, double *value)
{
    enum nvml_status status;
    unsigned long long millijoules = 0;
    struct nvml_utilization rates = {0};
    unsigned number = 0;
    switch (sensor) {
    case GPU_ENERGY_J:
        status = NVML_CALL(nvml, energy, device, &millijoules);
        *value = (double)millijoules / 1e3;
        break;
    case GPU_POWER_W:
        status = read_milliwatts(nvml, device, &number);
        *value = number / 1e3;
        break;
    case GPU_BUSY_PCT:
        status = NVML_CALL(nvml, utilization, device, &rates);
        *value = rates.gpu_pct;
        break;
    case GPU_CLOCK_MHZ:
        status = NVML_CALL(nvml, clock, device, NVML_GRAPHICS_CLOCK, &number);
        *value = number;
        break;
    default:
        status = NVML_CALL(nvml, temperature, device, NVML_DIE_TEMPERATURE, &number);
        *value = number;
    }
    if (status != NVML_OK)
        *value = NAN;
    return status;
}

static int unavailable(struct source_context *context, enum nvml_status status)
{
    switch (status) {
    case NVML_DRIVER_NOT_LOADED:
        return source_unavailable(context, -ENODEV, "sudo modprobe nvidia",
                                  "NVIDIA's driver is not loaded");
    case NVML_NO_PERMISSION:
    case NVML_BLOCKED:
        return source_unavailable(context, -EACCES,
                                  "get access to /dev/nvidia*, or start the container with --gpus",
                                  "NVIDIA's driver refuses this process");
    case NVML_VERSION_MISMATCH:
        return source_unavailable(context, -EPROTO, "reboot, or reload the driver",
                                  "NVIDIA's library and driver are of different versions");
    default:
        return source_unavailable(context, -EIO, "see what nvidia-smi says",
                                  "NVML failed with error %u", status);
    }
}

static enum nvml_status add_gpu(struct nvidia *self, struct source_context *context, unsigned index)
{
    const struct nvml *nvml = &self->nvml;
    struct nvidia_gpu *gpu = &self->gpus[self->count];
    enum nvml_status status = nvml->device(index, &gpu->device);
    if (status != NVML_OK) {
        unavailable(context, status);
        declare_absent(context, SCOPE(GPU, index), "energy_j", error_text());
        return status;
    }
    self->count++;
    gpu->index = index;
    if (NVML_CALL(nvml, name, gpu->device, gpu->model, sizeof gpu->model) != NVML_OK)
        text_copy(gpu->model, sizeof gpu->model, "NVIDIA");
    NVML_CALL(nvml, uuid, gpu->device, gpu->uuid, sizeof gpu->uuid);

    double value;
    for (enum gpu_sensor sensor = 0; sensor < GPU_SENSORS; sensor++)
        gpu->has[sensor] = read_sensor(nvml, gpu->device, sensor, &value) == NVML_OK;
    char description[NVML_TEXT_SIZE];
    text_format(description, sizeof description, "%.38s %.12s", gpu->model, gpu->uuid);
    gpu_meters_declare(&gpu->meters, context, index, text_trim(description), gpu->has);
    return NVML_OK;
}

/* CUDA puts the fastest GPU first, unless it is told to follow the bus as NVML does. */
static bool has_cuda_order(const struct nvidia *self)
{
    const char *order = getenv("CUDA_DEVICE_ORDER");
    for (size_t i = 1; i < self->count; i++)
        if (strcmp(self->gpus[i].model, self->gpus[0].model) != 0)
            return order && strcmp(order, "PCI_BUS_ID") == 0;
    return true;
}

/* `id` is an index or the start of a UUID. NULL where we cannot tell, as for a MIG instance. */
static struct nvidia_gpu *gpu_of_cuda_id(const struct nvidia *self, const char *id)
{
    uint64_t index;
    if (parse_u64(id, &index))
        return index < self->count && has_cuda_order(self) ? &self->gpus[index] : NULL;
    for (size_t i = 0; starts_with(id, "GPU-") && i < self->count; i++)
        if (starts_with(self->gpus[i].uuid, id))
            return &self->gpus[i];
    return NULL;
}

/* NVML ignores CUDA_VISIBLE_DEVICES, but a command that inherits it uses only those GPUs. */
static void declare_visible_energy(struct nvidia *self, struct source_context *context)
{
    const char *variable = getenv("CUDA_VISIBLE_DEVICES");
    char list[MAX_GPUS * 48];
    bool inherits =
        context->options->subject == SUBJECT_COMMAND || context->options->pid == getpid();
    if (!variable || !inherits || !text_copy(list, sizeof list, variable))
        return;
    /* An empty or negative entry ends the list. */
    for (char *rest = list, *id; (id = strsep(&rest, ",")) && *id && *id != '-';) {
        struct nvidia_gpu *gpu = gpu_of_cuda_id(self, text_trim(id));
        if (!gpu || !gpu->meters.slots[GPU_ENERGY_J])
            return;
        gpu->is_visible = true;
    }
    self->visible_energy = declare_counter(context, SCOPE(CMD, 0), "accelerator_energy_j", 1e-6);
    slot_note(self->visible_energy, "the GPUs in CUDA_VISIBLE_DEVICES");
    for (size_t i = 0; i < self->count; i++)
        if (self->gpus[i].is_visible)
            slot_depend(self->visible_energy, self->gpus[i].meters.slots[GPU_ENERGY_J]);
}

/* A search for a missing library takes 80 system calls, so it needs a sign of a driver: the device,
 * the kernel module or WSL's device; or else the user's own choice of libraries. A sysroot with the
 * device is our host's root, and one without is a copy of another machine. */
static int load_library(struct source_context *context, struct nvml *nvml)
{
    bool has_driver = sysroot_exists("/dev/nvidiactl") ||
                      (sysroot_is_live() && sysroot_exists("/proc/driver/nvidia"));
    bool may_have_library =
        sysroot_is_live() &&
        (sysroot_exists("/dev/dxg") || getenv("LD_LIBRARY_PATH") || getenv("LD_PRELOAD"));
    int status = has_driver || may_have_library ? nvml_load(nvml) : -ELIBACC;
    if (status == -ELIBACC && !has_driver)
        return source_unavailable(context, -ENOENT, "if there is a GPU, load its driver",
                                  "no NVIDIA GPU was found");
    return status;
}

static int nvidia_open(struct source_context *context, void *state)
{
    struct nvidia *self = state;
    int error = gpu_check_wanted(context);
    if (error < 0 || (error = load_library(context, &self->nvml)) < 0)
        return error;

    unsigned count = 0;
    enum nvml_status status = nvml_acquire(&self->nvml);
    self->is_connected = status == NVML_OK;
    if (status != NVML_OK || (status = self->nvml.count(&count)) != NVML_OK)
        return unavailable(context, status);
    if (count == 0)
        return source_unavailable(context, -ENODEV, "see what nvidia-smi says",
                                  "NVIDIA's driver lists no GPU");
    if (!(self->gpus = calloc(MIN(count, MAX_GPUS), sizeof *self->gpus)))
        return fail_no_memory();

    for (unsigned index = 0; index < MIN(count, MAX_GPUS); index++)
        status = add_gpu(self, context, index);
    if (self->count == 0)
        return unavailable(context, status);
    declare_visible_energy(self, context);
    return 0;
}

/* A reloaded driver may number the GPUs differently. */
static void find_again(const struct nvml *nvml, struct nvidia_gpu *gpu)
{
    unsigned count = 0;
    nvml->count(&count);
    for (unsigned index = 0; index < MIN(count, MAX_GPUS); index++) {
        struct nvml_device *device;
        char uuid[NVML_TEXT_SIZE] = "";
        if (nvml->device(index, &device) != NVML_OK)
            continue;
        NVML_CALL(nvml, uuid, device, uuid, sizeof uuid);
        if (*gpu->uuid ? strcmp(uuid, gpu->uuid) == 0 : index == gpu->index)
            gpu->device = device;
    }
}

static void reconnect(struct nvidia *self)
{
    if (self->is_connected)
        nvml_disconnect(&self->nvml);
    for (size_t i = 0; i < self->count; i++)
        self->gpus[i].device = NULL;
    self->is_connected = nvml_acquire(&self->nvml) == NVML_OK;
}

/* Reconnecting would interrupt the GPUs that work, so it is only for when none does. */
static void recover(struct nvidia *self, const struct source_context *context)
{
    size_t lost = 0;
    for (size_t i = 0; i < self->count; i++)
        lost += self->gpus[i].is_lost;
    if (lost == 0) {
        self->lost_ns = self->retry_ns = 0;
        return;
    }
    int64_t now_ns = context->now_ns;
    if (now_ns < self->retry_ns && context->edge == EDGE_NONE)
        return;
    self->lost_ns = self->lost_ns ? self->lost_ns : now_ns;
    self->retry_ns = now_ns + MIN((now_ns - self->lost_ns) / 4, LONGEST_RETRY_DELAY);

    if (lost == self->count)
        reconnect(self);
    for (size_t i = 0; self->is_connected && i < self->count; i++)
        if (self->gpus[i].is_lost)
            find_again(&self->nvml, &self->gpus[i]);
}

static void sample_gpu(struct nvidia *self, const struct source_context *context,
                       struct nvidia_gpu *gpu)
{
    double readings[GPU_SENSORS];
    bool was_asked = false, has_answered = false;
    for (enum gpu_sensor sensor = 0; sensor < GPU_SENSORS; sensor++) {
        readings[sensor] = NAN;
        if (!gpu->has[sensor] || !gpu_needs(&gpu->meters, sensor))
            continue;
        was_asked = true;
        if (gpu->device)
            has_answered |=
                read_sensor(&self->nvml, gpu->device, sensor, &readings[sensor]) == NVML_OK;
    }
    gpu->is_lost = was_asked && !has_answered;

    uint64_t gain_uj = gpu_meters_set(&gpu->meters, context, readings);
    if (gpu->is_visible && gpu->meters.slots[GPU_ENERGY_J]->known)
        slot_add(self->visible_energy, gain_uj);
}

static void nvidia_sample(struct source_context *context, void *state)
{
    struct nvidia *self = state;
    recover(self, context);
    for (size_t i = 0; i < self->count; i++)
        sample_gpu(self, context, &self->gpus[i]);
    if (self->visible_energy && self->visible_energy->input_count == 0)
        slot_add(self->visible_energy, 0);
}

static void nvidia_close(void *state)
{
    struct nvidia *self = state;
    if (self->is_connected)
        nvml_release(&self->nvml);
    free(self->gpus);
}

const struct source nvidia_source = {
    .name = "nvml",
    .summary = "NVIDIA GPUs, from NVML",
    .supplies = GPU_METERS,
    .silence = "the GPU was lost, or its driver did not answer",
    .speed = SOURCE_SLOW, /* a call may wait for the GPU's firmware */
    .shortest_period_ns = GPU_POWER_PERIOD,
    .longest_period_ns = SECOND,
    .state_size = sizeof(struct nvidia),
    .open = nvidia_open,
    .sample = nvidia_sample,
    .close = nvidia_close,
};
