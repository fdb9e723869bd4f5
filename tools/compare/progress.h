/* A bar on standard error, if that is a terminal. It hints at no result: someone who stopped on
 * seeing a good one would spoil the confidence. */
#pragma once

#include <stdint.h>

struct progress {
    int64_t drawn_ns; /* start it at 0 */
};

void progress_show(struct progress *progress, double share, const char *label);
void progress_clear(struct progress *progress);
