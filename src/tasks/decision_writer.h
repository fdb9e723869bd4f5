/* Publishes the governor's decisions in its own section of the board. */
#pragma once

#include "tasks/pressure.h"

#include <prony/board.h>

struct governor_decisions {
    unsigned workers, limit;
    enum pressure_level pressure;
    double slowdown; /* NAN while no worker is parked by choice */
    double parked_s;
    uint64_t cuts, undos;
    const unsigned *package_limits;
};

struct decision_writer {
    struct prony_writer *writer; /* NULL where there is no board to write to */
    size_t package_count;        /* 0 leaves out the packages' own meters */
};

/* If the name is taken, the process ID is appended. Fails only for an invalid name or an unwritable
 * `directory`. If the default board is inaccessible, the meters are not published. */
int decision_writer_open(struct decision_writer *self, const char *name, const char *directory,
                         size_t package_count);
void decision_writer_close(struct decision_writer *self);

void decision_writer_commit(struct decision_writer *self,
                            const struct governor_decisions *decisions);
