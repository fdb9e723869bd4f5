/* The processor's temperature from the kernel's thermal zones. */
#include "base/clock.h"
#include "base/text.h"
#include "machine/thermal.h"
#include "source/common/gauge_files.h"
#include "source/common/sensors.h"
#include "source/source.h"

static int thermal_zone_open(struct source_context *context, void *state)
{
    struct gauge_files *files = state;
    const struct machine *machine = context->machine;
    bool by_package;
    struct path_list zones = thermal_zones_of_processor(&by_package);

    bool any = zones.count > 0;
    for (size_t i = 0; i < zones.count; i++) {
        /* Zones that cannot be mapped to a package still give the system's temperature. */
        const struct cpu *cpu = by_package || machine->package_count == 1
                                    ? cpu_of_device(machine, i, zones.count)
                                    : NULL;
        char path[PATH_SIZE];
        text_format(path, sizeof path, "%s/temp", zones.paths[i]);
        if (cpu || !find_declared(context, SCOPE(PACKAGE, 0), "temp_c"))
            gauge_files_add(files, context, cpu ? SCOPE(PACKAGE, cpu->package) : SYSTEM_SCOPE,
                            "temp_c", "", path);
    }
    path_list_free(&zones);
    if (!any)
        return sensor_missing(context, "thermal zone of the processor", THERMAL_DIRECTORY,
                              "on Intel: sudo modprobe x86_pkg_temp_thermal");
    return sensor_outcome(context, files->count > 0);
}

const struct source thermal_zone_source = {
    .name = "thermal-zone",
    .summary = "the processor's temperature, from its thermal zones",
    .supplies = "package*.temp_c system.temp_c",
    .silence = "the zone could not be read",
    /* A read may run firmware. */
    .speed = SOURCE_SLOW,
    .shortest_period_ns = 100 * MILLISECOND,
    .state_size = sizeof(struct gauge_files),
    .open = thermal_zone_open,
    .sample = gauge_files_sample,
    .close = gauge_files_close,
};
