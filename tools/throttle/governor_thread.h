/* The thread that runs the governor for all of a command's processes. It passes them the pressure,
 * and publishes their decisions on the board. It opens nothing before the first parallel region. */
#pragma once

#include "base/error.h"
#include "machine/machine.h"
#include "openmp/shared_table.h"

#include <pthread.h>

struct governor_thread {
    const struct machine *machine;
    struct shared_table *table;
    pthread_t thread;
    atomic_bool stopping;

    /* To be read once it has stopped. */
    char failure[ERROR_TEXT_SIZE]; /* why there was no governor, or empty */
    enum pressure_level max_pressure;
};

int governor_thread_start(struct governor_thread *self, const struct machine *machine,
                          struct shared_table *table);
void governor_thread_stop(struct governor_thread *self);
