/* The governor's own section of the board. */
#pragma once

#include "tasks/pressure.h"

#include <prony/board.h>

struct decisions {
    unsigned workers, limit;
    enum pressure pressure;
    double slowdown; /* NAN while no worker is parked by choice */
    double parked_s;
    uint64_t cuts, undos;
    const unsigned *package_limits;
};

struct decision_writer {
    struct prony_writer *writer; /* NULL where there is no board to write to */
    size_t package_count;        /* 0 leaves out the packages' own meters */
};

/* A name that is taken gets the process's id. Fails only for a bad name, or for a `directory` that
 * cannot be written: a default board that is out of reach costs only these meters. */
int decision_writer_open(struct decision_writer *self, const char *name, const char *directory,
                         size_t package_count);
void decision_writer_close(struct decision_writer *self);

void decision_writer_commit(struct decision_writer *self, const struct decisions *decisions);
