/* A board to read: a daemon's if it serves the request, or else that of a sampler of our own. */
#pragma once

#include "board/meter.h"
#include "source/source.h"

enum connection_mode {
    /* A daemon serves if it is alive, samples at least as fast as asked, has a meter for each glob
     * but the applications', and no events or power model are named. */
    PREFER_DAEMON,

    /* For exact first and last frames. The daemon is then one more source, of what we may not read.
     */
    OWN_SAMPLER,
};

struct connection_options {
    enum connection_mode mode;
    int64_t interval_ns;         /* 0 for whatever a daemon has, or else the default */
    int64_t default_interval_ns; /* that default, if it is not DEFAULT_INTERVAL */
    struct source_options sources;
    const struct machine *machine; /* NULL opens one when it is needed */

    /* For PREFER_DAEMON. Each may be NULL. */
    const char *directory;           /* of the daemon's board */
    const char *const *any_of_globs; /* a daemon with one of these serves, whatever else it lacks */

    /* For our own sampler. Each may be NULL. */
    void (*after_frame)(void *argument); /* is called on the thread that took the frame */
    void *after_frame_argument;
};

struct connection {
    struct prony_board *board;
    struct prony_board *shared;    /* the shared board, which may be `board`; or NULL */
    struct sampler *sampler;       /* NULL if the daemon serves */
    const struct machine *machine; /* may be NULL until connection_open_machine() */

    const char *directory;
    struct machine own_machine;
};

/* Samples nothing yet. Whatever the options point to must outlive the connection, which must not
 * move. A board that the user named must be sound. A zeroed connection may be closed. */
int connection_open(struct connection *connection, const struct connection_options *options);
void connection_close(struct connection *connection);

/* Beside a daemon, reads the topology anew; a new daemon numbers the CPUs that are online now. */
int connection_open_machine(struct connection *connection);

/* As the sampler's calls of these names. They do nothing where the daemon serves. */
int connection_start(struct connection *connection);
void connection_stop(struct connection *connection);
void connection_sample_now(struct connection *connection);

/* As prony_board_refresh(), for the shared board, which need not have existed before. */
int connection_refresh(struct connection *connection);

/* The machine's meters and the applications'; NULL past the last. Start *position at 0. */
const struct prony_meter *connection_next_meter(const struct connection *connection,
                                                size_t *position);

/* Whether a writer that has not ended has a meter that matches. */
bool connection_has_match(const struct connection *connection, const char *glob);

bool connection_sees_daemon(const struct connection *connection);

struct explanation {
    char text[2 * ERROR_TEXT_SIZE];
};

/* Why a meter is missing or has no value, and what would help. */
struct explanation connection_explain(const struct connection *connection, const char *name);

/* The same for a glob, in a sentence that starts with the glob or with a meter that it matches. */
struct explanation connection_explain_glob(const struct connection *connection, const char *glob);
