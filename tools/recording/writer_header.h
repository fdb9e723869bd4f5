/* What a recording says before its rows. */
#pragma once

#include "board/format.h"

#include <stdio.h>

struct recording_preamble {
    int64_t origin_ns, origin_utc_ns;
    const char *model, *host, *command; /* each may be NULL */
    size_t cpu_count;
    double base_mhz; /* 0 where it is unknown */
};

/* The `#` rows, unless `preamble` is NULL, and then the names of the columns. */
void print_recording_header(FILE *stream, const struct recording_preamble *preamble,
                            const struct meter_record *meters, size_t count);
