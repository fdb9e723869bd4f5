/* Meters' values, ready to show. */
#pragma once

#include "board/naming.h"
#include "output/format.h"
#include "output/json.h"

struct figure {
    struct meter_record record;
    double value;
    double low, high; /* an estimate's range; else NAN */
    double deviation; /* between runs; else NAN */
};

struct figures {
    struct figure *items;
    size_t count;
};

/* Both replace a figure of the same name. An unknown value adds nothing, and gives NULL. */
struct figure *figures_add(struct figures *figures, const struct meter_record *record,
                           double value);
struct figure *figures_add_own(struct figures *figures, struct scope scope, const char *quantity,
                               const char *source, double value);

const struct figure *figures_find(const struct figures *figures, const char *name);

/* NAN where there is no such figure. */
double figures_value(const struct figures *figures, const char *name);

/* The machine's joules by its best sensor; NAN where there is none. */
double figures_measured_j(const struct figures *figures);

void figures_sort(struct figures *figures);
void figures_free(struct figures *figures);

/* The value with its unit, and a ~ before an estimate. */
struct amount figure_amount(const struct figure *figure);

/* An object of names and readings. */
json_t *figures_to_json(const struct figures *figures);

/* A line for each: name, value, and where it came from. */
void figures_print(FILE *stream, const struct figures *figures);
