/* Samples the machine for other processes to read. */
#pragma once

#include "base/sysroot.h"
#include "daemon/public_section.h"
#include "process/signals.h"
#include "sampler/sampler.h"

#define DAEMON_GROUP "prony"

struct daemon_request {
    int64_t interval_ns;
    struct source_options sources;
    bool is_public;
};

enum board_access {
    ACCESS_OWNER,
    ACCESS_GROUP,
    ACCESS_GROUP_MISSING, /* owner only, because the group does not exist */
};

struct daemon {
    const char *directory;
    enum board_access access;
    struct sampler *sampler;

    char own_directory[PATH_SIZE];
    struct machine machine;
    struct public_section public_section;
    struct signal_queue stops;
};

/* On success the meters are on the board, and the privileges are gone. It must not move. */
int daemon_start(struct daemon *daemon, const struct daemon_request *request);

/* Returns when a signal asks us to stop. */
void daemon_serve(struct daemon *daemon);

void daemon_stop(struct daemon *daemon);

/* Gives up, for good, every capability that the sampler's sources do not need to reopen a sensor.
 * Capabilities belong to a thread, so this must come before sampler_start(). */
int drop_privileges(const struct sampler *sampler, const struct machine *machine);
