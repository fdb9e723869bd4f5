/* Turns files into samples. A file that has power but no busy time is an external meter's, and is
 * aligned by time with those that have busy time. */
#pragma once

#include "model/columns.h"

enum { MAX_MODEL_FILES = 1000 };

struct file_request {
    struct column_request columns;
    double offset_s; /* added to an external meter's times; NAN if none was given */
    size_t packages; /* 0 to find out */
};

/* Gives one log for each file or series that has busy time. Free the logs even after a failure. */
int power_logs_read(struct power_logs *logs, char *const *paths, const struct file_request *request,
                    json_t *warnings);
