/* One figure held against another, and the report of many. */
#pragma once

#include "output/json.h"

#include <stdbool.h>
#include <stdint.h>

struct testimony {
    const char *source;
    double value;
    bool is_estimate;
};

struct check {
    const char *what, *unit;
    const char *load; /* what the machine was doing */
    struct testimony subject, reference;
    double allowed;   /* the difference, in percent; NAN for figures that need not agree */
    bool is_absolute; /* `allowed` is in the figures' own unit */
};

/* Start it zeroed, apart from the first two fields. */
struct selftest {
    int64_t load_ns; /* how long a load lasts, for the sources */
    FILE *stream;    /* takes each row as it comes; or NULL */

    const char *part; /* the one that is running */
    json_t *checks, *unchecked;
    size_t agreed, differed;
    int signal; /* that stopped it, or 0 */
};

void report_begin(struct selftest *test, const char *machine);
void report_check(struct selftest *test, const struct check *check);
void report_unchecked(struct selftest *test, const char *what, const char *reason);

/* Ends the table, or else prints the JSON on `stream`. */
void report_end(struct selftest *test, const char *machine, FILE *stream);
