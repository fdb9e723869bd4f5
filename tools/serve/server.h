#pragma once

#include "attribution/cgroup_table.h"
#include "serve/listener.h"
#include "source/source.h"

/* The glob that selects the series by cgroup, which are not meters. */
#define SERVICES_GLOB "service.*"

/* Serves until a signal arrives. Prints the URLs once the first values are ready. */
int serve(union address address, const struct source_options *sources, size_t max_cgroups);
