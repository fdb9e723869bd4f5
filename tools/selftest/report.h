/* A check compares two measurements. The report lists the checks as a table or as JSON. */
#pragma once

#include "load/placement.h"
#include "output/json.h"
#include "source/energy/power_curve.h"

#include <stdbool.h>
#include <stdint.h>

struct source_value {
    const char *source;
    double value;
    bool is_estimate;
};

struct check {
    const char *what, *unit;
    const char *load; /* what the machine was doing */
    struct source_value subject, reference;
    double allowed;      /* tolerance in percent; NAN if the values need not agree */
    bool is_absolute;    /* `allowed` is in the values' own unit */
    struct bounds range; /* if it is not zero, the reference must lie in it instead */
};

/* Initialise to zero, except for the first two fields. */
struct selftest {
    int64_t load_ns; /* the duration of each load in the source checks */
    FILE *stream;    /* receives each row as it is produced; or NULL */

    struct machine machine;
    struct worker_placement placement;
    const char *part; /* the one that is running */
    const char *load; /* of the last check */
    json_t *checks, *unchecked;
    size_t agreed, differed;
    size_t outside_range; /* of those that differed */
    int signal;           /* that stopped it, or 0 */
};

void report_begin(struct selftest *test);
void report_check(struct selftest *test, const struct check *check);
void report_unchecked(struct selftest *test, const char *what, const char *reason);

/* Ends the table, or else prints the JSON on `stream`. */
void report_end(struct selftest *test, FILE *stream);
