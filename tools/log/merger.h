/* Merges the rings of changing boards into rows, in order of time. */
#pragma once

#include "client/connection.h"
#include "log/columns.h"

struct merge_input;

struct merger {
    const char *const *globs;
    struct tick_grid grid;
    uint64_t rows_left;
    struct log_table table;

    /* To be reported to the user. */
    uint64_t lost_frames;
    size_t left_out_meters;

    struct merge_input *inputs;
    size_t count;
    int64_t last_row_ns; /* 0 before the first */
    bool has_gap;
};

/* Follows the matching meters of running writers, and drains the other rings. Call it at
 * the start and after a refresh that changed anything. */
int merger_follow(struct merger *merger, const struct connection *connection);

/* Writes the rows up to this time. */
int merger_write(struct merger *merger, int64_t complete_ns);

/* Writes all that the rings have now, and ends. */
int merger_finish(struct merger *merger);
void merger_close(struct merger *merger);

struct merger_state {
    bool has_machine;   /* a writer of the machine's meters is alive */
    bool has_aperiodic; /* an aperiodic ring may fill at any rate */
    bool is_backlogged;
    int64_t shortest_period_ns; /* among the machine's rings */
};

struct merger_state merger_state(const struct merger *merger);
