#include "machine/thermal.h"

#include "base/array.h"
#include "base/text.h"

#include <stdlib.h>

/* Best first. ACPI's zones, of the type acpitz, count only where they describe themselves: they may
 * be the board's, or be no temperature at all. */
static const struct zone_kind {
    const char *file, *globs[8];
    bool by_package;
} kinds[] = {
    {"type", {"x86_pkg_temp"}, .by_package = true},
    {"device/description", {"Thermal Zone Skt[0-9] TJMax"}, .by_package = true}, /* NVIDIA Grace */
    {"type",
     {"cpu*", "CPU*", "TCPU", "soc[-_]thermal", "*core*[-_]thermal", "cluster*", "package*"},
     .by_package = false},
};

/* Moves the zones of one kind to the front, in order, and gives their number. */
static size_t move_to_front(struct path_list *zones, const struct zone_kind *kind)
{
    size_t count = 0;
    for (size_t i = 0; i < zones->count; i++) {
        char text[64], *zone = zones->paths[i];
        if (sysroot_text(text, sizeof text, "%s/%s", zone, kind->file) == 0 &&
            matches_globs(kind->globs, text)) {
            zones->paths[i] = zones->paths[count];
            zones->paths[count++] = zone;
        }
    }
    return count;
}

struct path_list thermal_zones_of_processor(bool *by_package)
{
    struct path_list zones = sysroot_glob(THERMAL_DIRECTORY "/thermal_zone*");
    size_t count = 0;
    for (size_t i = 0; count == 0 && i < LENGTH(kinds); i++) {
        count = move_to_front(&zones, &kinds[i]);
        *by_package = kinds[i].by_package;
    }
    while (zones.count > count)
        free(zones.paths[--zones.count]);
    return zones;
}
