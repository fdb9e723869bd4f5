/* Temperatures from the processor's own hwmon drivers. */
#include "base/array.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "machine/hwmon.h"
#include "source/common/gauge_files.h"
#include "source/common/sensors.h"
#include "source/source.h"

#include <stdlib.h>

/* This one labels each core. The others have one figure that stands for the whole chip. */
#define CORE_DRIVER "coretemp"

enum { LABEL_SIZE = 64 };

/* A chip, and what it covers. */
struct temp_chip {
    struct source_context *context;
    struct gauge_files *files;
    const struct hwmon_chip *chip;
    int package;
    int die; /* or NO_INDEX, where the chip is not one die's among several */
};

static void add(struct temp_chip *site, struct scope scope, const char *note, const char *path)
{
    gauge_files_add(site->files, site->context, scope, "temp_c", note, path);
}

static void add_chip_wide(struct temp_chip *site, const char *note, const char *path)
{
    add(site, SCOPE(PACKAGE, site->package), note, path);
    if (site->die != NO_INDEX)
        add(site, SCOPE(DIE, site->die), note, path);
}

/* A core's id is sparse, and starts again in each package. */
static void add_core(struct temp_chip *site, int64_t core_id, const char *path)
{
    const struct machine *machine = site->context->machine;
    for (const struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count; cpu++) {
        if (cpu->package == site->package && cpu->core_id == core_id &&
            (site->die == NO_INDEX || cpu->die == site->die)) {
            add(site, SCOPE(CORE, cpu->core), "", path);
            return;
        }
    }
}

static void file_beside(const char *label_path, const char *suffix, char path[PATH_SIZE])
{
    text_format(path, PATH_SIZE, "%.*s%s", (int)(strlen(label_path) - strlen("label")), label_path,
                suffix);
}

static void add_limit(struct temp_chip *site, const char *label_path)
{
    char path[PATH_SIZE];
    struct scope scope = SCOPE(PACKAGE, site->package);
    file_beside(label_path, "crit", path);
    if (meter_is_wanted(site->context, scope, "temp_limit_c") && sysroot_exists("%s", path))
        gauge_files_add(site->files, site->context, scope, "temp_limit_c",
                        "TjMax; the firmware may throttle sooner", path);
}

static bool labels_the_package(const char *label)
{
    return starts_with(label, "Package id") || starts_with(label, "Physical id");
}

static void open_core_chip(struct temp_chip *site)
{
    struct path_list labels = sysroot_glob("%s/temp*_label", site->chip->directory);
    for (size_t i = 0; i < labels.count; i++) {
        char label[LABEL_SIZE], path[PATH_SIZE];
        int64_t core_id;
        sysroot_text(label, sizeof label, "%s", labels.paths[i]);
        file_beside(labels.paths[i], "input", path);
        add_limit(site, labels.paths[i]);
        if (labels_the_package(label))
            add_chip_wide(site, "", path);
        else if (starts_with(label, "Core ") && parse_i64(label + strlen("Core "), &core_id))
            add_core(site, core_id, path);
    }
    path_list_free(&labels);
}

/* AMD's Tctl is what steers the fan. Where it is known to be offset, there is also a Tdie. */
static void open_plain_chip(struct temp_chip *site)
{
    char first[LABEL_SIZE], second[LABEL_SIZE], path[PATH_SIZE];
    const char *directory = site->chip->directory;
    sysroot_text(first, sizeof first, "%s/temp1_label", directory);
    sysroot_text(second, sizeof second, "%s/temp2_label", directory);
    bool use_second = strcmp(second, "Tdie") == 0, is_tctl = !use_second && !strcmp(first, "Tctl");
    text_format(path, sizeof path, "%s/temp%d_input", directory, use_second ? 2 : 1);
    add_chip_wide(site, is_tctl ? "Tctl, a control value that may be offset" : "", path);
}

/* Nothing tells which cores a chiplet has. That is plain only on a desktop: there is one chiplet,
 * or there are the first two, each with one L3 cache or, on Zen 2, a pair. */
