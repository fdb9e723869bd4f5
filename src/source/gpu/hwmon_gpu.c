/* AMD's and Intel's GPUs, from the hwmon chips of amdgpu, i915 and xe. */
#include "base/array.h"
#include "base/text.h"
#include "machine/hwmon.h"
#include "source/gpu/gpu_meters.h"

#include <stdlib.h>

/* The files of a sensor, best first, as globs within the chip's directory. */
static const struct sensor_file {
    const char *driver;
    enum gpu_sensor sensor;
    const char *glob;
    double scale;
    const char *label; /* that the channel must have; or NULL */
} sensor_files[] = {
    {"amdgpu", GPU_POWER_W, "power1_input", 1e-6},
    {"amdgpu", GPU_POWER_W, "power1_average", 1e-6},
    {"amdgpu", GPU_BUSY_PCT, "device/gpu_busy_percent", 1},
    {"amdgpu", GPU_CLOCK_MHZ, "freq1_input", 1e-6},
    {"amdgpu", GPU_TEMP_C, "temp[12]_input", 1e-3}, /* the edge, or else the junction */

    /* The chips named i915_gtN are parts of this one. */
    {"i915", GPU_ENERGY_J, "energy1_input", 1e-6},
    {"i915", GPU_CLOCK_MHZ, "device/drm/card*/gt_act_freq_mhz", 1},
    {"i915", GPU_TEMP_C, "temp1_input", 1e-3},

    /* The card includes the package. The first kernels had one channel, with no label. */
    {"xe", GPU_ENERGY_J, "energy*_input", 1e-6, "card"},
    {"xe", GPU_ENERGY_J, "energy*_input", 1e-6, "pkg"},
    {"xe", GPU_ENERGY_J, "energy1_input", 1e-6},
    {"xe", GPU_CLOCK_MHZ, "device/tile0/gt0/freq0/act_freq", 1},
    {"xe", GPU_TEMP_C, "temp*_input", 1e-3, "pkg"},
};

struct hwmon_gpu {
    struct kernel_file runtime_status, files[GPU_SENSORS];
    double scales[GPU_SENSORS];
    struct gpu_meters meters;
};

struct hwmon_gpus {
    struct hwmon_gpu *items;
    size_t count;
};

/* Reading a sensor would wake a GPU that runtime power management has turned off. */
static bool is_suspended(struct hwmon_gpu *gpu)
{
    char status[32];
    return kernel_file_text(&gpu->runtime_status, status, sizeof status) == 0 &&
           starts_with(status, "suspend");
}

static bool has_label(const char *input_path, const char *wanted)
{
    char label[32];
    int stem = (int)(strlen(input_path) - strlen("input"));
    return sysroot_text(label, sizeof label, "%.*slabel", stem, input_path) == 0 &&
           strcmp(label, wanted) == 0;
}

static bool open_sensor(struct hwmon_gpu *gpu, const struct hwmon_chip *chip,
                        const struct sensor_file *kind)
{
    struct kernel_file *file = &gpu->files[kind->sensor];
    struct path_list list = sysroot_glob("%s/%s", chip->directory, kind->glob);
    bool works = false;
    for (size_t i = 0; !works && i < list.count; i++) {
        int64_t number;
        /* amdgpu has files for sensors that the GPU lacks, whose reads fail. */
        works = (!kind->label || has_label(list.paths[i], kind->label)) &&
                kernel_file_open(file, "%s", list.paths[i]) == 0 &&
                (is_suspended(gpu) || kernel_file_number(file, &number) == 0);
        if (!works)
            kernel_file_close(file);
    }
    path_list_free(&list);
    gpu->scales[kind->sensor] = kind->scale;
    return works;
}

/* Only an APU has a northbridge voltage. Its power includes that of the CPU cores. */
static bool is_apu(const struct hwmon_chip *chip)
{
    return strcmp(chip->name, "amdgpu") == 0 && sysroot_exists("%s/in1_input", chip->directory);
}

