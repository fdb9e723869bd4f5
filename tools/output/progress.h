/* A progress bar on standard error, if that is a terminal. */
#pragma once

#include <stdint.h>

struct progress_bar {
    int64_t drawn_ns; /* start it at 0 */
};

void progress_show(struct progress_bar *progress, double share, const char *label);
void progress_clear(struct progress_bar *progress);
