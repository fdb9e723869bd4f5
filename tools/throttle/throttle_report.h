#pragma once

#include "throttle/throttle.h"

json_t *throttled_run_to_json(const struct throttled_run *result, const char *command);
void throttled_run_print(FILE *stream, const struct throttled_run *result, const char *command);
