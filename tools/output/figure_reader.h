#pragma once

#include "output/figures.h"

/* The reverse of figures_to_json(), for one meter. `where` names the object in an error. An
 * estimate's range is left in the record too, so that it carries over to sums. */
int figure_from_json(const json_t *meters, const char *where, const char *name,
                     struct figure *figure);
