/* Figures as text and as JSON. */
#pragma once

#include "client/figures.h"
#include "output/format.h"
#include "output/json.h"

/* The value with its unit, and a ~ before an estimate; "-" for NULL. */
struct value_text format_figure(const struct figure *figure);

/* "1.2 J to 3.4 J" for an estimate; else empty. */
struct value_text format_range(const struct figure *figure);

/* "2.50 Wh; ", to start a remark on an energy of at least 1 Wh. Empty for any other figure. */
struct value_text watt_hours_prefix(const struct figure *figure);

/* A reading, or null for NULL; and an object of names and readings. */
json_t *figure_to_json(const struct figure *figure);
json_t *figures_to_json(const struct figures *figures);

/* The reverse of figures_to_json(), for one meter. `where` names the object in an error. An
 * estimate's range is left in the record too, so that it carries over to sums. */
int figure_from_json(const json_t *meters, const char *where, const char *name,
                     struct figure *figure);
