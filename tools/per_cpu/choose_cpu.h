#pragma once

#include "machine/machine.h"

/* The online CPU with this number, or for NULL the first that we may run on. Gives -EINVAL for
 * what is no number, and -ENXIO for a CPU that is offline or does not exist. */
int choose_cpu(const struct machine *machine, const char *number, const struct cpu **cpu);
