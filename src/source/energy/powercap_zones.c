#include "source/energy/powercap_zones.h"

#include "base/array.h"
#include "base/number.h"
#include "base/text.h"

enum { NAME_SIZE = 64 };

static bool scan_id(const char **text, const char *prefix, int *id)
{
    uint64_t number;
    if (!starts_with(*text, prefix))
        return false;
    *text += strlen(prefix);
    if (!scan_u64(text, &number) || number > UINT16_MAX)
        return false;
    *id = (int)number;
    return true;
}

/* package-0, package-0-die-1, psys or psys-1. */
static bool name_parent(struct powercap_zone *zone, const char *name)
{
    zone->package_id = zone->die_id = NO_INDEX;
    zone->domain = starts_with(name, "psys") ? ENERGY_PLATFORM : ENERGY_PACKAGE;
    return zone->domain == ENERGY_PLATFORM || (scan_id(&name, "package-", &zone->package_id) &&
                                               (!*name || scan_id(&name, "-die-", &zone->die_id)));
}

static bool name_child(struct powercap_zone *zone, const char *name)
{
    static const char *const names[ENERGY_DOMAINS] = {
        [ENERGY_CORES] = "core", [ENERGY_GPU] = "uncore", [ENERGY_DRAM] = "dram"};
    for (zone->domain = 0; zone->domain < ENERGY_DOMAINS; zone->domain++)
        if (names[zone->domain] && strcmp(name, names[zone->domain]) == 0)
            return true;
    return false;
}

static int add_zone(struct powercap_zones *zones, struct powercap_zone zone, const char *directory)
{
    /* The range is the reading at the 32-bit register's last tick: the wrap is one tick later. */
    int64_t range;
    if (sysroot_number(&range, "%s/max_energy_range_uj", directory) < 0 || range < 0)
        range = 0;
    zone.modulus_uj = (uint64_t)range + (uint64_t)range / UINT32_MAX;
    text_copy(zone.directory, sizeof zone.directory, directory);

    struct powercap_zone *place = APPEND(zones->items, zones->count);
    if (!place)
        return fail_no_memory();
    *place = zone;
    return 0;
}

static bool read_name(struct powercap_zones *zones, const char *directory, char name[NAME_SIZE])
{
    if (!*zones->hidden && !sysroot_exists("%s", directory))
        text_copy(zones->hidden, sizeof zones->hidden, directory);
    return sysroot_text(name, NAME_SIZE, "%s/name", directory) == 0;
}

/* The kernel lists children both beside their parent and inside it. A copy may have only one. */
static int add_family(struct powercap_zones *zones, const char *parent)
{
    char name[NAME_SIZE];
    struct powercap_zone zone = {0};
    if (!read_name(zones, parent, name) || !name_parent(&zone, name))
        return 0;
    int status = add_zone(zones, zone, parent);
    if (zone.domain == ENERGY_PLATFORM)
        return status;

    struct path_list children = sysroot_glob("%s:*", parent);
    if (children.count == 0) {
        path_list_free(&children);
        children = sysroot_glob("%s/intel-rapl*:*", parent);
    }
    for (size_t i = 0; status == 0 && i < children.count; i++)
        if (read_name(zones, children.paths[i], name) && name_child(&zone, name))
            status = add_zone(zones, zone, children.paths[i]);
    path_list_free(&children);
    return status;
}

int powercap_zones_find(struct powercap_zones *zones)
{
    /* AMD's zones have these names too. The MMIO driver's are the same counters again. */
    static const char *const places[] = {"intel-rapl", "intel-rapl/intel-rapl", "intel-rapl-mmio",
                                         "intel-rapl-mmio/intel-rapl-mmio"};
    *zones = (struct powercap_zones){0};
    int status = 0;
    for (size_t i = 0; status == 0 && zones->count == 0 && i < LENGTH(places); i++) {
        struct path_list list = sysroot_glob(POWERCAP_DIRECTORY "/%s:*", places[i]);
        for (size_t k = 0; status == 0 && k < list.count; k++)
            if (strchr(list.paths[k], ':') == strrchr(list.paths[k], ':'))
                status = add_family(zones, list.paths[k]);
        path_list_free(&list);
    }
    return status;
}
