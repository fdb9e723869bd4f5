/* Records a board until a signal, a number of rows, a time or the end of a command. */
#pragma once

#include "live/watch.h"
#include "log/merger.h"
#include "process/child.h"
#include "process/vigil.h"

struct log_request {
    struct watch_request watch;
    struct recording_plan recording;
    uint64_t rows;       /* 0 for no limit */
    int64_t duration_ns; /* the same */
    char *const *argv;   /* NULL for no command */
};

struct logger {
    struct log_request request;
    struct child child;
    bool child_runs;

    struct vigil vigil;
    struct watch watch;
    struct recording_writer *writer;
    struct merger merger;
    char *command, host[HOST_NAME_MAX + 1];
    bool had_machine;
    int64_t hurry_until_ns;
};

/* On success the file is ours, there are meters to record, and the command is running. The logger
 * must not move. */
int logger_open(struct logger *logger, const struct log_request *request);

/* Records to the end, and closes the recording, even after a failure. */
int logger_record(struct logger *logger);

/* Waits for a command that has outlasted the recording. `child` then tells how it ended. */
void logger_close(struct logger *logger);
