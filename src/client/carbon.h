/* Greenhouse gas emissions, from energy and the user's own figures for the electricity supply. */
#pragma once

#include "client/figures.h"

#define JOULES_PER_WH 3600.0

/* A zeroed one adds no figure. */
struct carbon {
    double grams_per_kwh; /* of CO2 equivalent */
    double pue;           /* power usage effectiveness: the facility's energy over its computers' */
};

/* Reads the values of --carbon and --pue. Either may be NULL; the first then takes $PRONY_CARBON.
 */
int carbon_parse(const char *intensity, const char *pue, struct carbon *carbon);

double carbon_grams_per_j(const struct carbon *carbon);

/* Such as "CO2e at 380 g/kWh and PUE 1.2". */
void carbon_describe(const struct carbon *carbon, bool has_gpus, char *text, size_t size);

/* Adds cmd.carbon_estimate_g, for the command's share of the machine's energy and for its GPUs. */
void carbon_add_for_command(const struct carbon *carbon, struct figures *figures);

/* Adds system.carbon_estimate_g, for the machine's energy and for all its GPUs. */
void carbon_add_for_machine(const struct carbon *carbon, struct figures *figures);
