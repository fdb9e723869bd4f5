/* Deletes the oldest files of a rotated recording. It knows only the files that it is told of. */
#pragma once

#include "recording/writer_file.h"

/* Start it zeroed. */
struct retention {
    struct finished_file *files; /* the oldest first */
    size_t count;
};

/* Call it when the file is complete, and still open. */
void retention_add(struct retention *retention, const struct recording_file *file);

/* Deletes all but the newest `kept`. A file that someone has replaced or changed is left alone. */
void retention_trim(struct retention *retention, size_t kept);

void retention_free(struct retention *retention);
