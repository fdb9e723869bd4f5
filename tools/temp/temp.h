#pragma once

#include "per_cpu/interval_rows.h"

struct temp_request {
    struct row_schedule schedule;
    bool average, util, json;
};

/* Prints rows of temperatures. A failed write ends it, and stays in the stream's error flag. */
int show_temp(FILE *stream, const struct temp_request *request);
