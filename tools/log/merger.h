/* Merges the rings of changing boards into rows, in order of time. */
#pragma once

#include "client/connection.h"
#include "log/table.h"

struct input;

struct merger {
    const char *const *globs;
    struct beat beat;
    uint64_t rows_left;
    struct table table;

    /* For the user to hear of. */
    uint64_t lost_frames;
    size_t left_out_meters;

    struct input *inputs;
    size_t count;
    int64_t last_row_ns; /* 0 before the first */
    bool has_gap;
};

/* Takes up the matching meters of living writers, and lets the others' rings run out. Call it at
 * the start and after a refresh that changed anything. */
int merger_follow(struct merger *merger, const struct connection *connection);

/* Writes the rows up to this time. */
int merger_write(struct merger *merger, int64_t settled_ns);

/* Writes all that the rings have now, and ends. */
int merger_finish(struct merger *merger);
void merger_close(struct merger *merger);

struct merger_state {
    bool has_machine;   /* a writer of the machine's meters is alive */
    bool has_irregular; /* a ring has no rhythm, and so may fill at any speed */
    bool is_crowded;
    int64_t shortest_period_ns; /* among the machine's rings */
};

struct merger_state merger_state(const struct merger *merger);
