/* What one run cost, or the mean of several. */
#pragma once

#include "output/figures.h"
#include "process/subject.h"

enum disturbance {
    DISTURBED_CLOCK,
    DISTURBED_STEAL,
    DISTURBED_QUOTA,
    DISTURBED_HEAT,
    DISTURBED_MEMORY,
    DISTURBED_SWAP,
    DISTURBED_OTHERS,
    DISTURBED_READINGS,   /* a sensor dropped out */
    DISTURBED_LEFTOVERS,  /* the command left processes running */
    DISTURBED_ACCOUNTING, /* some of its children may not be counted */
    DISTURBANCES
};

struct missing {
    char *name, *reason;
    bool asked_for; /* the user named it, or its source was silent: the text gives the reason */
};

struct run_report {
    struct figures figures;
    struct missing *missing;
    size_t missing_count;
    char *warnings[DISTURBANCES]; /* NULL for each that did not occur */
    size_t runs;
    json_t *regions; /* as the library gives them; NULL where the command had none */

    struct run_ending ending;
};

void run_report_free(struct run_report *report);

/* Takes over the text. */
void run_report_warn(struct run_report *report, enum disturbance kind, char *text);

void run_report_miss(struct run_report *report, const char *name, const char *reason,
                     bool asked_for);

json_t *run_report_to_json(const struct run_report *report);
