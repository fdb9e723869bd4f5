/* Meters' values over a run, each with its description, ready to report. */
#pragma once

#include "board/naming.h"

struct figure {
    struct meter_record record; /* first, for compare_meter_names() */
    double value;
    double low, high; /* an estimate's range; else NAN */
    double deviation; /* between runs; else NAN */
};

/* Start it zeroed. */
struct figures {
    struct figure *items;
    size_t count;
    bool lacked_memory; /* so some are missing */
};

/* Both replace a figure of the same name. An unknown value adds nothing, and gives NULL. */
struct figure *figures_add(struct figures *figures, const struct meter_record *record,
                           double value);
struct figure *figures_add_own(struct figures *figures, struct scope scope, const char *quantity,
                               const char *source, double value);

struct figure *figures_find(const struct figures *figures, const char *name);

/* NAN where there is no such figure. */
double figures_value(const struct figures *figures, const char *name);

void figures_sort(struct figures *figures);
void figures_free(struct figures *figures);

/* Whether a run's figure is the meter's highest value, and not its mean. */
bool is_peak(const struct meter_record *record);
