#pragma once

#include "per_cpu/ticker.h"

struct temp_request {
    struct rhythm rhythm;
    bool average, util, json;
};

/* Prints rows of temperatures. A failed write ends it, and stays in the stream's error flag. */
int show_temp(FILE *stream, const struct machine *machine, const struct temp_request *request);
