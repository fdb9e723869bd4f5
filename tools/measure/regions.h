/* Gathers the regions of the commands that we run. */
#pragma once

#include "measure/run_report.h"

/* Makes a memfd that commands started from here on find by `variable`. Gives a descriptor, or -1.
 */
int regions_offer_memfd(const char *variable, const char *name);

/* From here on, commands hand their regions over as they exit. Gives a descriptor, or -1. */
int regions_listen(void);

/* Adds what came to the report, as the mean of its runs. */
void regions_collect(int sink, struct run_report *report);
