/* Energy from perf's power PMUs, where the kernel has already dealt with units and wraps. */
#include "base/array.h"
#include "base/clock.h"
#include "machine/cpu_list.h"
#include "source/common/perf_events.h"
#include "source/common/sensors.h"
#include "source/energy/energy_counter.h"
#include "source/energy/powercap_zones.h"
#include "source/source.h"

#include <stdlib.h>

static const struct power_event {
    const char *pmu, *name;
    enum energy_domain domain;
    bool by_core;
} power_events[] = {
    {"power", "energy-pkg", ENERGY_PACKAGE},
    {"power", "energy-ram", ENERGY_DRAM},
    {"power", "energy-cores", ENERGY_CORES},
    {"power", "energy-gpu", ENERGY_GPU},
    {"power", "energy-psys", ENERGY_PLATFORM},
    {"power_core", "energy-core", ENERGY_CORES, .by_core = true},
};

struct power_counter {
    struct counters *counters;
    uint64_t total;
};

struct perf_power {
    struct energy_counters energy; /* first, so that it is also the state */
    struct event events[LENGTH(power_events)];
    struct power_counter *items;
    size_t count;
};

static bool read_total(void *state, size_t key, uint64_t *steps)
{
    struct power_counter *item = &((struct perf_power *)state)->items[key];
    const struct count *count = counters_read(item->counters);
    *steps = item->total += count->known ? count->rise : 0;
    return count->known;
}

/* The first CPU of the PMU's mask in this package. */
static const struct cpu *leader_of(const struct machine *machine, const struct pmu *pmu,
                                   int package, size_t *listed)
{
    const struct cpu *leader = NULL;
    *listed = 0;
    for (const struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count; cpu++)
        if (cpu->package == package && cpu_list_has(pmu->cpus, cpu->id) && ++*listed == 1)
            leader = cpu;
    return leader;
}

/* False for a CPU whose counter another one already gives. */
static bool place_sensor(const struct machine *machine, const struct pmu *pmu,
                         const struct power_event *event, const struct cpu *cpu,
                         struct energy_sensor *sensor)
{
    if (!cpu_list_has(pmu->cpus, cpu->id))
        return false;
    sensor->package = cpu->package;
    if (event->by_core) {
        sensor->is_part = true;
        sensor->part = SCOPE(CORE, cpu->core);
        return true;
    }

    /* Intel counts for each die. AMD counts for the package, though some kernels list its dies. */
    size_t listed;
    const struct cpu *leader = leader_of(machine, pmu, cpu->package, &listed);
    bool by_die = machine->identity.vendor == VENDOR_INTEL && event->domain != ENERGY_PLATFORM;
    sensor->is_part = by_die && listed > 1 && machine->die_count > machine->package_count;
    sensor->part = SCOPE(DIE, cpu->die);
    return by_die || cpu == leader;
}

static int open_counter(struct perf_power *self, const struct event *event, const struct cpu *cpu,
                        struct energy_sensor sensor)
{
    struct power_counter *item = APPEND(self->items, self->count);
    if (!item)
        return -ENOMEM;
    sensor.key = self->count - 1;
    int status = counters_open(event, 1, (struct counter_target){COUNT_CPU, .cpu = cpu->id},
                               &item->counters);
    return status < 0 ? status : energy_counters_add(&self->energy, sensor);
}

/* On servers the kernel lists psys even where the board leaves it at 0, and it would then shut out
 * a power meter that works. The powercap driver does look. */
static bool platform_counts(const struct machine *machine)
{
    if (machine->model->rapl != RAPL_JOULE_PSYS)
        return true;
    struct powercap_zones zones;
    bool listed = false;
    powercap_zones_find(&zones);
    for (size_t i = 0; i < zones.count; i++)
        listed |= zones.items[i].domain == ENERGY_PLATFORM;
    free(zones.items);
    return listed;
}

static int open_event(struct source_context *context, struct perf_power *self, size_t index)
{
    const struct machine *machine = context->machine;
    const struct power_event *event = &power_events[index];
    struct pmu pmu;
    if (pmu_find(event->pmu, &pmu) < 0 || !pmu_has_event(&pmu, event->name) ||
        event_on_pmu(&self->events[index], &pmu, event->name) < 0 ||
        (event->by_core && !core_energy_is_wanted(context)) ||
        (event->domain == ENERGY_PLATFORM && !platform_counts(machine)))
        return 0;

    struct energy_sensor sensor = {
        .domain = event->domain,
        .step_uj = pmu_event_scale(&pmu, event->name) * 1e6,
        .is_total = true,
    };
    /* A sum with a part missing would read low, so an event fails whole. */
    size_t kept = self->energy.count;
    int status = 0;
    for (size_t i = 0; status == 0 && i < machine->cpu_count; i++)
        if (place_sensor(machine, &pmu, event, &machine->cpus[i], &sensor))
            status = open_counter(self, &self->events[index], &machine->cpus[i], sensor);
    if (status < 0)
        self->energy.count = kept;
    return status;
}

static int no_counters(struct source_context *context)
{
    return sensor_missing(context, "RAPL energy counters", PMU_DIRECTORY "/power",
                          "on Intel and AMD: sudo modprobe rapl");
}

static int perf_power_open(struct source_context *context, void *state)
{
    struct perf_power *self = state;
    struct pmu pmu;
    if (pmu_find("power", &pmu) < 0)
        return no_counters(context);
    int diagnosis = source_require_live(context);
    if (diagnosis < 0)
        return diagnosis;

    self->energy.read = read_total;
    for (size_t i = 0; i < LENGTH(power_events) && diagnosis != -EACCES; i++) {
        int status = open_event(context, self, i);
        diagnosis = status < 0 ? status : diagnosis;
    }
    if (self->energy.count == 0)
        return diagnosis < 0 ? perf_unavailable(context, diagnosis, true) : no_counters(context);
    energy_counters_declare(&self->energy, context);
    return 0;
}

static void perf_power_close(void *state)
{
    struct perf_power *self = state;
    for (size_t i = 0; i < self->count; i++)
        counters_close(self->items[i].counters);
    free(self->items);
    energy_counters_free(&self->energy);
}

const struct source perf_power_source = {
    .name = "perf-power",
    .summary = "energy and power, from RAPL through perf",
    .supplies = ENERGY_METERS,
    .silence = ENERGY_SILENCE,
    .shortest_period_ns = MILLISECOND, /* at which the hardware updates them */
    .state_size = sizeof(struct perf_power),
    .open = perf_power_open,
    .sample = energy_counters_sample,
    .close = perf_power_close,
};
