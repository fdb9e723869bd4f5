/* The kernel's sensor chips. Their numbers change from boot to boot, so they are known by their
 * driver's name and their device. */
#pragma once

#include "base/sysroot.h"

#define HWMON_DIRECTORY "/sys/class/hwmon"

/* The drivers that we read, between blanks. Disks and batteries publish here too. */
#define HWMON_TEMPERATURE_DRIVERS "coretemp k10temp zenpower k8temp apm_xgene smpro_hwmon"
#define HWMON_POWER_DRIVERS       "power_meter apm_xgene smpro_hwmon fam15h_power"
#define HWMON_GPU_DRIVERS         "amdgpu i915 xe"

/* What power1_oem_info holds on NVIDIA Grace, between the part and the socket's number. */
#define HWMON_SOCKET_LABEL " Power Socket "

struct hwmon_chip {
    char entry[32];  /* such as hwmon3 */
    char name[64];   /* the driver's */
    char device[64]; /* such as coretemp.1 or 0000:00:18.3; empty where there is none */

    /* Of its attributes: under its device where possible, so that a file which is opened again
     * cannot be that of another chip, which has since taken the number. */
    char directory[PATH_SIZE];
};

struct hwmon_chips {
    struct hwmon_chip *items; /* to be freed */
    size_t count;
};

/* Each chip that has a name, once: by driver, then in the order of their devices. */
int hwmon_find(struct hwmon_chips *chips);

/* A chip's place among those of its driver. */
struct hwmon_rank {
    size_t index, count;
};
struct hwmon_rank hwmon_rank_of(const struct hwmon_chips *chips, const struct hwmon_chip *chip);
