/* Notices CPUs and sensor devices that come and go, as when a module is loaded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct hardware_watch {
    uint64_t fingerprint;
    bool was_changing;
};

struct hardware_watch hardware_watch_start(void);

/* True at the first call after a change, and again at the next, since a driver creates a device's
 * files one by one. */
bool hardware_has_changed(struct hardware_watch *watch);
