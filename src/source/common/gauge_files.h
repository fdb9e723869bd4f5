/* Gauges that the kernel keeps in files, in thousandths of our unit: millidegrees and kilohertz. */
#pragma once

#include "base/sysroot.h"
#include "source/context.h"

struct level_file;

/* The whole state of a source that has only such gauges. */
struct level_files {
    struct level_file *items;
    size_t count;
};

/* Declares a gauge, unless a better source has it; one that is given several files takes the
 * highest. The file may come and go. One that is forbidden goes to sensor_failed(). */
void level_files_add(struct level_files *files, struct source_context *context, struct scope scope,
                     const char *quantity, const char *note, const char *path);

/* For a descriptor. */
void level_files_sample(struct source_context *context, void *state);
void level_files_close(void *state);
