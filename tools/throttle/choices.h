/* What was chosen for each parallel region, over all the processes that ran it, and what that
 * saved. */
#pragma once

#include "throttle/roster.h"

struct choice {
    struct whereabouts whereabouts;
    char *function, *file; /* either may be NULL */
    unsigned line;

    enum decision decision;
    unsigned most, team; /* at the end, in the process that spent longest there */
    double tallies[TALLIES];
    double saved_cpu_s;
    bool spares_spun; /* the threads that were left out kept their CPUs busy */
};

struct choices {
    struct choice *items; /* the longest first */
    size_t count;
};

/* The command can write anything to the roster, and may still be writing. */
struct choices choices_read(const struct roster *roster);
void choices_free(struct choices *choices);

static inline double choice_seconds(const struct choice *choice, enum tally_kind tally)
{
    return choice->tallies[tally] * 1e-9;
}

/* "function (file:line)", or as much of it as is known. Free it. */
char *choice_name(const struct choice *choice);
