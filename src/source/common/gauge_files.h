/* Gauges that the kernel keeps in files, in thousandths of our unit: millidegrees and kilohertz. */
#pragma once

#include "base/sysroot.h"
#include "source/source.h"

struct gauge_file;

/* The whole state of a source that has only such gauges. */
struct gauge_files {
    struct gauge_file *items;
    size_t count;
};

/* Declares a gauge, unless a better source has it; one that is given several files takes the
 * highest. The file may come and go. One that is forbidden goes to sensor_failed(). */
void gauge_files_add(struct gauge_files *files, struct source_context *context, struct scope scope,
                     const char *quantity, const char *note, const char *path);

/* For a descriptor. */
void gauge_files_sample(struct source_context *context, void *state);
void gauge_files_close(void *state);
