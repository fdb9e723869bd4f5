/* Energy from the powercap class: RAPL's registers in microjoules, which wrap as they do. */
#include "base/clock.h"
#include "base/text.h"
#include "source/common/sensors.h"
#include "source/energy/powercap_zones.h"
#include "source/source.h"

#include <stdlib.h>

#define PERMISSION_REMEDY                                                                          \
    "run as root, or beside a 'prony daemon' of root's; or, if every user may see fast energy "    \
    "readings: sudo chmod a+r " POWERCAP_DIRECTORY "/intel-rapl*:*/energy_uj"
#define FIRMWARE_REMEDY "check that the firmware or the hypervisor allows RAPL"
#define CONTAINER_REMEDY                                                                           \
    "give the container /sys/devices/virtual/powercap too (with Docker: --security-opt "           \
    "systempaths=unconfined)"

struct powercap {
    struct energy_counters energy; /* first, so that it is also the state */
    struct powercap_zones zones;
};

static bool read_zone(void *state, size_t key, uint64_t *steps)
{
    int64_t microjoules = -1;
    kernel_file_number(&((struct powercap *)state)->zones.items[key].file, &microjoules);
    *steps = (uint64_t)microjoules;
    return microjoules >= 0;
}

static unsigned die_with_id(const struct machine *machine, int package, int die_id)
{
    if (machine->die_count == machine->package_count)
        return UNNAMED_PART;
    for (const struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count; cpu++) {
        int64_t id;
        if (cpu->package == package &&
            sysroot_number(&id, CPU_DIRECTORY "/cpu%u/topology/die_id", cpu->id) == 0 &&
            id == die_id)
            return (unsigned)cpu->die;
    }
    return UNNAMED_PART;
}

static struct energy_sensor sensor_of(const struct machine *machine,
                                      const struct powercap_zone *zone)
{
    struct energy_sensor sensor = {
        .domain = zone->domain,
        .step_uj = 1,
        .modulus = zone->modulus_uj,
        .may_be_zero = !identity_is_guest(&machine->identity),
    };
    if (zone->package_id != NO_INDEX)
        sensor.package = package_with_id(machine, zone->package_id);
    if (zone->die_id != NO_INDEX) {
        sensor.is_part = true;
        sensor.part = SCOPE(DIE, die_with_id(machine, sensor.package, zone->die_id));
    }
    return sensor;
}

/* Also for each meter, since other zones may work and leave the source with no reason to give. */
static void explain_lack(struct source_context *context, const struct energy_sensor *sensor,
                         int status, const char *remedy)
{
    char text[ERROR_TEXT_SIZE];
    text_format(text, sizeof text, "%s; %s", error_text(), remedy);
    const char *quantity = energy_quantity(sensor->domain);
    declare_absent(context, SYSTEM_SCOPE, quantity, text);
    if (sensor->domain != ENERGY_PLATFORM)
        declare_absent(context, SCOPE(PACKAGE, sensor->package), quantity, text);
    sensor_failed(context, status, remedy);
}

static void open_zone(struct source_context *context, struct powercap *self, size_t index)
{
    struct energy_sensor sensor = sensor_of(context->machine, &self->zones.items[index]);
    struct kernel_file *file = &self->zones.items[index].file;
    sensor.key = index;
    int status = kernel_file_open(file, "%s/energy_uj", self->zones.items[index].directory);
    bool forbidden = status == -EACCES || status == -EPERM;
    if (forbidden)
        error_set("no permission to read %s", file->path);
    if (status == 0 && (status = energy_counters_add(&self->energy, sensor)) == -ENODATA)
        error_set("%s gives no count, or only 0", file->path);
    if (status < 0)
        explain_lack(context, &sensor, status, forbidden ? PERMISSION_REMEDY : FIRMWARE_REMEDY);
}

/* AMD's core zone is one core's counter, and would pass for all of them. */
static bool is_misleading(const struct machine *machine, const struct powercap_zone *zone)
{
    enum vendor vendor = machine->identity.vendor;
    return zone->domain == ENERGY_CORES && (vendor == VENDOR_AMD || vendor == VENDOR_HYGON);
}

static int powercap_open(struct source_context *context, void *state)
{
    struct powercap *self = state;
    int status = powercap_zones_find(&self->zones);
    if (status < 0)
        return status;
    if (self->zones.count == 0 && *self->zones.hidden)
        return source_unavailable(context, -ENOLINK, CONTAINER_REMEDY,
                                  "the zone %s is listed, but its target is not visible",
                                  self->zones.hidden);
    if (self->zones.count == 0)
        return sensor_missing(context, "RAPL zones", POWERCAP_DIRECTORY,
                              "on Intel and AMD: sudo modprobe intel_rapl_msr");

    self->energy.read = read_zone;
    for (size_t i = 0; i < self->zones.count; i++)
        if (!is_misleading(context->machine, &self->zones.items[i]))
            open_zone(context, self, i);
    energy_counters_declare(&self->energy, context);
    return sensor_outcome(context, self->energy.count > 0);
}

static void powercap_close(void *state)
{
    struct powercap *self = state;
    for (size_t i = 0; i < self->zones.count; i++)
        kernel_file_close(&self->zones.items[i].file);
    free(self->zones.items);
    energy_counters_free(&self->energy);
}

const struct source powercap_source = {
    .name = "powercap",
    .summary = "energy and power, from RAPL through sysfs",
    .supplies = ENERGY_METERS,
    .silence = ENERGY_SILENCE,
    .shortest_period_ns = MILLISECOND, /* at which the hardware updates them */
    .state_size = sizeof(struct powercap),
    .open = powercap_open,
    .sample = energy_counters_sample,
    .close = powercap_close,
};
