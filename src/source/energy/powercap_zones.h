/* The RAPL zones that the powercap class lists, each once, and known by name and not by number. */
#pragma once

#include "base/sysroot.h"
#include "source/energy/energy_counter.h"

#define POWERCAP_DIRECTORY "/sys/class/powercap"

struct powercap_zone {
    char directory[PATH_SIZE];
    enum energy_domain domain;
    int package_id, die_id;  /* the kernel's labels, or NO_INDEX */
    uint64_t modulus_uj;     /* at which energy_uj wraps; 0 where it does not say */
    struct kernel_file file; /* energy_uj, once the source has opened it */
};

struct powercap_zones {
    struct powercap_zone *items; /* to be freed */
    size_t count;
    char hidden[PATH_SIZE]; /* a zone that is listed, but whose target cannot be seen; or empty */
};

int powercap_zones_find(struct powercap_zones *zones);
