/* What this process knows of one parallel region, and its row in the roster. */
#pragma once

#include "site.h"
#include "throttle/roster.h"

/* What may name a region whose own symbol does not. Either may be NULL. */
struct origin {
    const void *caller;
    const char *source; /* ";file;function;line;column;;" */
};

struct region {
    struct roster *roster;
    struct roster_row *row;
    _Atomic int64_t debt_ns; /* what other regions have spent to get its spare threads back */

    /* These belong to the thread that has set row->steered. */
    struct policy policy;
    int64_t last_ns, last_full_ns; /* of a call; of one with the whole team */
    int64_t unwatched_ns;
    uint64_t usual_calls;
    _Atomic double usual_ns; /* their mean, which any thread may read */
};

/* NULL where `prony throttle` is out of reach, or the roster is full. */
struct region *region_of(struct site *site, struct origin origin);
