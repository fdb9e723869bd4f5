/* Loads the files that the user names into timelines, joining each recording's rotated files. */
#pragma once

#include "chart/timeline.h"

enum { MAX_RECORDINGS = 64 };

/* A time on a recording's own axis, or a date or time of day. Start it zeroed for none. */
struct time_bound {
    enum { UNBOUNDED, ON_AXIS, ON_CLOCK } kind;
    double seconds;
    struct timestamp stamp;
};

/* 12.5, 90s, 2min, 14:30:05 or 2026-01-31T14:30:05. NULL text is no bound. */
int time_bound_parse(const char *text, struct time_bound *bound);

struct load_options {
    struct reader_options reading;
    struct time_bound from, to; /* rows outside them are ignored */
};

/* Start it zeroed. */
struct recordings {
    struct timeline *items[MAX_RECORDINGS];
    size_t count;
};

/* run.csv brings run.1.csv and so on with it, unless some of them are named too. */
int recordings_load(struct recordings *recordings, char *const *paths,
                    const struct load_options *options);
void recordings_free(struct recordings *recordings);