static int add_gpu(struct hwmon_gpus *self, struct source_context *context,
                   const struct hwmon_chip *chip)
{
    struct hwmon_gpu *gpu = APPEND(self->items, self->count);
    if (!gpu)
        return fail_no_memory();
    if (kernel_file_open(&gpu->runtime_status, "%s/device/power/runtime_status", chip->directory))
        kernel_file_close(&gpu->runtime_status);

    bool has[GPU_SENSORS] = {0};
    for (size_t i = 0; i < LENGTH(sensor_files); i++) {
        const struct sensor_file *kind = &sensor_files[i];
        if (strcmp(kind->driver, chip->name) == 0 && !has[kind->sensor] &&
            !(kind->sensor == GPU_POWER_W && is_apu(chip)))
            has[kind->sensor] = open_sensor(gpu, chip, kind);
    }
    char description[sizeof chip->name + sizeof chip->device];
    text_format(description, sizeof description, "%s %s", chip->name, chip->device);
    gpu_meters_declare(&gpu->meters, context, gpu_next_index(context), text_trim(description), has);
    return 0;
}

/* This is much quicker than listing the chips. A copy of a machine need not have /sys/module. */
static bool may_have_driver(void)
{
    return !sysroot_is_live() || sysroot_exists("/sys/module/amdgpu") ||
           sysroot_exists("/sys/module/i915") || sysroot_exists("/sys/module/xe");
}

static int hwmon_gpu_open(struct source_context *context, void *state)
{
    struct hwmon_gpus *self = state;
    struct hwmon_chips chips = {0};
    int status = gpu_check_wanted(context);
    if (status == 0 && may_have_driver())
        status = hwmon_find(&chips);
    for (size_t i = 0; status == 0 && i < chips.count; i++)
        if (has_word(HWMON_GPU_DRIVERS, chips.items[i].name))
            status = add_gpu(self, context, &chips.items[i]);
    free(chips.items);
    if (status == 0 && self->count == 0)
        return source_unavailable(context, -ENOENT, "for such a GPU, load its driver",
                                  "the kernel lists no sensors of amdgpu, i915 or xe");
    return status;
}

static void sample_gpu(struct hwmon_gpu *gpu, const struct source_context *context)
{
    double readings[GPU_SENSORS];
    bool is_off = is_suspended(gpu);
    for (enum gpu_sensor sensor = 0; sensor < GPU_SENSORS; sensor++) {
        int64_t number;
        bool is_known = !is_off && gpu_needs(&gpu->meters, sensor) &&
                        kernel_file_number(&gpu->files[sensor], &number) == 0 && number >= 0;
        readings[sensor] = is_known ? (double)number * gpu->scales[sensor] : NAN;
    }
    if (is_off)
        readings[GPU_POWER_W] = readings[GPU_BUSY_PCT] = 0;
    gpu_meters_set(&gpu->meters, context, readings);
}

static void hwmon_gpu_sample(struct source_context *context, void *state)
{
    struct hwmon_gpus *self = state;
    for (size_t i = 0; i < self->count; i++)
        sample_gpu(&self->items[i], context);
}

static void hwmon_gpu_close(void *state)
{
    struct hwmon_gpus *self = state;
    for (struct hwmon_gpu *gpu = self->items; gpu < self->items + self->count; gpu++) {
        kernel_file_close(&gpu->runtime_status);
        for (enum gpu_sensor sensor = 0; sensor < GPU_SENSORS; sensor++)
            kernel_file_close(&gpu->files[sensor]);
    }
    free(self->items);
}

const struct source hwmon_gpu_source = {
    .name = "hwmon-gpu",
    .summary = "AMD and Intel GPUs, from hwmon",
    .supplies = GPU_METERS,
    .silence = "the GPU was suspended, or its sensor gave no reading",
    .speed = SOURCE_SLOW, /* a read may wait for the GPU's firmware */
    .shortest_period_ns = GPU_POWER_PERIOD,
    .longest_period_ns = SECOND,
    .state_size = sizeof(struct hwmon_gpus),
    .open = hwmon_gpu_open,
    .sample = hwmon_gpu_sample,
    .close = hwmon_gpu_close,
};
