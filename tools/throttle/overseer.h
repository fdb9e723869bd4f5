/* The thread that runs the governor for all of a command's processes. It tells them what the meters
 * say, and shows on the board what they decide. It opens nothing before the first parallel region.
 */
#pragma once

#include "base/error.h"
#include "machine/machine.h"
#include "throttle/roster.h"

#include <pthread.h>

struct overseer {
    const struct machine *machine;
    struct roster *roster;
    pthread_t thread;
    atomic_bool stopping;

    /* To be read once it has stopped. */
    char failure[ERROR_TEXT_SIZE]; /* why there was no governor, or empty */
    enum pressure highest;
};

int overseer_start(struct overseer *overseer, const struct machine *machine, struct roster *roster);
void overseer_stop(struct overseer *overseer);
