/* Receives the spans of regions from the command's processes, and adds them to the recording. */
#pragma once

#include "recording/writer.h"

#include <sys/types.h>

struct region_listener {
    int fd; /* of the memfd; or -1 */
    off_t offset;
};

/* Call before the command's process is forked. */
struct region_listener region_listener_open(void);
void region_listener_close(struct region_listener *listener);

/* Records the spans that have come since the last call. They wait for the recording's first row. */
int region_listener_record(struct region_listener *listener, struct recording_writer *writer);
