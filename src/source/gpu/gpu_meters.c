#include "source/gpu/gpu_meters.h"

#include "base/text.h"

#include <stdlib.h>
#include <sys/param.h>

static const char *const quantities[GPU_SENSORS] = {
    [GPU_ENERGY_J] = "energy_j",   [GPU_POWER_W] = "power_w", [GPU_BUSY_PCT] = "busy_pct",
    [GPU_CLOCK_MHZ] = "clock_mhz", [GPU_TEMP_C] = "temp_c",
};

/* The GPUs' numbers are not known yet, so this goes by the text before a glob's first wildcard. */
static bool may_match_gpu(const char *glob)
{
    return strncmp(glob, "gpu", MIN(strcspn(glob, "*?[\\"), strlen("gpu"))) == 0;
}

int gpu_check_wanted(struct source_context *context)
{
    const char *disabled = secure_getenv("PRONY_NO_GPU");
    if (disabled && *disabled)
        return source_unavailable(context, -ECANCELED, "unset it", "PRONY_NO_GPU is set");

    const char *const *globs = context->options->globs;
    for (const char *const *glob = globs; glob && *glob; glob++)
        if (may_match_gpu(*glob))
            return 0;
    if (matches_globs(globs, GPU_TOTAL_ENERGY) || matches_globs(globs, GPU_TOTAL_POWER))
        return 0;
    return source_unavailable(context, -ENOTSUP, "", "no GPU meter was asked for");
}

unsigned gpu_next_index(const struct source_context *context)
{
    unsigned next = 0;
    for (size_t i = 0; i < context->catalog->count; i++) {
        const struct meter_record *record = &context->catalog->slots[i]->record;
        if (record->scope == SCOPE_GPU)
            next = MAX(next, record->scope_index + 1);
    }
    return next;
}

void gpu_meters_declare(struct gpu_meters *gpu, struct source_context *context, unsigned index,
                        const char *description, const bool has[GPU_SENSORS])
{
    struct scope scope = SCOPE(GPU, index);
    struct slot **slots = gpu->slots;
    size_t first = context->catalog->count;

    /* A rate from a counter that rises in steps would jump about, so a power sensor is preferred.
     */
    if (has[GPU_POWER_W])
        slots[GPU_ENERGY_J] = declare_counter(context, scope, "energy_j", 1e-6);
    else if (has[GPU_ENERGY_J])
        slots[GPU_ENERGY_J] = declare_energy(context, scope, "energy_j");
    for (enum gpu_sensor sensor = GPU_POWER_W; sensor < GPU_SENSORS; sensor++)
        if (has[sensor])
            slots[sensor] = declare_gauge(context, scope, quantities[sensor]);

    for (size_t i = first; i < context->catalog->count; i++)
        slot_note(context->catalog->slots[i], description);
    for (enum gpu_sensor sensor = 0; sensor < GPU_SENSORS; sensor++)
        if (!find_declared(context, scope, quantities[sensor]))
            declare_absent(context, scope, quantities[sensor],
                           "this GPU's driver reports no such value for the GPU alone");
    if (has[GPU_POWER_W] && !has[GPU_ENERGY_J]) {
        char note[sizeof(struct meter_record){0}.note];
        text_format(note, sizeof note, "%s; from power", description);
        slot_note(slots[GPU_ENERGY_J], note);
        context->longest_period_ns = GPU_POWER_PERIOD;
    }
}

static bool is_needed(const struct slot *slot)
{
    return slot && slot->needed;
}

bool gpu_needs(const struct gpu_meters *gpu, enum gpu_sensor sensor)
{
    return is_needed(gpu->slots[sensor]) ||
           (sensor == GPU_POWER_W && is_needed(gpu->slots[GPU_ENERGY_J]));
}

uint64_t gpu_meters_set(struct gpu_meters *gpu, const struct source_context *context,
                        const double readings[GPU_SENSORS])
{
    for (enum gpu_sensor sensor = GPU_POWER_W; sensor < GPU_SENSORS; sensor++)
        slot_set(gpu->slots[sensor], readings[sensor]);

    /* The frame's time may be long past, since each GPU takes a while to read. */
    bool is_known = gpu_energy_update(&gpu->energy, readings[GPU_ENERGY_J], readings[GPU_POWER_W],
                                      monotonic_ns(), context->edge);
    if (context->edge == EDGE_FIRST)
        gpu->published_uj = 0;
    else if (!is_known || gpu->energy.total_j == 0) /* it has yet to prove that it counts */
        return 0;

    double total_uj = round(gpu->energy.total_j * 1e6);
    uint64_t gain_uj = (uint64_t)(total_uj - gpu->published_uj);
    gpu->published_uj = total_uj;
    slot_add(gpu->slots[GPU_ENERGY_J], gain_uj);
    return gain_uj;
}
