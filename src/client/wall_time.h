/* Where a subject's wall time went. */
#pragma once

#include "client/measurement.h"

/* Adds what follows from the figures that are there, which must include the wall and CPU time. */
void wall_time_add_figures(const struct measurement *measurement, struct figures *figures);
