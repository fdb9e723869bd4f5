/* A live board to read: a daemon's if one serves, or else that of a sampler of our own. */
#pragma once

#include "sampler/sampler.h"

struct watch_request {
    int64_t interval_ns; /* 0 for whatever a daemon has, or else the default */
    struct source_options sources;
    int64_t own_interval_ns; /* that default, if not the usual one */
};

struct watch {
    struct prony_board *board;
    struct sampler *sampler;  /* NULL when attached to a daemon */
    struct prony_board *apps; /* beside our own sampler, the shared board; it may be NULL */
    struct machine machine;   /* open only beside our own sampler */
};

/* A daemon serves if it is alive, at least as fast as asked, has a meter for each glob but the
 * applications', and no events or watts are named. A board that the user named must be sound. Our
 * own sampler is started. The watch must not move while it is open. */
int watch_open(struct watch *watch, const struct watch_request *request);
void watch_close(struct watch *watch);

/* As prony_board_refresh(), for the shared board, which need not have existed before. */
int watch_refresh(struct watch *watch);

/* Whether a writer that has not ended has a meter that matches. */
bool watch_has_match(const struct watch *watch, const char *glob);
