/* A source is one file with one constant descriptor, listed in sources.c. */
#pragma once

#include "base/clock.h"
#include "source/context.h"

/* The time between samples that a user may ask for. */
#define DEFAULT_INTERVAL  (100 * MILLISECOND)
#define SHORTEST_INTERVAL (10 * MICROSECOND)
#define LONGEST_INTERVAL  (3600 * SECOND)

int check_interval(int64_t interval_ns);

enum pace {
    PACE_QUICK, /* shares a thread and a ring with the quick sources of the same period */
    PACE_SLOW,  /* may block or move its thread about, so it gets a thread and a ring of its own */
};

struct source {
    const char *name;
    const char *summary;
    const char *supplies; /* globs, between blanks, for the meters whose absence it can explain */
    const char *silence;  /* why a meter that it declared may have no value; or NULL */
    enum prony_quality quality;

    enum pace pace;
    int64_t shortest_period_ns; /* reading it faster tells nothing new; 0 for no limit */
    int64_t longest_period_ns;  /* reading it slower could miss a wrap; 0 for no limit */

    /* `state` is this many zeroed bytes. */
    size_t state_size;

    /* Declares its meters, or says why it cannot with source_unavailable(). */
    int (*open)(struct source_context *context, void *state);

    /* Sets the slots that it can tell; the rest are unknown in this frame. Allocates nothing. */
    void (*sample)(struct source_context *context, void *state);

    /* Called after every open, even one that failed. May be NULL. */
    void (*close)(void *state);
};

/* Best first: a meter belongs to the first source that declares it. NULL ends the list. */
extern const struct source *const all_sources[];
