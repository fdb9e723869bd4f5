/* Energy from hwmon's power sensors, whose readings are added up over time. */
#include "base/array.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "machine/hwmon.h"
#include "source/common/sensors.h"
#include "source/energy/energy_counter.h"
#include "source/source.h"

#include <stdlib.h>

#define ACPI_DRIVER "power_meter"

/* What ACPI's "unknown" becomes in older kernels. */
#define UNKNOWN_MICROWATTS INT64_C(4294967295000)

/* One reading cannot stand for a longer time than this. */
#define LONGEST_GAP (5 * SECOND)

/* Sensors of the same meter are added. A `label` is followed by the socket's number. */
static const struct known_sensor {
    const char *driver, *label, *file;
    enum energy_domain domain;
} known_sensors[] = {
    /* NVIDIA Grace. The module contains Grace, which contains the cores and their memory. */
    {ACPI_DRIVER, "Module Power Socket", "power1_average", ENERGY_PLATFORM},
    {ACPI_DRIVER, "Grace Power Socket", "power1_average", ENERGY_PACKAGE},
    {ACPI_DRIVER, "CPU Power Socket", "power1_average", ENERGY_CORES},
    /* Ampere: the cores and the rest of the chip; and by regulator. */
    {"apm_xgene", NULL, "power1_input", ENERGY_CORES},
    {"apm_xgene", NULL, "power1_input", ENERGY_PACKAGE},
    {"apm_xgene", NULL, "power2_input", ENERGY_PACKAGE},
    {"smpro_hwmon", NULL, "power1_input", ENERGY_CORES},
    {"smpro_hwmon", NULL, "power1_input", ENERGY_PACKAGE},
    {"smpro_hwmon", NULL, "power2_input", ENERGY_PACKAGE},
    {"smpro_hwmon", NULL, "power3_input", ENERGY_DRAM},
    {"smpro_hwmon", NULL, "power4_input", ENERGY_DRAM},
    {"smpro_hwmon", NULL, "power5_input", ENERGY_PACKAGE},
    /* AMD before Zen. */
    {"fam15h_power", NULL, "power1_input", ENERGY_PACKAGE},
};

/* An ACPI meter that names no socket is taken for the whole machine's. */
static const struct known_sensor whole_machine = {ACPI_DRIVER, NULL, "power1_average",
                                                  ENERGY_PLATFORM};

struct power_sensor {
    struct kernel_file file;
    struct slot *slot;
    const struct known_sensor *kind;
    int64_t read_at_ns;
    double fraction_uj;
    bool known;
};

struct power_meter {
    struct power_sensor *items;
    size_t count;
    bool any_found;
};

static bool read_watts(struct power_sensor *sensor, double *watts)
{
    int64_t microwatts = 0;
    kernel_file_number(&sensor->file, &microwatts);
    *watts = (double)microwatts / 1e6;
    return microwatts > 0 && microwatts < UNKNOWN_MICROWATTS;
}

/* Two drivers may read the same regulators, and two ACPI meters the same supply. */
static bool is_taken(const struct power_meter *self, const struct source_context *context,
                     const struct slot *slot, const struct known_sensor *kind)
{
    for (size_t i = 0; slot && i < self->count; i++) {
        const struct known_sensor *other = self->items[i].kind;
        if (self->items[i].slot == slot)
            return other == &whole_machine || strcmp(other->driver, kind->driver) != 0;
    }
    return slot && slot->context != context;
}

static struct slot *declare(struct source_context *context, struct scope scope,
                            const char *quantity, const struct hwmon_chip *chip)
{
    char note[sizeof(struct meter_record){0}.note] = "from readings of power";
    int64_t window_ms;
    if (sysroot_number(&window_ms, "%s/power1_average_interval", chip->directory) == 0 &&
        window_ms > 0) {
        text_format(note, sizeof note, "from power that the meter averages over %lld ms",
                    (long long)window_ms);
        /* Read once in each window, no burst falls between two readings. */
        if (window_ms < context->longest_period_ns / MILLISECOND)
            context->longest_period_ns = (int64_t)fmax((double)(window_ms * MILLISECOND),
                                                       (double)context->shortest_period_ns);
    }

    size_t first = context->catalog->count;
    struct slot *energy = declare_energy(context, scope, quantity);
    for (size_t i = first; i < context->catalog->count; i++)
        slot_note(context->catalog->slots[i], note);
    return energy;
}

