#include "daemon/hardware_watch.h"

#include "base/array.h"
#include "machine/hwmon.h"
#include "machine/pmu.h"
#include "machine/thermal.h"
#include "source/energy/powercap_zones.h"
#include "util/hash_index.h"

static const char *const device_globs[] = {
    PMU_DIRECTORY "/*",         POWERCAP_DIRECTORY "/*",
    HWMON_DIRECTORY "/*",       THERMAL_DIRECTORY "/thermal_zone*",
    "/sys/fs/resctrl/mon_data",
};

static uint64_t fingerprint(void)
{
    char online[4096] = "";
    sysroot_text(online, sizeof online, CPU_DIRECTORY "/online");
    uint64_t hash = hash_text(0, online);
    for (size_t i = 0; i < LENGTH(device_globs); i++) {
        struct path_list devices = sysroot_glob("%s", device_globs[i]);
        for (size_t device = 0; device < devices.count; device++)
            hash = hash_text(hash, devices.paths[device]);
        path_list_free(&devices);
    }
    return hash;
}

struct hardware_watch hardware_watch_start(void)
{
    return (struct hardware_watch){fingerprint()};
}

bool hardware_has_changed(struct hardware_watch *watch)
{
    struct hardware_watch before = *watch;
    watch->fingerprint = fingerprint();
    watch->was_changing = watch->fingerprint != before.fingerprint;
    return watch->was_changing || before.was_changing;
}
