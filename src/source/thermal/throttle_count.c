/* How often, and for how long, heat has made an Intel processor slow itself. */
#include "base/array.h"
#include "base/clock.h"
#include "base/sysroot.h"
#include "source/common/sensors.h"
#include "source/source.h"

#include <stdlib.h>

#define THROTTLE_FILE CPU_DIRECTORY "/cpu%u/thermal_throttle/%s"

static const struct throttle_total {
    const char *file, *quantity;
    bool of_core;
    double scale;
} totals[] = {
    {"core_throttle_count", "core_throttles", true, 1},
    {"core_throttle_total_time_ms", "core_throttled_s", true, 1e-3},
    {"package_throttle_count", "package_throttles", false, 1},
    {"package_throttle_total_time_ms", "package_throttled_s", false, 1e-3},
};

struct throttle_file {
    struct kernel_file file, spare; /* of two CPUs, as either may go offline */
    struct total_tracker tracker;
};

struct throttle_count {
    struct throttle_file *items;
    size_t count;
};

static const struct cpu *last_in_package(const struct machine *machine, int package)
{
    const struct cpu *cpu = &machine->cpus[machine->cpu_count - 1];
    while (cpu->package != package)
        cpu--;
    return cpu;
}

/* Every CPU shows the events of its core and its package, so only the first of each is read. */
static int open_total(struct source_context *context, struct throttle_count *self,
                      const struct cpu *cpu, const struct throttle_total *total)
{
    struct scope scope = total->of_core ? SCOPE(CORE, cpu->core) : SCOPE(PACKAGE, cpu->package);
    if (!meter_is_wanted(context, scope, total->quantity))
        return 0;
    struct throttle_file *item = APPEND(self->items, self->count);
    if (!item)
        return fail_no_memory();
    if (kernel_file_open(&item->file, THROTTLE_FILE, cpu->id, total->file) < 0) {
        kernel_file_close(&self->items[--self->count].file);
        return 0;
    }
    item->tracker.slot = declare_counter(context, scope, total->quantity, total->scale);
    if (!total->of_core)
        kernel_file_open(&item->spare, THROTTLE_FILE,
                         last_in_package(context->machine, cpu->package)->id, total->file);
    return 0;
}

static int throttle_count_open(struct source_context *context, void *state)
{
    const struct machine *machine = context->machine;
    if (!sysroot_exists(THROTTLE_FILE, machine->cpus[0].id, ""))
        return sensor_missing(context, "counts of thermal throttling", CPU_DIRECTORY,
                              "only Intel processors keep them; watch the clock instead");
    int status = 0;
    for (size_t i = 0; i < machine->cpu_count; i++)
        for (size_t k = 0; status == 0 && k < LENGTH(totals); k++)
            status = open_total(context, state, &machine->cpus[i], &totals[k]);
    return status;
}

static void read_total(struct throttle_file *item)
{
    int64_t total = -1;
    if (kernel_file_number(&item->file, &total) < 0 &&
        kernel_file_number(&item->spare, &total) == 0) {
        struct kernel_file silent = item->file;
        item->file = item->spare;
        item->spare = silent;
        item->tracker.started = false; /* each CPU has counted only while it was online */
    }
    if (total >= 0)
        track_total(&item->tracker, (uint64_t)total);
}

static void throttle_count_sample(struct source_context *context, void *state)
{
    (void)context;
    struct throttle_count *self = state;
    for (size_t i = 0; i < self->count; i++)
        read_total(&self->items[i]);
}

static void throttle_count_close(void *state)
{
    struct throttle_count *self = state;
    for (size_t i = 0; i < self->count; i++) {
        kernel_file_close(&self->items[i].file);
        kernel_file_close(&self->items[i].spare);
    }
    free(self->items);
}

const struct source throttle_count_source = {
    .name = "throttle-count",
    .summary = "how often and how long heat has slowed the processor",
    .supplies = "*_throttles *.core_throttled_s *.package_throttled_s",
    .silence = "the CPU is offline",
    .shortest_period_ns = 250 * MILLISECOND,
    .state_size = sizeof(struct throttle_count),
    .open = throttle_count_open,
    .sample = throttle_count_sample,
    .close = throttle_count_close,
};