static void add_sensor(struct power_meter *self, struct source_context *context,
                       const struct hwmon_chip *chip, const struct known_sensor *kind, int package)
{
    struct scope scope = kind->domain == ENERGY_PLATFORM ? SYSTEM_SCOPE : SCOPE(PACKAGE, package);
    const char *quantity = energy_quantity(kind->domain);
    struct slot *slot = find_declared(context, scope, quantity);
    self->any_found = true;
    if (is_taken(self, context, slot, kind))
        return;

    struct power_sensor sensor = {.kind = kind}, *place = NULL;
    double watts;
    int status = kernel_file_open(&sensor.file, "%s/%s", chip->directory, kind->file);
    if (status == 0 && !read_watts(&sensor, &watts))
        status = fail(-ENODATA, "%s gives no reading", sensor.file.path);
    if (status == 0 && !(place = APPEND(self->items, self->count)))
        status = fail_no_memory();
    if (!place) {
        sensor_failed(context, status,
                      status == -EACCES ? "run as root"
                                        : "check the management controller; some meters need: "
                                          "sudo modprobe acpi_ipmi");
        kernel_file_close(&sensor.file);
        return;
    }
    sensor.slot = slot ? slot : declare(context, scope, quantity, chip);
    *place = sensor;
}

static void open_chip(struct power_meter *self, struct source_context *context,
                      const struct hwmon_chips *chips, const struct hwmon_chip *chip,
                      const char *label)
{
    struct hwmon_rank rank = hwmon_rank_of(chips, chip);
    const struct cpu *cpu = cpu_of_device(context->machine, rank.index, rank.count);
    for (size_t i = 0; i < LENGTH(known_sensors); i++) {
        const struct known_sensor *kind = &known_sensors[i];
        uint64_t socket;
        if (strcmp(kind->driver, chip->name) != 0)
            continue;
        /* Sockets count from 0 in order, whatever ids the firmware gives their packages. */
        if (!kind->label)
            add_sensor(self, context, chip, kind, cpu ? cpu->package : (int)rank.index);
        else if (starts_with(label, kind->label) &&
                 parse_u64(label + strlen(kind->label), &socket) && socket <= UINT8_MAX)
            add_sensor(self, context, chip, kind, (int)socket);
    }
}

static int power_meter_open(struct source_context *context, void *state)
{
    struct power_meter *self = state;
    struct hwmon_chips chips;
    int status = hwmon_find(&chips);
    if (status < 0)
        return status;

    /* A meter of the whole machine goes first, so that it is preferred to a sum of modules. */
    for (int pass = 0; pass < 2; pass++) {
        for (const struct hwmon_chip *chip = chips.items; chip < chips.items + chips.count;
             chip++) {
            if (!has_word(HWMON_POWER_DRIVERS, chip->name))
                continue;
            char label[128] = "";
            bool is_acpi = strcmp(chip->name, ACPI_DRIVER) == 0;
            if (is_acpi)
                sysroot_text(label, sizeof label, "%s/power1_oem_info", chip->directory);
            if (pass == 1)
                open_chip(self, context, &chips, chip, label);
            else if (is_acpi && !strcasestr(label, "socket"))
                add_sensor(self, context, chip, &whole_machine, 0);
        }
    }
    free(chips.items);

    if (!self->any_found)
        return sensor_missing(context, "power meter", HWMON_DIRECTORY,
                              "on a server: sudo modprobe acpi_power_meter");
    return sensor_outcome(context, self->count > 0);
}

/* A reading is an average over the recent past, so it stands for the time since the last one. */
static void integrate(struct power_sensor *sensor, const struct source_context *context)
{
    double watts;
    int64_t elapsed_ns = context->now_ns - sensor->read_at_ns;
    sensor->known = context->edge == EDGE_FIRST;
    if (context->edge == EDGE_FIRST) {
        slot_add(sensor->slot, 0);
    } else if (!read_watts(sensor, &watts)) {
        return;
    } else if (elapsed_ns <= LONGEST_GAP) {
        slot_add(sensor->slot,
                 take_integer_part(&sensor->fraction_uj, watts * (double)elapsed_ns / 1e3));
        sensor->known = true;
    }
    sensor->read_at_ns = context->now_ns;
}

static void power_meter_sample(struct source_context *context, void *state)
{
    struct power_meter *self = state;
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].slot && self->items[i].slot->needed)
            integrate(&self->items[i], context);
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].slot && !self->items[i].known)
            self->items[i].slot->known = false;
}

static void power_meter_close(void *state)
{
    struct power_meter *self = state;
    for (size_t i = 0; i < self->count; i++)
        kernel_file_close(&self->items[i].file);
    free(self->items);
}

const struct source power_meter_source = {
    .name = "power-meter",
    .summary = "energy and power, from the board's power meters",
    .supplies = ENERGY_METERS,
    .silence = "the meter gave no reading",
    /* A read may wait on the management controller. */
    .speed = SOURCE_SLOW,
    .shortest_period_ns = 50 * MILLISECOND,
    .longest_period_ns = SECOND,
    .state_size = sizeof(struct power_meter),
    .open = power_meter_open,
    .sample = power_meter_sample,
    .close = power_meter_close,
};