static void add_chiplets(struct temp_chip *site)
{
    const struct machine *machine = site->context->machine;
    struct path_list labels = sysroot_glob("%s/temp*_label", site->chip->directory);
    char label[LABEL_SIZE] = "", paths[2][PATH_SIZE];
    size_t count = 0, caches = machine->l3cache_count;
    for (size_t i = 0; i < labels.count; i++) {
        sysroot_text(label, sizeof label, "%s", labels.paths[i]);
        if (starts_with(label, "Tccd") && count++ < LENGTH(paths))
            file_beside(labels.paths[i], "input", paths[count - 1]);
    }
    path_list_free(&labels);

    bool is_desktop =
        machine->package_count == 1 && (count == 1 || (count == 2 && strcmp(label, "Tccd2") == 0));
    if (is_desktop && (caches == count || caches == 2 * count))
        for (size_t i = 0; i < caches; i++)
            add(site, SCOPE(L3CACHE, i), "", paths[i * count / caches]);
}

/* coretemp numbers its chips itself, which holds even where one of them is missing. */
static size_t stated_index(const struct hwmon_chip *chip, size_t otherwise)
{
    char label[LABEL_SIZE];
    sysroot_text(label, sizeof label, "%s/temp1_label", chip->directory);
    const char *digits = starts_with(chip->device, CORE_DRIVER ".") ? strchr(chip->device, '.') + 1
                         : labels_the_package(label)                ? strrchr(label, ' ')
                                                                    : NULL;
    uint64_t number;
    return scan_u64(&digits, &number) && number <= UINT16_MAX ? number : otherwise;
}

static void locate(struct temp_chip *site, struct hwmon_rank rank)
{
    const struct machine *machine = site->context->machine;
    size_t index = stated_index(site->chip, rank.index);
    /* coretemp has one chip for each die. More are those of packages that we know no CPU of. */
    bool has_strangers =
        strcmp(site->chip->name, CORE_DRIVER) == 0 && rank.count > machine->die_count;
    const struct cpu *cpu =
        has_strangers ? NULL
                      : cpu_of_device(machine, index < rank.count ? index : rank.index, rank.count);
    bool by_die = rank.count == machine->die_count && rank.count > machine->package_count;
    site->package = cpu ? cpu->package : package_with_id(machine, (int)index);
    site->die = cpu && by_die ? cpu->die : NO_INDEX;
}

static int hwmon_temp_open(struct source_context *context, void *state)
{
    struct hwmon_chips chips;
    struct temp_chip site = {.context = context, .files = state};
    int status = hwmon_find(&chips);
    if (status < 0)
        return status;
    for (size_t i = 0; i < chips.count; i++) {
        const struct hwmon_chip *chip = &chips.items[i];
        if (!has_word(HWMON_TEMPERATURE_DRIVERS, chip->name))
            continue;
        site.chip = chip;
        locate(&site, hwmon_rank_of(&chips, chip));
        if (strcmp(chip->name, CORE_DRIVER) == 0) {
            open_core_chip(&site);
        } else {
            open_plain_chip(&site);
            add_chiplets(&site);
        }
    }
    free(chips.items);

    if (!site.chip)
        return sensor_missing(context, "processor temperature sensor", HWMON_DIRECTORY,
                              "sudo modprobe coretemp (Intel), k10temp (AMD) or xgene_hwmon "
                              "(Ampere)");
    return sensor_outcome(context, site.files->count > 0);
}

const struct source hwmon_temp_source = {
    .name = "hwmon",
    .summary = "temperatures, from coretemp, k10temp and their like",
    .supplies = "*.temp_c *.temp_limit_c",
    .silence = "the sensor could not be read",
    /* A read may interrupt another CPU, or wait on a bus. */
    .speed = SOURCE_SLOW,
    .shortest_period_ns = 100 * MILLISECOND,
    .state_size = sizeof(struct gauge_files),
    .open = hwmon_temp_open,
    .sample = gauge_files_sample,
    .close = gauge_files_close,
};
