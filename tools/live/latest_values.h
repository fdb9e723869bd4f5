/* Every meter's latest value, for a client that runs for long: writers come and go beneath it. */
#pragma once

#include "client/connection.h"
#include "live/window.h"

struct latest_value {
    struct meter_record record; /* first, for compare_meter_names() */
    double value; /* a counter's total, or else a mean; NAN where it is unknown or stale */

    const struct window *window; /* NULL while nobody publishes it */
    size_t column;

    /* The machine's counters go on from where they were when another writer takes over. */
    double total, offset;
    bool new_writer;
};

enum values_origin { ORIGIN_OWN_SAMPLER, ORIGIN_DAEMON, ORIGIN_SILENT_DAEMON };

struct latest_values {
    struct latest_value *meters; /* those that match the request's globs, in natural order */
    size_t count;
    const struct machine *machine;
    enum values_origin origin;
    uint64_t list_version, value_version; /* these rise when the list, or a value, changes */

    struct connection_options request;
    int64_t window_ns;
    struct connection connection;
    struct window **windows;
    size_t window_count;
    bool daemon_seen;
};

/* No value will tell of less than `window_ns`. It must not move while it is open. */
int latest_values_open(struct latest_values *latest, const struct connection_options *request,
                       int64_t window_ns);
void latest_values_close(struct latest_values *latest);

/* Brings the values up to date. It waits out a daemon that has stopped, and gives up a sampler of
 * our own for a daemon that has started. */
int latest_values_update(struct latest_values *latest);

/* Whether every ring of the machine's meters has given values. */
bool latest_values_are_ready(const struct latest_values *latest);

/* NULL where there is no such meter, or it has no value. */
const struct latest_value *latest_values_find(const struct latest_values *latest, const char *name);
