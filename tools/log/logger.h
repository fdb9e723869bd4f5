/* Records a board until a signal, a number of rows, a time or the end of a command or process. */
#pragma once

#include "log/merger.h"
#include "log/region_listener.h"
#include "process/subject.h"

struct log_request {
    struct connection_options connection;
    struct recording_options recording;
    uint64_t rows;                  /* 0 for no limit */
    struct subject_request subject; /* it may be empty */
};

struct logger {
    struct log_request request;
    struct subject subject;
    struct connection connection;
    struct recording_writer *writer;
    struct merger merger;
    struct region_listener regions;
    char *command, host[HOST_NAME_MAX + 1];
    bool daemon_was_publishing;
    int64_t urgent_until_ns;
};

/* On success the file is ours, there are meters to record, and the command is running. The logger
 * must not move. */
int logger_open(struct logger *logger, const struct log_request *request);

/* Records to the end, and closes the recording, even after a failure. */
int logger_record(struct logger *logger);

/* Waits for a command that has outlasted the recording. `subject` then tells how it ended. */
void logger_close(struct logger *logger);
