/* The places from which the program calls its runtime. Any thread may ask, and none waits. */
#pragma once

#include "runtime.h"

struct region;

struct site {
    const void *code;
    const struct runtime *runtime;
    struct region *_Atomic region; /* NULL until it runs as an outermost region */
    struct site *next;
};

struct site *site_at(const void *code, enum dialect dialect);

/* For the child of a fork, whose regions are its own. */
void sites_forget_regions(void);
