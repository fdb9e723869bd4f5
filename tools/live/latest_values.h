/* Every meter's latest value, for a client that runs for long: writers come and go beneath it. */
#pragma once

#include "live/watch.h"
#include "live/window.h"

struct digest_meter {
    struct meter_record record;
    double value; /* a counter's total, or else a mean; NAN where it is unknown or stale */

    const struct window *window; /* NULL while nobody publishes it */
    size_t column;

    /* The machine's counters go on from where they were when another writer takes over. */
    double total, offset;
    bool new_writer;
};

enum digest_origin { ORIGIN_OWN_SAMPLER, ORIGIN_DAEMON, ORIGIN_SILENT_DAEMON };

struct digest {
    struct digest_meter *meters; /* those that match the request's globs, in natural order */
    size_t count;
    const struct machine *machine;
    enum digest_origin origin;
    uint64_t list_version, value_version; /* these rise when the list, or a value, changes */

    struct watch_request request;
    int64_t grain_ns;
    struct watch watch;
    struct machine daemons_machine;
    struct window **windows;
    size_t window_count;
    bool daemon_seen;
};

/* No value will tell of less than `grain_ns`. The digest must not move while it is open. */
int digest_open(struct digest *digest, const struct watch_request *request, int64_t grain_ns);
void digest_close(struct digest *digest);

/* Brings the values up to date. It waits out a daemon that has stopped, and gives up a sampler of
 * our own for a daemon that has started. */
int digest_update(struct digest *digest);

/* Whether every ring of the machine's meters has given values. */
bool digest_is_ready(const struct digest *digest);

/* NULL where there is no such meter, or it has no value. */
const struct digest_meter *digest_find(const struct digest *digest, const char *name);
