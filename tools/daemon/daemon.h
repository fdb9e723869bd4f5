/* Samples the machine for other processes to read. */
#pragma once

#include "base/sysroot.h"
#include "daemon/hardware_watch.h"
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

    struct daemon_request request;
    struct section_location place;
    char own_directory[PATH_SIZE];
    ino_t inode; /* of the section that we published */
    struct hardware_watch hardware;
    struct machine machine;
    struct public_section public_sections[2]; /* the second is for GPUs */
    struct signal_queue stops;
};

/* On success the meters are on the board, and the privileges are gone. It must not move. */
int daemon_start(struct daemon *daemon, const struct daemon_request *request);

/* Publishes anew if its section is removed, or new meters become available. Returns 0 when a signal
 * asks us to stop, or an error if it cannot publish again. */
int daemon_serve(struct daemon *daemon);

void daemon_stop(struct daemon *daemon);

/* Gives up, for good, every capability that the sampler's sources do not need to reopen a sensor,
 * or to open one whose module loads later, and that the board does not need. Capabilities belong to
 * a thread, so this must come before sampler_start(). */
int drop_privileges(const struct daemon *daemon);
