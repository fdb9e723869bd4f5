/* Which of the kernel's thermal zones are the processor's. */
#pragma once

#include "base/sysroot.h"

#define THERMAL_DIRECTORY "/sys/class/thermal"

/* Their directories. With `by_package`, each is one package's or one die's, in their order. */
struct path_list thermal_zones_of_processor(bool *by_package);
